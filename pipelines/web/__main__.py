"""The app's server, as `plantwatch ui` starts it."""

import typer
import uvicorn

from pipelines.web.app import make_app


def main(host: str = typer.Option(), port: int = typer.Option()) -> None:
    # An access log would hold the token of the first request.
    uvicorn.run(make_app(), host=host, port=port, access_log=False, proxy_headers=False)


typer.run(main)

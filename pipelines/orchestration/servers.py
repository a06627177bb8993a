"""Runs the servers of a site's app, Dagster and MLflow, and stops them together."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psutil
import typer

from pipelines.errors import SiteError
from pipelines.orchestration import site_watch
from pipelines.orchestration.listening import listening
from pipelines.runtime import fleet
from pipelines.site import addresses
from pipelines.site.file import SITE_VARIABLE, load_site
from pipelines.site.monitor import SiteConfig
from pipelines.site.token import token_of

HOST, EVERY_ADDRESS = "127.0.0.1", "0.0.0.0"
START_SECONDS = 180
STOP_SECONDS = 15
WATCH_SECONDS = 3


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    process: subprocess.Popen[bytes]
    log: Path

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            raise SiteError(f"{self.name} stopped. Its log is {self.log}.")

    def wait_until_up(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(self.port):
            self.check_alive()
            if time.monotonic() > deadline:
                raise SiteError(f"{self.name} did not start. Its log is {self.log}.")
            time.sleep(0.2)

    def stop(self) -> None:
        """Ask first; then end whatever the server started and left."""
        with suppress(psutil.NoSuchProcess):
            leader = psutil.Process(self.process.pid)
            family = [leader, *leader.children(recursive=True)]
            leader.terminate()
            psutil.wait_procs([leader], STOP_SECONDS)
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()


@dataclass(frozen=True)
class Command:
    """`arguments` follow `python -m`, and `variables` are added to the environment."""

    name: str
    port: int
    arguments: Sequence[str]
    variables: Mapping[str, str]
    host: str = HOST

    def start(self, site: SiteConfig) -> Server:
        log = site.scratch / f"{self.name.lower()}.log"
        where = "--host", self.host, "--port", str(self.port)
        with log.open("wb") as output:
            # Its own session, so that Ctrl-C comes here alone and the stop is orderly.
            process = subprocess.Popen(
                [sys.executable, "-m", *self.arguments, *where],
                stdout=output,
                stderr=output,
                cwd=self.variables.get("DAGSTER_HOME", site.scratch),
                env=os.environ | {SITE_VARIABLE: str(site.root), **self.variables},
                start_new_session=True,
            )
        return Server(self.name, self.port, process, log)


def serve(root: Path, ports: Mapping[str, int | None], share: bool, app_only: bool) -> None:
    """`ports` are those that were chosen for the `app`, `dagster` and `mlflow`."""
    site = load_site(root)
    # Started in the background, a process inherits an ignored SIGINT, and so would the servers.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    token, port = token_of(site), _port(ports["app"], 8000)
    commands = [Command("App", port, ["pipelines.web"], {}, EVERY_ADDRESS if share else HOST)]
    commands += [] if app_only else _dagster_and_mlflow(site, ports)
    served = {each.name.lower(): f"http://{HOST}:{each.port}" for each in commands}
    served |= {"app": f"http://{socket.gethostname().lower()}:{port}"} if share else {}
    links = addresses.record(site, **served)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if not app_only:
            stack.enter_context(listening(site.root))
        servers = []
        for command in commands:
            servers.append(command.start(site))
            stack.callback(servers[-1].stop)
        stack.callback(_ignore_further_signals)
        servers[0].wait_until_up()
        typer.echo(f"App: {links.app}/?token={quote(token)}")
        for server in servers[1:]:
            server.wait_until_up()
        if not app_only:
            tracking = os.environ.get(fleet.TRACKING_VARIABLE, "")
            hosted = tracking.startswith("databricks")  # which is no address
            typer.echo(f"Dagster: {links.dagster}")
            typer.echo(f"MLflow: {tracking if hosted else links.mlflow_home()}")
        typer.echo("Press Ctrl-C to stop.", err=True)
        _watch(site.root, servers)


def _dagster_and_mlflow(site: SiteConfig, ports: Mapping[str, int | None]) -> Iterator[Command]:
    """Neither asks who is there, so both stay on loopback. A tracking server is its own UI."""
    from pipelines.orchestration.instance import home_of, open_instance
    from pipelines.registry import access
    from pipelines.registry.store import open_store

    open_instance(site).dispose()
    dagster = ["dagster", "dev", "-m", addresses.CODE_LOCATION]
    home = {"DAGSTER_HOME": str(home_of(site))}
    yield Command("Dagster", _port(ports["dagster"], 3000), dagster, home)
    with open_store(site.state) as store:
        where = "--backend-store-uri", store.uri, "--default-artifact-root", str(store.artifacts)
    if store.artifacts:
        mlflow = ["mlflow", "server", *where, "--no-serve-artifacts", "--workers", "1"]
        lean = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}  # its workers idle in a gigabyte
        variables = lean | access.allowing(addresses.of(site).mlflow)
        yield Command("MLflow", _port(ports["mlflow"], 5000), mlflow, variables)


def _watch(root: Path, servers: list[Server]) -> None:
    """Until a server stops. The terminal hears when the site file breaks, and when it is mended."""
    said = None
    while True:
        time.sleep(WATCH_SECONDS)
        for server in servers:
            server.check_alive()
        if (mistake := site_watch.check(root)) != said:
            typer.echo(f"Error: {mistake}" if mistake else "The site file is mended.", err=True)
            said = mistake


_STOP_SIGNALS = [
    getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, n)
]


def _ignore_further_signals() -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _port(chosen: int | None, usual: int) -> int:
    for port in (chosen,) if chosen else (usual, 0):
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise SiteError(f"Port {chosen} is in use. Choose another, or leave it out to get a free one.")

"""Who is answered: a holder of the token, under one of the app's own names, from its own pages."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from pipelines.site import addresses

SIGN_IN = "/sign-in"
MOST_BYTES, MOST_FILE_BYTES = 10**6, 2 * 10**9
UPLOADS = ("/try", "/score", "/inspect")


@dataclass(frozen=True)
class Gate:
    """`address` is the one that the app is known by, which may be a proxy's."""

    token: str
    address: str

    def check(self, request: Request) -> Response | None:
        """Raises if the request is refused. One that signs in is answered here."""
        self._check_host(request)
        self._check_origin(request)
        _check_size(request)
        if "token" in request.query_params and request.method == "GET":
            rest = [(k, v) for k, v in request.query_params.multi_items() if k != "token"]
            to = f"{request.url.path}?{urlencode(rest)}".rstrip("?")
            return self.sign_in(request, request.query_params["token"], to)
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        if not (request.session.get("in") or self._is(bearer) or request.url.path == SIGN_IN):
            raise HTTPException(401, "It takes the token that `plantwatch ui` printed.")
        return None

    def sign_in(self, request: Request, token: str, to: str) -> Response:
        if not self._is(token.strip()):
            raise HTTPException(401, "That is not the token that `plantwatch ui` printed.")
        request.session["in"] = True
        return RedirectResponse("/" + to.lstrip("/\\"), 303)  # never to another host

    def _is(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self.token.encode())

    def _check_host(self, request: Request) -> None:
        """A stranger's name, pointed here, would make their pages the app's own. No number can."""
        try:
            name = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
            if name not in (
                "localhost",
                socket.gethostname().lower(),
                urlsplit(self.address).hostname,
            ):
                ipaddress.ip_address(name)
        except ValueError:
            variable = addresses.variable_of("app")
            raise HTTPException(
                403, f"The app has another name. To add one, set {variable}."
            ) from None

    def _check_origin(self, request: Request) -> None:
        """A link from elsewhere may open a page, and that is all."""
        headers, own = request.headers, (request.headers["host"], urlsplit(self.address).netloc)
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        foreign &= (request.method, headers.get("sec-fetch-dest")) != ("GET", "document")
        if foreign or ("origin" in headers and headers["origin"].partition("://")[2] not in own):
            raise HTTPException(403, "The app takes no request from another site's page.")


def _check_size(request: Request) -> None:
    most = MOST_FILE_BYTES if request.url.path.endswith(UPLOADS) else MOST_BYTES
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "The request must state its length.")
    if int(request.headers.get("content-length", 0)) > most:
        raise HTTPException(413, f"It is larger than {most // 10**6:,} MB, which is the limit.")

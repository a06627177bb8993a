"""Runs Dagster's and MLflow's servers for a site, on loopback, and stops them together."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import typer

from pipelines.errors import SiteError
from pipelines.orchestration import site_watch
from pipelines.orchestration.instance import home_of, open_instance
from pipelines.registry import access
from pipelines.registry.store import open_store
from pipelines.site import addresses
from pipelines.site.file import SITE_VARIABLE, load_site

HOST = "127.0.0.1"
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


def serve(root: Path, dagster_port: int | None, mlflow_port: int | None) -> None:
    site = load_site(root)
    # Started in the background, a process inherits an ignored SIGINT, and so would the servers.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    open_instance(site).dispose()
    environment = os.environ | {
        SITE_VARIABLE: str(site.root),
        "DAGSTER_HOME": str(home_of(site)),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # its workers idle in a gigabyte of memory
    }
    with suppress(KeyboardInterrupt), ExitStack() as stack:

        def start(name: str, port: int, *arguments: str) -> Server:
            log = site.scratch / f"{name.lower()}.log"
            command = [sys.executable, "-m", *arguments, "--host", HOST, "--port", str(port)]
            with log.open("wb") as output:
                # Its own session, so that Ctrl-C comes here alone and the stop is orderly.
                process = subprocess.Popen(
                    command,
                    stdout=output,
                    stderr=output,
                    cwd=home_of(site),
                    env=environment,
                    start_new_session=True,
                )
            server = Server(name, port, process, log)
            stack.callback(server.stop)
            return server

        with open_store(site.state) as store:
            own_ui = store.artifacts and _port(mlflow_port, 5000)
        ports = {"dagster": _port(dagster_port, 3000)} | ({"mlflow": own_ui} if own_ui else {})
        links = addresses.record(site, **{ui: f"http://{HOST}:{n}" for ui, n in ports.items()})
        definitions = ("-m", addresses.CODE_LOCATION)
        servers = [start("Dagster", ports["dagster"], "dagster", "dev", *definitions)]
        if own_ui:
            environment |= access.allowing(links.mlflow)
            where = (
                "--backend-store-uri",
                store.uri,
                "--default-artifact-root",
                str(store.artifacts),
            )
            options = ("--no-serve-artifacts", "--workers", "1")
            servers.append(start("MLflow", own_ui, "mlflow", "server", *where, *options))
        stack.callback(_ignore_further_signals)
        for server in servers:
            server.wait_until_up()
        typer.echo(f"Dagster: {links.dagster}")
        hosted = store.uri.startswith("databricks")  # which is no address
        typer.echo(f"MLflow: {store.uri if hosted else links.mlflow_home()}")
        typer.echo("Press Ctrl-C to stop.", err=True)
        _watch(site.root, servers)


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

"""Real PostgreSQL, SeaweedFS and an MLflow server, on loopback, for as long as a test needs."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import psutil

from tests.sites import eventually

HOST = "127.0.0.1"
BUCKET = "plant"


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def started(log, command, port=None, **options):
    def answers():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex((HOST, port)) == 0

    with log.open("ab") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        if port:
            eventually(answers)
        yield process
    finally:
        kill(process)


class Postgres:
    """`address` lacks the database's name. It will not run as root."""

    def __init__(self, folder, password):
        (self.port,), self.data = free_ports(1), folder / "postgres"
        self.address = f"postgresql://plantwatch:{password}@{HOST}:{self.port}"
        self.data.mkdir()
        (folder / "password").write_text(password)
        self.user = {"user": "nobody", "cwd": self.data} if os.geteuid() == 0 else {}
        if self.user:
            shutil.chown(self.data, "nobody")
        login = ["-U", "plantwatch", "-A", "scram-sha-256", f"--pwfile={folder / 'password'}"]
        command = ["initdb", "--no-sync", "-E", "UTF8", *login, self.data]
        subprocess.run(command, check=True, capture_output=True, **self.user)

    @contextmanager
    def running(self):
        """It is killed at the end, and can then be run again."""
        command = ["postgres", "-D", self.data, "-h", HOST, "-p", self.port, "-k", ""]
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        with started(self.data.with_suffix(".log"), command, self.port, **self.user):
            eventually(lambda: self.ask("SELECT 1"))
            yield

    def ask(self, statement):
        command = ["psql", f"{self.address}/postgres", "-c", statement]
        return not subprocess.run(command, capture_output=True).returncode


@contextmanager
def postgres(folder, password):
    with (server := Postgres(folder, password)).running():
        assert all(server.ask(f"CREATE DATABASE {name}") for name in ("dagster", "mlflow"))
        yield server.address


@contextmanager
def seaweed(folder, password):
    """Yields the variables that reach it."""
    import s3fs

    credentials = [{"accessKey": "plantwatch", "secretKey": password}]
    identity = {"name": "plantwatch", "credentials": credentials, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (folder / "seaweed").mkdir()
    names = [
        f"{part}.port{grpc}"
        for part in ("s3", "master", "volume", "filer")
        for grpc in ("", ".grpc")
    ]
    ports = free_ports(len(names))
    command = [
        *f"weed server -s3 -ip={HOST} -ip.bind={HOST} -s3.port.iceberg=0".split(),
        *["-master.telemetry=false", "-master.volumeSizeLimitMB=100", "-volume.max=50"],
        *(
            "-volume.minFreeSpace=0",
            f"-dir={folder / 'seaweed'}",
            f"-s3.config={folder / 's3.json'}",
        ),
        *(f"-{name}={port}" for name, port in zip(names, ports, strict=True)),
    ]
    with started(folder / "seaweed.log", command, ports[0], cwd=folder):
        url = f"http://{HOST}:{ports[0]}"
        s3fs.S3FileSystem(key="plantwatch", secret=password, endpoint_url=url).mkdir(BUCKET)
        yield {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "plantwatch",
            "AWS_SECRET_ACCESS_KEY": password,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


@contextmanager
def services(folder):
    """Yields the variables of a fleet. One password serves throughout, for tests to seek."""
    password, (port,) = secrets.token_hex(12), free_ports(1)
    with postgres(folder, password) as database, seaweed(folder, password) as s3:
        variables = s3 | {
            "PLANTWATCH_DATABASE_URL": f"{database}/dagster",
            "MLFLOW_TRACKING_URI": f"http://{HOST}:{port}",
            "no_proxy": HOST,
        }
        store = {
            "MLFLOW_BACKEND_STORE_URI": f"{database}/mlflow".replace(":", "+psycopg2:", 1),
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        command = f"mlflow server --artifacts-destination s3://{BUCKET}/artifacts --workers 1"
        command = [sys.executable, "-m", *command.split(), "--host", HOST, "--port", port]
        environment = os.environ | s3 | store | {"no_proxy": HOST}
        with started(folder / "mlflow.log", command, port, env=environment, cwd=folder):
            yield variables

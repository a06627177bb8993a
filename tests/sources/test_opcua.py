"""An OPC UA source, against a real server on loopback."""

import socket
import subprocess
import sys

import pytest
from asyncua import ua
from asyncua.crypto.permission_rules import User, UserRole

import plantwatch as api
from data_contracts.sources.opcua import subscription
from data_contracts.sources.opcua.session import make_certificate
from examples.live.server import Plant
from pipelines.orchestration import listening
from pipelines.site.file import load_site
from tests.fleet.services import free_ports
from tests.sites import eventually
from tests.sources.historians import (
    READINGS,
    assert_history,
    configured,
    fetch,
    history,
    holding,
    standing,
)

FEW = READINGS[1400:1600].iloc[:, :3]
FIRST, SECOND, THIRD = FEW


@pytest.fixture
def port(monkeypatch):
    (port,) = free_ports(1)
    monkeypatch.setenv("SERVER", f"opc.tcp://127.0.0.1:{port}")
    return port


def reading(tmp_path, what, more=""):
    return configured(tmp_path / "site", f'opcua = {{ url = "$SERVER", {what} }}\n{more}')


def test_listed_nodes_are_read_with_their_units_and_a_missing_one_leaves_the_others(tmp_path, port):
    nodes = f'"ns=2;s={FIRST}", "nsu=urn:plantwatch:simulated;s={SECOND}", "ns=2;s=gone"'
    site = reading(tmp_path, f"nodes = [{nodes}]", 'tag_column = "of its files"')
    with (plant := Plant(FEW, {FIRST: "m³/h"})).serving(port):
        plant.show(len(FEW))
        seen = api.Site(site).inspect("plant")
        fetch(site)
        assert_history(site, FEW[[FIRST, SECOND]])
        (absent,) = standing(site, "source_absent")
        assert "gone (it is no variable on the server: BadNodeIdUnknown)" in absent
        assert [(own.name, own.unit) for own in seen.channels] == [(FIRST, "m³/h"), (SECOND, None)]

        fetch(reading(tmp_path, f'nodes = {{ FT101 = "ns=2;s={THIRD}" }}'))
        assert history(site).FT101.tolist() == FEW[THIRD].tolist()
        fetch(reading(tmp_path, 'folder = "Plnt"'))
        assert 'Did you mean "Plant"' in standing(site, "source_absent")[0]


class Guarded(Plant):
    def __init__(self, folder):
        super().__init__(FEW, {})
        self.certificate, self.key = folder / "server.der", folder / "server.pem"
        make_certificate(self.certificate, self.key, "server")
        self.server.iserver.set_user_manager(self)

    def get_user(self, _, username=None, password=None, certificate=None):
        return User(UserRole.User) if (username, password) == ("watch", "s3cret!") else None

    async def set_up(self, port):
        await super().set_up(port)
        self.server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
        await self.server.load_certificate(self.certificate)
        await self.server.load_private_key(self.key)


def test_only_the_pinned_server_gets_the_password(tmp_path, port, monkeypatch):
    make_certificate(tmp_path / "other.der", tmp_path / "other.pem", "server")
    login = 'folder = "Plant", user = "watch", password = "$WORD", server_certificate = "../{}.der"'
    with (plant := Guarded(tmp_path)).serving(port):
        plant.show(len(FEW))
        for pinned, word, cause in (
            ("other", "s3cret!", "its certificate is not other.der"),
            ("server", "s3cret?", "BadUserAccessDenied"),
        ):
            monkeypatch.setenv("WORD", word)
            fetch(site := reading(tmp_path, login.format(pinned)))
            assert cause in standing(site, "source_absent")[0]
        monkeypatch.setenv("WORD", "s3cret!")
        fetch(site)
    assert_history(site, FEW)
    assert not holding(site, "s3cret")
    assert not holding(site, "PRIVATE KEY")


def test_nothing_crosses_the_network_unencrypted_unasked(tmp_path):
    settings = load_site(reading(tmp_path, 'folder = "Plant"')).monitor("plant").settings.opcua
    assert settings.is_exposed("opc.tcp://scada.invalid:4840")
    assert not settings.is_exposed("opc.tcp://[::1]:4840")


def test_inspect_names_the_extra_where_the_driver_is_missing(tmp_path, port):
    code = "import sys; sys.modules['asyncua'] = None; from pipelines.cli import main; main()"
    site = reading(tmp_path, 'folder = "Plant"')
    command = [sys.executable, "-c", code, "inspect", "plant", "--site", site]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert said == 'Error: plant: its driver is missing: pip install "plantwatch[opcua]".\n'


def test_a_server_that_says_nothing_is_given_up_on(tmp_path, port):
    with socket.create_server(("127.0.0.1", port)):
        fetch(site := reading(tmp_path, 'folder = "Plant", timeout = "1s"'))
    assert "did not answer within 1 s" in standing(site, "source_absent")[0]


def test_nodes_without_a_history_are_heard_and_a_time_unheard_stays_empty(
    tmp_path, port, monkeypatch
):
    monkeypatch.setattr(subscription, "SAVING_S", 0.2)
    monkeypatch.setattr(listening, "RETRY_S", 0.2)
    monkeypatch.setattr(subscription, "PUBLISHING_MS", 100)
    readings = FEW[:60].assign(setpoint=4.0)
    site, heard = reading(tmp_path, 'folder = "Plant"'), tmp_path / "site/state/inbox/plant/heard"

    def has(rows):
        fetch(site)
        return readings.index[rows - 1] in history(site).index

    def play(first, stop):
        with (plant := Plant(readings, {}, live=list(readings))).serving(port):
            plant.show(first + 1)
            eventually(lambda: any(heard.glob("*.parquet")), 60)
            for rows in range(first + 2, stop + 1):
                plant.show(rows)
            eventually(lambda: has(stop), 60)

    with listening.listening(site):
        play(0, 20)
        play(40, 60)
    readings.loc[readings.index[19], "setpoint"] = None  # the link was lost within this row
    assert_history(site, readings.drop(readings.index[20:40]))
    assert not standing(site, "source_absent")
    assert "no readings between" in standing(site, "set_aside")[0]

    with Plant(readings, {}, live=[FIRST]).serving(port):
        fetch(site)
    assert "keep `plantwatch ui` or `plantwatch listen`" in standing(site, "source_absent")[0]

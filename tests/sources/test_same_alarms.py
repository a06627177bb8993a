"""Each server gives the alarms that its readings give as a file, and results go back to SQL."""

import secrets
import tempfile
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

import plantwatch as api
from examples.live.server import Plant
from pipelines.orchestration.factory import build_definitions
from pipelines.orchestration.instance import open_instance
from pipelines.site.file import load_site
from tests.fleet.services import Postgres, free_ports
from tests.sites import run
from tests.sources.historians import (
    DAY,
    READINGS,
    SQL,
    TRAINED,
    assert_history,
    assert_same_alarms,
    configured,
    connected,
    fetch,
    from_files,
    holding,
    log,
    long,
    standing,
)

RESULTS = 'results = { url = "$HISTORIAN", findings = "pw findings", readings = "cleaned" }\n'


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return from_files(tmp_path_factory.mktemp("files"))


def catch_up(url, rows):
    log(url, long(READINGS[:rows] if rows < len(READINGS) else READINGS[TRAINED + DAY :]))


def assert_results_follow(site, url):
    """Through a run that changes nothing, a new row, a person's deed and a table that is lost."""

    def tables():
        with connected(url) as connection:
            names = ('"pw findings"', "cleaned")
            return [pd.read_sql(f"SELECT * FROM {name}", connection) for name in names]

    def written():
        lines = api.Site(site).run(train=False).set_index("asset").summary.results
        rows, cleaned = tables()[1], api.Site(site).cleaned("plant").set_index("time")
        rows["time"] = pd.to_datetime(rows.time, utc=True)
        wide = rows.pivot(index="time", columns="tag")
        pd.testing.assert_frame_equal(
            wide.value[list(READINGS)],
            cleaned[list(READINGS)],
            check_names=False,
            check_index_type=False,
            check_column_type=False,
        )
        assert wide.flag.heat_2.tolist() == cleaned["heat_2 flag"].tolist()
        return int(lines.split()[0])

    configured(site, f"{SQL}{RESULTS}train_until = 2026-01-10\n")
    assert (written(), written()) == (READINGS[TRAINED:].size, 0)
    log(url, long(READINGS[-1:].shift(freq="10min")))
    assert 0 < written() <= 31 * READINGS.shape[1]
    (id,) = api.Site(site).findings().id
    api.Site(site).ack(id)
    assert tables()[0].set_index("id").state[id] == "acknowledged"
    with connected(url) as connection:
        connection.exec_driver_sql("DROP TABLE cleaned")
    assert written() > READINGS[TRAINED:].size


def test_sqlite(files, tmp_path, monkeypatch):
    monkeypatch.setenv("HISTORIAN", url := f"sqlite:///{(path := tmp_path / 'h.db')}")
    (away := tmp_path / "away.db").touch()

    @contextmanager
    def running(rows):
        away.rename(path)
        catch_up(url, rows)
        yield
        path.rename(away)

    site, _ = assert_same_alarms(files, tmp_path, SQL, running)
    away.rename(path)
    assert_results_follow(site, url)

    configured(site, f'{SQL}train_until = 2026-01-10\nsettle = "1ms"\n')
    definitions, cursor = build_definitions(load_site(site)), None

    def tick():
        nonlocal cursor
        context = dg.build_sensor_context(instance, cursor, definitions=definitions)
        result = definitions.resolve_sensor_def("new_files_plant").evaluate_tick(context)
        for request in result.run_requests:
            job = definitions.resolve_job_def(request.job_name)
            job.execute_in_process(instance=instance, tags=request.tags)
        cursor = result.cursor
        return len(result.run_requests)

    with open_instance(load_site(site)) as instance:
        assert [tick(), tick(), tick()] == [0, 1, 0]
        log(url, long(READINGS[-1:].shift(2, freq="10min")))
        assert tick() == 1
    assert len(api.Site(site).cleaned("plant")) == len(READINGS) - TRAINED + 2


def test_opc_ua(files, tmp_path, monkeypatch):
    (port,) = free_ports(1)
    monkeypatch.setenv("SERVER", f"opc.tcp://127.0.0.1:{port}")

    @contextmanager
    def running(rows):
        with (plant := Plant(READINGS, {"heat_2": "°C"})).serving(port):
            plant.show(rows)
            yield

    source = 'opcua = { url = "$SERVER", folder = "Objects/Plant" }\n'
    site, _ = assert_same_alarms(files, tmp_path, source, running)
    assert " °C above" in api.Site(site).findings().sentence[0]


@pytest.mark.fleet
def test_postgresql(files, tmp_path, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        server = Postgres(Path(folder), password := secrets.token_hex(12))
        monkeypatch.setenv("HISTORIAN", url := f"{server.address}/postgres")

        @contextmanager
        def running(rows):
            with server.running():
                catch_up(url, rows)
                yield

        site, absent = assert_same_alarms(files, tmp_path, SQL, running)
        assert "Connection refused" in absent
        with server.running():
            assert_results_follow(site, url)
            assert password not in run(site)
            for change, cause in (
                (("SELECT time, tag, value, quality", "DELETE"), "syntax error"),
                (("SELECT", "SELECT pg_sleep(9),"), "did not answer within 2 s"),
            ):
                source = SQL.replace(*change).replace("{", '{ timeout = "2s",')
                fetch(other := configured(tmp_path / "other", source))
                assert cause in standing(other, "source_absent")[0]

            times = pd.date_range(end="2025-10-27", periods=500, freq="10min", tz="UTC", unit="us")
            autumn = READINGS[:500].set_axis(times)
            with connected(url) as connection:
                connection.exec_driver_sql("DELETE FROM h")
            log(url, long(autumn))
            local = "time AT TIME ZONE 'Europe/Oslo' AS time"
            nested = SQL.replace("FROM h", f"FROM (SELECT {local}, tag, value, quality FROM h) q")
            for name, source in (("zoned", SQL), ("local", nested)):
                fetch(other := configured(tmp_path / name, f'{source}timezone = "Europe/Oslo"'))
                assert_history(other, autumn)
    assert not holding(tmp_path, password)

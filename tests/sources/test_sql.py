"""A SQL source, on SQLite: what is asked, and that nothing is lost or doubled."""

import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plantwatch as api
from data_contracts import parquet
from data_contracts.sources import pulling, spool, sql
from data_contracts.sources.secrets import cause_of, secrets_in
from pipelines.roles import Inbox
from pipelines.site.file import load_site
from tests.sites import plantwatch
from tests.sources.historians import (
    DAY,
    QUERY,
    READINGS,
    SQL,
    assert_history,
    configured,
    connected,
    fetch,
    history,
    log,
    long,
    standing,
)

FEW = READINGS[1400:1900].iloc[:, :3]


@pytest.fixture
def url(tmp_path, monkeypatch):
    monkeypatch.setenv("HISTORIAN", url := f"sqlite:///{tmp_path}/historian.db")
    return url


@pytest.fixture
def site(tmp_path, url):
    return configured(tmp_path / "site", SQL)


@pytest.fixture
def small_files(monkeypatch):
    for module in (spool, pulling):
        monkeypatch.setattr(module, "FILE_CELLS", 2400)


def asking(query, more=""):
    return f'sql = {{ url = "$HISTORIAN", query = "{query}" }}\n{more}'


@settings(max_examples=4)
@given(st.lists(st.integers(1, 3 * len(FEW)), max_size=3))
def test_however_the_rows_arrive_the_history_is_the_same(tmp_path_factory, cuts):
    url, rows = f"sqlite:///{(folder := tmp_path_factory.mktemp('cuts'))}/h.db", long(FEW)
    site = configured(folder / "site", SQL.replace("$HISTORIAN", url))
    with pytest.MonkeyPatch.context() as patch:
        for module in (spool, pulling):
            patch.setattr(module, "FILE_CELLS", 2400)
        for part in np.split(np.arange(len(rows)), sorted(cuts)):
            log(url, rows.iloc[part])
            fetch(site)
    assert_history(site, FEW)


@pytest.mark.parametrize("form", ["wide", "iso", "milliseconds", "words"])
def test_tables_as_historians_keep_them(site, url, form):
    rows, query = long(FEW), QUERY
    if form == "wide":
        rows, query = FEW.reset_index(), QUERY.replace("time, tag, value, quality", "*")
    elif form == "iso":
        rows["time"] = rows.time.dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    elif form == "milliseconds":
        rows["time"] = rows.time.dt.as_unit("ms").astype("int64")
        query = QUERY.replace(":start", ":start_ms").replace(":end", ":end_ms")
    else:
        query = QUERY.replace("value, quality", "iif(quality, value, 'I/O Timeout') AS value")
    configured(site, asking(query))
    for part in np.array_split(np.arange(len(rows)), 2):
        log(url, rows.iloc[part])
        fetch(site)
    assert_history(site, FEW)


def test_only_what_is_new_is_asked_for_and_late_and_corrected_rows_count(site, url, monkeypatch):
    rows = long(FEW)
    late = (rows.tag == FEW.columns[1]) & (rows.time > FEW.index[-10])
    log(url, rows[~late])
    fetch(site)
    inbox = Inbox.of(load_site(site).monitor("plant"))
    assert (before := inbox.news()) == inbox.news()
    assert fetch(site).facts["newly_read"] == 0

    log(url, rows[late])
    with connected(url) as connection:
        connection.exec_driver_sql("UPDATE h SET value = 7 WHERE time = (SELECT max(time) FROM h)")
    assert inbox.news() != before
    counts, read = [], sql.SqlServer.read
    monkeypatch.setattr(
        sql.SqlServer, "read", lambda *given: (rows := read(*given), counts.append(len(rows)))[0]
    )
    fetch(site)
    assert_history(site, pd.concat([FEW[:-1], FEW[-1:] * 0 + 7]))
    assert sum(counts) <= 3 * 19  # three hours


def test_each_batch_of_a_backlog_is_news(site, url):
    inbox, seen = Inbox.of(load_site(site).monitor("plant")), []
    for first in range(0, 300, 100):
        log(url, long(FEW[first : first + 100]))
        seen.append(str(inbox.news()))
        fetch(site)
    assert len(set(seen)) == 3


@pytest.mark.parametrize("day", ["2025-03-30", "2025-10-26"])
def test_local_times_survive_a_clock_change_that_comes_row_by_row(site, url, day):
    times = pd.date_range(end=f"{day} 06:00", periods=len(FEW), freq="10min", tz="UTC", unit="us")
    configured(site, asking(f"{QUERY} ORDER BY rowid", 'timezone = "Europe/Berlin"'))
    rows = long(readings := FEW.set_axis(times))
    rows["time"] = rows.time.dt.tz_convert("Europe/Berlin").dt.tz_localize(None)
    for part in np.split(np.arange(len(rows)), len(rows) - 3 * np.arange(40, 0, -4)):
        log(url, rows.iloc[part])
        fetch(site)
    assert_history(site, readings)


def test_a_fill_that_is_killed_at_any_write_goes_on(site, url, small_files, monkeypatch):
    log(url, long(FEW))
    write, kills = parquet.write_arrow, 0

    def killed(table, path, remark=None):
        write(table, path, remark)
        if "inbox" in path.parts:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(parquet, "write_arrow", killed)
        for kills in range(200):  # noqa: B007
            try:
                fetch(site)
                break
            except KeyboardInterrupt:
                continue
    assert 3 < kills < 199
    assert len(list(site.glob("state/inbox/plant/sql/*"))) > 2
    assert_history(site, FEW)


def test_a_set_point_that_is_logged_on_change_stands_from_file_to_file(site, url, small_files):
    changes = pd.DataFrame({"setpoint": [4.0, 5.0]}, FEW.index[[0, 400]])
    log(url, pd.concat([long(FEW), long(changes)]))
    fetch(site)
    assert history(site).setpoint.tolist() == [4] * 400 + [5] * 100


def test_what_the_historian_has_purged_stays_and_the_gap_is_told(site, url):
    log(url, long(FEW[:200]))
    fetch(site)
    with connected(url) as connection:
        connection.exec_driver_sql("DELETE FROM h")
    log(url, long(FEW[200 + DAY :]))
    fetch(site)
    assert_history(site, FEW.drop(FEW.index[200 : 200 + DAY]))
    (gap,) = standing(site, "set_aside")
    assert f"between {FEW.index[199]:%F %R} and {FEW.index[200 + DAY]:%F %R} UTC" in gap


def test_a_corrected_query_corrects_the_past_and_what_is_forgotten_stays_so(site, url, small_files):
    log(url, long(FEW))
    fetch(site)
    api.Site(site).forget("plant", end=FEW.index[9].isoformat())
    configured(site, asking(QUERY.replace("value,", "2 * value AS value,")))
    fetch(site)
    assert_history(site, 2 * FEW[10:])


def test_inspect_shows_the_latest_rows_and_stores_nothing(site, url):
    log(url, long(FEW))
    (seen,) = plantwatch("inspect", "plant", "--site", site, "--json").records
    assert [channel["name"] for channel in seen["channels"]] == list(FEW)
    assert (seen["end"], seen["interval_s"]) == (FEW.index[-1].isoformat(), 600)
    assert not (site / "state").exists()


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (SQL.replace("$HISTORIAN", "$UNSET"), "the variable $UNSET is not set"),
        (SQL.replace("$HISTORIAN", "sqlite:///absent.db"), "there is no file"),
        (SQL.replace("$HISTORIAN", "nosuch://host/db"), "does not know this database"),
        (SQL.replace("FROM h", "FROM g"), "no such table: g"),
        (SQL.replace("WHERE", "WHERE 0 AND"), "it returns no rows"),
        (asking("DELETE FROM h WHERE time >= :start AND time < :end"), "readonly database"),
        (asking(f"{ENDLESS} WHERE :start < :end").replace("{", '{ timeout = "1s",'), "within 1 s"),
    ],
)
def test_a_source_that_cannot_be_read_is_one_finding_with_its_cause(site, url, source, cause):
    log(url, long(FEW))
    began = time.monotonic()
    fetch(configured(site, source))
    (absent,) = standing(site, "source_absent")
    assert (cause in absent, time.monotonic() - began < 30) == (True, True), absent


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ("", "it needs a source"),
        (asking("SELECT * FROM h"), "it must ask for a period"),
        (SQL.replace("$HISTORIAN", "postgresql://me:s3cret@127.0.0.1/db"), "holds no password"),
        (SQL.replace("$HISTORIAN", "mssql:///?odbc_connect=PWD%3Ds3cret"), "holds no password"),
        ('sql = "postgresql://me:s3cret@127.0.0.1/db"', "monitors.plant.sql"),
        ('opcua = { url = "$U", folder = "A", password = "s3cret" }', "must name a variable"),
    ],
)
def test_a_mistaken_source_is_explained_without_its_password(site, source, hint):
    said = plantwatch("run", "--site", configured(site, source)).err
    assert (hint in said, "s3cret" in said) == (True, False)


@given(st.text("XYZ09!$+", min_size=4), st.sampled_from(["x://u:{}@h", "x:///?c=A=1;PWD={};B"]))
def test_no_cause_holds_a_password(password, form):
    url = form.format(password)
    assert password not in cause_of(OSError(f"{url} refuses {password}"), secrets_in(url))

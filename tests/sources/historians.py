"""A simulated plant's readings in files and in a database, and sites that read them."""

import shutil
from contextlib import contextmanager

import pandas as pd
import sqlalchemy as sa

import plantwatch as api
from ml_core.sensors.evaluation.injection import inject
from pipelines.site.file import load_site
from pipelines.steps import ingesting, judging
from tests.sites import run, stored
from tests.toy import plant

DAY, TRAINED = 144, 1440
READINGS = inject(
    plant(TRAINED + 4 * DAY).filter(regex="flow|heat").round(3), "heat_2", "bias", 1650, 3, None
)
READINGS.iloc[1500:1503, 0] = float("nan")
MONITOR = """
[monitors.plant]
kind = "sensors"
epochs = 4
width = 16
quiet_after = "never"
"""
QUERY = "SELECT time, tag, value, quality FROM h WHERE time >= :start AND time < :end"
SQL = f'sql = {{ url = "$HISTORIAN", query = "{QUERY}" }}\n'


def configured(site, settings):
    site.mkdir(exist_ok=True)
    (site / "plantwatch.toml").write_text(MONITOR + settings, encoding="utf-8")
    return site


def fetch(site):
    return ingesting.data(load_site(site).monitor("plant"))


def judge(site):
    fetch(site)
    judging.assessments(monitor := load_site(site).monitor("plant"))
    judging.report(monitor)


def history(site):
    return stored(site, "plant", "history").set_index("time").sort_index(axis=1)


def assert_history(site, readings):
    expected = readings.sort_index(axis=1).dropna(how="all")
    pd.testing.assert_frame_equal(history(site), expected, check_freq=False, check_names=False)


def standing(site, category):
    return api.Site(site).findings().query("category == @category").sentence.tolist()


def long(readings):
    """A bad reading has a number too, and OPC DA's code for it."""
    rows = readings.rename_axis(index="time", columns="tag").stack().reset_index(name="value")
    return rows.assign(quality=192 * rows.value.notna()).fillna({"value": 0.0})


@contextmanager
def connected(url):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


def log(url, rows):
    with connected(url) as connection:
        rows.to_sql("h", connection, if_exists="append", index=False)


def from_files(folder):
    """Returns a site with only its model, and the alarms that the readings give as a file."""
    site = configured(folder / "files", 'files = "*.csv"\ntrain_until = 2026-01-10\n')
    READINGS.to_csv(site / "export.csv")
    run(site)
    alarms = alarms_of(site)
    assert alarms.tag.tolist() == ["heat_2"]
    for made in ("export.csv", "state/lake", "reports"):
        shutil.rmtree(site / made) if (site / made).is_dir() else (site / made).unlink()
    return site, alarms


def alarms_of(site):
    return api.Site(site).alarms("plant")[["tag", "kind", "start", "end", "size", "cause"]]


def assert_same_alarms(files, folder, source, running):
    """`running(rows)` has the server run with so many rows. In between, it is down."""
    site = shutil.copytree(files[0], folder / "site")
    configured(site, f"{source}train_until = 2026-01-10\n")
    with running(TRAINED + DAY):
        judge(site)
    judge(site)
    (absent,) = standing(site, "source_absent")
    with running(len(READINGS)):
        judge(site)
    assert_history(site, READINGS)
    pd.testing.assert_frame_equal(alarms_of(site), files[1])
    assert api.Site(site).findings().subject.tolist() == ["heat_2"]
    return site, absent


def holding(site, secret):
    files = (path for path in site.rglob("*") if path.is_file())
    return [path for path in files if secret.encode() in path.read_bytes()]

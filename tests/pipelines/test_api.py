"""`import plantwatch`, and what any site must withstand: its names, its rights and its age."""

import os
import shutil
import subprocess
import sys

import dagster as dg
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plantwatch
from data_contracts import tables
from data_contracts.lake.stored import Partitioned
from pipelines import upgrade
from pipelines.orchestration import retention
from pipelines.orchestration.factory import build_definitions
from pipelines.orchestration.instance import open_instance
from pipelines.reports.front import write_front
from pipelines.site.file import load_site
from pipelines.steps import ingesting
from tests.sites import DEFAULTS, add, make_site
from tests.toy import RATE_HZ, hum, plant

READINGS = plant(700).filter(regex="flow").round(3)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    sensors = '[monitors.plant]\nkind = "sensors"\nfiles = "*tags.csv"\nepochs = 2\n'
    sensors += 'timezone = "Europe/Oslo"\n'
    folder = make_site(tmp_path_factory.mktemp("api"), settings=DEFAULTS + sensors)
    add(folder, "new.wav", hum("outer", seed=1))
    READINGS.to_csv(folder / "tags.csv")
    site = plantwatch.Site(folder)
    assert not site.monitors().has_run.any()
    assert (len(site.findings()), (folder / "state").exists()) == (0, False)
    upgrade.ensure(monitor := load_site(folder).monitor("plant"))
    ingesting.data(monitor)  # as a first run that is killed
    assert "plant is not watched yet" in write_front(load_site(monitor.root)).read_text()
    assert not site.monitors().has_run.any()
    assert set(site.run().query("asset == 'champion'").summary) == {"version 1"}
    return site


def test_a_path_samples_and_a_read_file_score_alike(site):
    read = plantwatch.read(site.root / "new.wav")
    assert (read.shape, read.attrs["rate_hz"]) == ((6000, 1), RATE_HZ)
    by_path = site.score("pump", site.root / "new.wav").drop(columns="file")
    assert by_path.verdict.item() == "outer"
    for scored in (
        site.score("pump", read),
        site.score("pump", hum("outer", seed=1), rate_hz=RATE_HZ),
    ):
        pd.testing.assert_frame_equal(scored.drop(columns="file"), by_path)


def test_a_path_and_readings_score_alike(site):
    read = plantwatch.read(site.root / "tags.csv")
    pd.testing.assert_frame_equal(read, READINGS, check_freq=False)
    by_path = site.score("plant", site.root / "tags.csv")
    assert (len(by_path), by_path.attrs["alarms"]) == (read.size, [])
    local = read.tz_convert("Europe/Oslo").tz_localize(None)
    for readings in (read, local[::-1], read.reset_index().astype(str)):
        pd.testing.assert_frame_equal(site.score("plant", readings), by_path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda site: site.score("pump", np.ones(9)), "need `rate_hz`"),
        (lambda site: site.score("pump", ["a"], rate_hz=9), "array of numbers"),
        (lambda site: site.score("pump", "gone.wav"), "no such file"),
        (lambda site: site.score("plant", np.ones(9)), "must be a DataFrame"),
        (lambda site: site.trend("plant"), "no vibration monitor"),
        (lambda site: site.trend("pump", "pmp"), 'Did you mean "pump"'),
        (lambda site: site.findings("pmp"), 'Did you mean "pump"'),
        (lambda site: site.ack("ffff"), "No finding has the id"),
        (lambda site: site.repaired("pump", "pump", at="soon"), "is no time"),
        (lambda site: site.repaired("pump", "pump", at="2199-01-01"), "in the future"),
    ],
)
def test_a_mistake_is_explained(site, call, message):
    with pytest.raises(
        (plantwatch.SiteError, plantwatch.DataError, plantwatch.ModelError), match=message
    ):
        call(site)


def test_every_table_in_the_lake_has_a_schema_that_it_meets(site):
    declared = [table for table in vars(tables).values() if isinstance(table, tables.Table)]
    paths = [p for p in site.root.glob("state/lake/*/*.parquet") if p.name != "history.parquet"]
    for path in paths:
        frame = pd.read_parquet(path)
        (table,) = (t for t in declared if t.name == path.stem and list(t.columns) == list(frame))
        table.schema.validate(frame.astype({"running": "boolean"} if "running" in frame else {}))
        assert path.is_dir() == bool(table.by or "value" in frame)
    assert {"assessments", "alarms", "findings", "catalogue", "exports"} <= {p.stem for p in paths}


def test_a_table_that_breaks_its_schema_is_not_written(tmp_path):
    entry = {"at": tables.now(), "who": None, "deed": "ack"}
    with pytest.raises(Exception, match="who"):
        Partitioned(tmp_path, tables.JOURNAL).append(tables.JOURNAL.of([entry]))
    assert not list(tmp_path.iterdir())


def test_findings_and_scores_import_neither_dagster_nor_mlflow_nor_torch(site):
    code = "import sys, plantwatch; s = plantwatch.Site(); s.findings(); s.trend('pump');"
    code += "assert 'scipy.fft' not in sys.modules; s.score('pump', 'normal.wav');"
    code += "print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=site.root, text=True)
    assert not {"dagster", "mlflow", "torch", "sklearn", "pandera"} & set(loaded.split())


@pytest.mark.skipif(sys.platform != "linux", reason="root's rights are dropped as Linux does it")
def test_a_read_only_site_scores_and_lists(site, tmp_path):
    copy = shutil.copytree(site.root, tmp_path / "site")
    shutil.rmtree(copy / "state/locks")
    subprocess.run(["chmod", "-R", "a-w", copy], check=True)
    drop = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    code = (
        "import os, plantwatch; assert not os.access('state', os.W_OK); s = plantwatch.Site();"
        "print(s.score('pump', 'new.wav').verdict.item(), len(s.models()), len(s.findings('pump')))"
    )
    try:
        done = subprocess.run(
            [*drop, sys.executable, "-c", code], cwd=copy, capture_output=True, text=True
        )
    finally:
        subprocess.run(["chmod", "-R", "u+w", copy], check=True)
    assert done.stdout == "outer 2 1\n", done.stderr


def test_old_runs_go_with_their_files_and_each_jobs_latest_stays(site, tmp_path, monkeypatch):
    copy = plantwatch.Site(shutil.copytree(site.root, tmp_path / "site"))
    monkeypatch.setattr(retention, "KEPT_RUNS", 2)
    for _ in range(3):
        copy.run("pump", train=False)

    def files():
        return {
            path.name.partition(".")[0] for path in copy.root.glob("state/dagster/history/runs/*-*")
        }

    with open_instance(load_site(copy.root)) as instance:
        assert len(files()) == 4
        monkeypatch.setattr(retention, "KEPT_DAYS", -1)
        retention.prune(instance, ["run_pump", "assess_pump"])
        assert files() == set(instance.get_run_ids())
        assert sorted(run.job_name for run in instance.get_runs()) == [
            "assess_pump",
            "run_plant",
            "run_pump",
        ]


WORDS = [
    "mill",
    "report",
    "plan",
    "trial",
    "one",
    "fit",
    "run",
    "study",
    "assess",
    "files",
    "class",
    "config",
    "input",
    "2",
]


@settings(max_examples=25)
@given(st.sets(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map("_".join), max_size=4))
def test_any_names_can_stand_beside_each_other(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    tables = (DEFAULTS.replace("pump", name) for name in names | {"mill", "mill_report"})
    (folder / "plantwatch.toml").write_text("".join(tables))
    definitions = build_definitions(load_site(folder))
    dg.Definitions.validate_loadable(definitions)
    assert len(definitions.resolve_all_job_defs()) > 3 * len(names)

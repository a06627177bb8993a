"""A sensor monitor through the whole pipeline."""

import json
import shutil

import mlflow
import pandas as pd
import pytest

from ml_core.sensors.evaluation.injection import inject
from pipelines.registry.store import open_store
from tests.sites import plantwatch
from tests.toy import plant

SETTINGS = """\
[monitors.plant]
kind = "sensors"
files = "exports/*.csv"
train_until = 2026-01-25
epochs = 12
"""
READINGS = inject(plant(4500), "heat_2", "bias", 3850, 3, None).rename(
    columns={"lone": "=lone (1)"}
)
LATER = READINGS["2026-01-26":]


def export(site, name, readings):
    (site / "exports").mkdir(parents=True, exist_ok=True)
    readings.to_csv(site / "exports" / name)


def stored(site, name):
    return pd.read_parquet(site / "state/lake/plant" / name)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    site = tmp_path_factory.mktemp("plant")
    export(site, "a.csv", READINGS[:3860])  # ends just after the fault began
    (site / "plantwatch.toml").write_text(SETTINGS)
    result = plantwatch("run", "--site", site)
    assert result.code == 0, result.err
    return site, result.out


@pytest.fixture
def site(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "site")


def test_the_summary_lists_what_cannot_be_judged(first_run):
    assert "set aside 2 constant or empty tags: constant, empty" in first_run[1]
    assert "cannot vouch for: " in first_run[1]
    assert "split by time" in first_run[1]


def test_each_tags_mse_is_in_mlflow(site):
    with open_store(site / "state") as store:
        version = store.client.get_model_version_by_alias("plant", "champion")
        metrics = store.client.get_run(version.run_id).data.metrics
    assert metrics["held_out/mse/flow_1"] < 0.01 < metrics["held_out/mse/_lone__1_"]


def test_file_by_file_whole_and_served_all_agree(site, tmp_path, monkeypatch):
    for name, rows in (("b.csv", READINGS[3800:4100]), ("c.csv", READINGS[4100:])):
        export(site, name, rows)
        out = plantwatch("run", "--site", site).out
        assert "nothing trained" in out
    assert "bias: heat_2 has been 3" in out

    LATER.to_csv(tmp_path / "whole.csv")
    (record,) = plantwatch(
        "score", "plant", tmp_path / "whole.csv", "--json", "--out", tmp_path, "--site", site
    ).records
    (alarm,) = record["alarms"]
    (kept,) = stored(site, "alarms.parquet").itertuples()
    assert (alarm["tag"], alarm["start"]) == ("heat_2", READINGS.index[3850].isoformat())
    assert (kept.tag, kept.start.isoformat(), kept.size) == (
        alarm["tag"],
        alarm["start"],
        alarm["size"],
    )

    scored = pd.read_parquet(tmp_path / "whole.parquet")
    assert list(scored.columns)[:7] == [
        "time",
        "tag",
        "measured",
        "estimate",
        "low",
        "high",
        "status",
    ]
    assessed = stored(site, "assessments.parquet")
    pd.testing.assert_frame_equal(assessed[list(scored)], scored, check_categorical=False)
    last_times = assessed.groupby("file").time.max()
    assert list(last_times) == list(READINGS.index[[3799, 4099, -1]])
    assert kept.file == "exports/b.csv"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{site}/state/mlflow.db")
    monkeypatch.syspath_prepend("")  # undoes what loading adds to the path
    served = mlflow.pyfunc.load_model("models:/plant@champion").predict(
        pd.read_csv(tmp_path / "whole.csv")
    )
    shared = scored.drop(columns="unit")
    pd.testing.assert_frame_equal(served[list(shared)].astype(shared.dtypes), shared)
    assert [json.loads(text) for text in served.alarms.dropna()] == [
        [{key: value for key, value in alarm.items() if key != "unit"}]
    ]


def test_out_never_overwrites_an_input(site, tmp_path):
    LATER.to_parquet(tmp_path / "a.parquet")
    result = plantwatch("score", "plant", tmp_path / "a.parquet", "--out", tmp_path, "--site", site)
    assert "would overwrite" in result.err
    assert pd.read_parquet(tmp_path / "a.parquet").shape == LATER.shape


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("exports/", "export/", 'no file matches "export/*.csv"'),
        ("2026-01-25", "2025-01-25", "0 rows up to `train_until`"),
        ("epochs = 12", 'targets = ["heat2"]', 'Did you mean "heat_2"?'),
        ("epochs = 12", 'timezone = "Europe/Olso"', 'Did you mean "Europe/Oslo"?'),
    ],
)
def test_a_mistake_is_explained(site, old, new, message):
    shutil.rmtree(site / "state/lake")
    (site / "plantwatch.toml").write_text(SETTINGS.replace(old, new))
    result = plantwatch("run", "--site", site)
    assert result.code == 1
    assert message in result.err


def test_tennessee_eastmans_upsets_are_the_process(real_data, tmp_path):
    folder = real_data / "tennessee_eastman"
    settings = f'[monitors.te]\nkind = "sensors"\nfiles = "{(folder / "d00_te.csv").as_posix()}"\n'
    (tmp_path / "plantwatch.toml").write_text(settings)
    assert plantwatch("run", "--site", tmp_path).code == 0
    files = [folder / f"{name}.csv" for name in ("d00", "d01_te", "d02_te", "d06_te")]
    records = plantwatch("score", "te", *files, "--json", "--site", tmp_path).records
    lasting = [[a["kind"] for a in r["alarms"] if a["start"] < a["end"]] for r in records]
    assert lasting == [[], *[["process"]] * 3]
    assert "sensor" not in {alarm["cause"] for record in records for alarm in record["alarms"]}

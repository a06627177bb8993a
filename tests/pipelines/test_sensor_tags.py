"""What the site file says of tags, and what people get back: findings, lists and cleaned data."""

import shutil

import numpy as np
import pandas as pd
import pytest

import plantwatch as api
from tests.ml_core.sensors.simulated import DAY, added, station
from tests.sites import plantwatch, run, stored

SETTINGS = """\
[monitors.plant]
kind = "sensors"
files = "*.csv"
train_from = 2026-01-03
train_until = 2026-01-30
exclude = [{ start = 2026-01-10, end = 2026-01-11, tags = "stage_*" }]
epochs = 10
quiet_after = "never"

[monitors.plant.tags]
"header_*" = { unit = "bar" }
header_1 = { description = "Header pressure, east" }
A_bearing = { unit = "°C", limits = [-inf, 70] }
B_bearing = { ignore = true }

[monitors.plant.groups.cabinet]
tags = ["vane_?", "stage_4"]
"""
SOUND = station(36).round(3)
START = 30 * DAY
FAULTY = added(added(SOUND, "header_1", 8, len(SOUND) - 24), "A_bearing", 30, START + 3 * DAY)
FAULTY = added(FAULTY, "B_bearing", 30, START + DAY)
FAULTY = added(added(FAULTY, "stage_2", 500, 9 * DAY, 11 * DAY), "stage_3", 500, 0, DAY)
FROZEN = FAULTY.index[START + DAY : START + 2 * DAY]
FAULTY.loc[FROZEN, ["vane_1", "vane_2", "stage_4"]] = [100.0, 115.0, 250.0]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    site = tmp_path_factory.mktemp("tags")
    (site / "plantwatch.toml").write_text(SETTINGS, encoding="utf-8")
    FAULTY.rename(columns={"A_power": "A_power [kW]"}).to_csv(site / "export.csv")
    out = run(site)
    assert "taken as angle: vane_1, vane_2" in out
    return site


@pytest.fixture
def site(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "site")


def test_findings_rank_the_equipment_first_and_speak_in_units(trained):
    bearing, header, link = api.Site(trained).findings(all=True).itertuples()
    assert (bearing.subject, bearing.category) == ("A_bearing", "equipment_warning")
    assert "°C above its estimate" in bearing.sentence
    assert "inspect the equipment" in bearing.action
    assert header.sentence.startswith("header_1 (Header pressure, east) has been 8 bar above")
    assert "recalibrate" in header.action
    assert (link.subject, link.category, link.state) == ("cabinet", "sensor_fault", "closed")
    assert list(api.Site(trained).alarms("plant").unit.fillna("")) == ["", "°C", "bar"]


def test_the_calibration_list_has_a_young_bias_whole(trained):
    listed = pd.read_csv(trained / "reports/monitors/plant/calibration.csv").set_index("tag")
    assert list(listed.action[:2]) == ["inspect the equipment", "recalibrate"]
    assert listed.offset_now["header_1"] == pytest.approx(8, abs=0.1)
    assert listed.loc["pressure_sp", ["type", "action"]].tolist() == ["setpoint", "none"]


def test_what_is_excluded_or_ignored_is_not_learned(trained):
    (copy,) = (trained / "state/lake/plant/training").iterdir()
    learned = pd.read_parquet(copy).set_index("time")
    assert learned.index[0] == pd.Timestamp("2026-01-03", tz="UTC")
    assert learned.loc["2026-01-10":"2026-01-11"].count()[["stage_2", "header_1"]].tolist() == [
        0,
        288,
    ]
    assert "B_bearing" not in learned


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_export_replaces_the_sensor_and_keeps_the_equipment(trained, tmp_path, suffix):
    out = tmp_path / f"cleaned.{suffix}"
    assert "864 rows" in plantwatch("export", "plant", "--out", out, "--site", trained).out
    table = getattr(pd, f"read_{suffix}")(out)
    np.testing.assert_allclose(table["header_1 [bar]"], SOUND.header_1[START:], atol=0.1)
    assert list(table["header_1 flag"][-25:]) == ["ok"] + ["replaced"] * 24
    for tag, column, flag in (
        ("A_bearing", "A_bearing [°C]", "equipment"),
        ("B_bearing", "B_bearing", "unmonitored"),
    ):
        np.testing.assert_allclose(table[column], FAULTY[tag][START:])
        assert table[f"{tag} flag"].iloc[-1] == flag
    assert set(table["stage_4 flag"][DAY + 1 : 2 * DAY]) <= {"replaced", "removed"}


def test_cleaned_takes_a_period(trained):
    site = api.Site(trained)
    assert len(site.cleaned("plant", start="2026-02-01", end="2026-02-01")) == DAY
    with pytest.raises(api.SiteError, match="judged no readings then"):
        site.cleaned("plant", end="2026-01-05")


def test_ignoring_a_tag_closes_its_finding(site):
    (site / "plantwatch.toml").write_text(
        SETTINGS.replace('"°C", limits', '"°C", ignore = true, limits'), encoding="utf-8"
    )
    assert "version 2 became the champion" in run(site)
    assert list(api.Site(site).findings().subject) == ["header_1"]


def test_a_dismissed_alarm_does_not_come_back(tmp_path):
    settings = (
        '[monitors.plant]\nkind = "sensors"\nfiles = "*.csv"\nepochs = 10\nquiet_after = "never"\n'
    )
    (tmp_path / "plantwatch.toml").write_text(settings)
    readings = added(SOUND, "stage_3", 25, START, START + DAY // 2)
    readings = added(readings, "stage_3", 25, START + 4 * DAY)
    site = api.Site(tmp_path)
    for name, rows in (("a", readings[:START]), ("b", readings[START : START + 2 * DAY])):
        rows.to_csv(tmp_path / f"{name}.csv")
        site.run(train=name == "a")
    site.dismiss(site.findings(all=True).query("subject == 'stage_3'").id.item())
    assert "became the champion" in run(tmp_path)
    readings[START + 2 * DAY :].to_csv(tmp_path / "c.csv")
    site.run(train=False)
    rows = stored(tmp_path, "plant", "assessments")
    assert set(rows.status[(rows.model_version == 2) & (rows.tag == "stage_3")]) == {"ok"}
    assert site.findings().empty


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("B_bearing =", "B_baering =", '"B_baering" fits no tag. Did you mean "B_bearing"?'),
        ("[-inf, 70]", "[70, 0]", "write the lower limit first"),
        ('unit = "bar"', 'type = "angel"', 'Did you mean "angle"?'),
        ("epochs = 10", 'running = "A_flow"', "is no condition"),
        ("epochs = 10", 'running = "A_flwo > 1"', 'running: "A_flwo" is no tag'),
        ("end = 2026-01-11", "end = 2026-01-01", "its `end` lies before its `start`"),
    ],
)
def test_a_mistake_is_explained(site, old, new, message):
    (site / "plantwatch.toml").write_text(SETTINGS.replace(old, new), encoding="utf-8")
    result = plantwatch("run", "--site", site)
    assert (result.code, message in result.err) == (1, True), result.err


def test_init_shows_the_types(tmp_path):
    SOUND.to_csv(tmp_path / "export.csv")
    assert "`type` of vane_1, vane_2: taken as angle" in plantwatch("init", tmp_path).out
    path = tmp_path / "plantwatch.toml"
    path.write_text(path.read_text().replace("# tags.", "tags."))
    assert len(api.Site(tmp_path).monitors()) == 1
    assert 'tags."energy".type = "counter"' in path.read_text()

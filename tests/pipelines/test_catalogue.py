"""Points, units, machines at rest and the spelling of names, from the manifest to the lake."""

import json

import numpy as np
import pandas as pd
import pytest

from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.screening import labelled
from pipelines.site.file import load_site
from pipelines.vibration.naming import misnamed, without_zones
from tests.sites import DEFAULTS, ingest
from tests.toy import RATE_HZ, hum


def ingested(site, manifest, settings=""):
    """A file that the manifest names, and that is not there, is made."""
    (site / "plantwatch.toml").write_text(f"{DEFAULTS}rate_hz = {RATE_HZ}\n{settings}")
    (site / "manifest.csv").write_text(manifest)
    monitor = load_site(site).monitor("pump")
    for seed, entry in enumerate(monitor.settings.entries(site)):
        if not entry.file.exists():
            np.save(entry.file, hum("normal", seed=seed))
    ingest(monitor)
    return RecordingStore(monitor.folder).catalogue().set_index("file", drop=False)


def test_a_machine_at_rest_is_stored_and_not_learned_from(tmp_path):
    for name in ("flat", "dead"):
        np.save(tmp_path / f"{name}.npy", np.zeros(4096))
    np.save(tmp_path / "few.npy", np.random.default_rng(0).integers(2, size=4096))
    manifest = "file,label,rpm\nflat.npy,normal,0\nfew.npy,,0 rpm\ndead.npy,,\na.npy,normal,\n"
    rows = ingested(tmp_path, manifest, "rpm = 1480")
    assert rows.rpm.tolist() == [0, 0, 1480, 1480]
    assert rows.failed_check.dropna().to_dict() == {"dead.npy": "not_dead"}
    assert labelled(rows).file.tolist() == ["a.npy"]
    (tmp_path / "a.npy").rename(tmp_path / "gone")
    (tmp_path / "manifest.csv").write_text(manifest.replace("normal,\n", "normal,0\n"))
    ingest(monitor := load_site(tmp_path).monitor("pump"))
    assert RecordingStore(monitor.folder).catalogue().rpm.iloc[-1] == 0


def test_units(tmp_path):
    for name in ("mixed", "wrong", "each"):
        units = ["", "", ""] if name == "each" else [" [g]", " [g]", " [mm/s]"]
        table = pd.DataFrame(
            {k + unit: hum("normal") for k, unit in zip("xyz", units, strict=True)}
        )
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    rows = ingested(
        tmp_path,
        "file,channel,Unit\na.npy,,m/s²\n,,Unit 3\nb.npy,,Unit 3\nmixed.csv,x+y+z,\n"
        "wrong.csv,x,m/s2\neach.csv,x+z,G + ips\n",
        'unit = "g"',
    )
    assert rows.unit.fillna("").tolist() == ["m/s2", "", "g+g+mm/s", "", "g+in/s"]
    assert rows.reason.dropna().to_dict() == {
        "wrong.csv": "its unit is given as m/s2, but the file says g; correct or clear it"
    }


def test_a_manifest_may_have_several_unit_columns_of_its_own(tmp_path):
    assert ingested(tmp_path, "file,load,unit,mass,unit\na.npy,3,kW,20,g\n").unit.isna().all()


def test_a_tachos_speeds_are_stored(tmp_path):
    np.savez(tmp_path / "a.npz", a=hum("normal", 4096), key=1.0 * (np.arange(4096) % 64 < 9))
    row = ingested(tmp_path, "file\na.npz\n", 'tacho = "key"').iloc[0]
    assert row.rpm == pytest.approx(60 * RATE_HZ / 64)
    assert {share for _, share in json.loads(row.speeds)} == {1}


def test_a_name_keeps_the_spelling_that_it_entered_the_lake_with(tmp_path):
    manifest = "file,machine,point\na.npy,pump,de\nb.npy,Pump,DE\nc.npy,FAN,\n"
    declared = 'point = "top"\n[machines.Fan.points.Top]\n'
    rows = ingested(tmp_path, manifest, declared)
    assert (rows.machine + " " + rows.point).tolist() == ["pump de", "pump de", "Fan Top"]
    later = manifest.replace("pump,de", "PUMP,De") + "d.npy,PUMP,DE\ne.npy,fan,DE\n"
    rows = ingested(tmp_path, later, declared + "[machines.PUMP.points.DE]\n")
    assert (rows.machine + " " + rows.point).tolist()[1:] == [
        *("pump de", "Fan Top", "pump de", "Fan DE")
    ]
    assert (rows.machine.iloc[0], rows.point.iloc[0]) == ("pump", "de")


def said(site, declared, names, check=misnamed):
    (site / "plantwatch.toml").write_text(DEFAULTS + declared)
    rows = pd.DataFrame([name.partition("/")[::2] for name in names], columns=["machine", "point"])
    return [c.sentence for c in check(load_site(site).monitor("pump"), rows.replace("", None))]


@pytest.mark.parametrize(
    ("declared", "names", "words"),
    [
        ("conveyor", ["conveyor", "convyor"], 'Did you mean "conveyor"?'),
        ("pump", ["pump", "pmup"], 'Did you mean "pump"?'),
        ("pump_1", ["pump_1", "Pump 1"], 'Did you mean "pump_1"?'),
        ("pump_1", ["pump_1", "pump_01"], 'Did you mean "pump_1"?'),
        ("pump_1", ["pump_2"], 'Did you mean "pump_1"?'),
        ("feed", ["P-101"], "No recording is of feed"),
        ("fan.points.DE", ["Fan/de", "Fan/NDE"], 'no point "NDE"'),
        ("pump_1", ["pump_1", "pump_2", "pump_11", "fan"], None),
        ("P101A", ["p101a", "P101B"], None),
        ("cooling_fan_east", ["cooling_fan_east", "cooling_fan_west"], None),
        ("fan", ["fan/DE"], None),
        ("model]\n[machines.fan]\nlike = 'model'\n#", ["fan", "pump"], None),
        (None, ["pump/DE", "pmup"], None),
    ],
)
def test_a_misspelt_name_is_pointed_out(tmp_path, declared, names, words):
    sentences = said(tmp_path, f"[machines.{declared}]" if declared else "", names)
    assert [words in sentence for sentence in sentences] == [True] * bool(words)


def test_another_monitors_machine_is_in_use(tmp_path):
    ingested(tmp_path, "file,machine\na.npy,fan\n")
    (tmp_path / "state/lake/pump").rename(tmp_path / "state/lake/fans")
    assert said(tmp_path, DEFAULTS.replace("pump", "fans") + "[machines.fan]", ["P-101"]) == []


def test_a_small_machine_is_told_that_it_has_no_zones(tmp_path):
    small = '[machines.fan]\npower_kw = 15\nmounting = "rigid"\n'
    assert "above 15 kW" in said(tmp_path, small, ["fan"], without_zones)[0]
    limited = small + "limits.velocity_rms_mm_s.alert = 3"
    assert said(tmp_path, limited, ["fan"], without_zones) == []

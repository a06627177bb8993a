import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from pipelines.drafting.labels import labels_and_machines
from pipelines.site.file import load_site
from tests.sites import ingest, plantwatch
from tests.toy import RATE_HZ, hum


@pytest.fixture
def folder(tmp_path):
    for seed, label in enumerate(("OK", "=inner", "new")):
        (tmp_path / label).mkdir()
        wavfile.write(tmp_path / label / "a, 900rpm.wav", RATE_HZ, hum("inner", seed=seed))
    (tmp_path / "Kessel [ü]").mkdir()
    times = pd.date_range("2026-02-01", periods=48, freq="h").strftime("%d/%m/%Y %H:%M")
    table = pd.DataFrame({"a [°C]": np.arange(48.0), "b": ["Bad", *range(47)]}, times)
    table.to_csv(tmp_path / "Kessel [ü]" / "feb.csv")
    (tmp_path / "half.mat").write_bytes(b"MATLAB 5.0")
    return tmp_path


def test_init_drafts_a_site_that_ingests(folder):
    result = plantwatch("init", folder, "--day-first")
    assert result.code == 0
    assert "half.mat: it is cut short" in result.out
    vibration, sensors = load_site(folder).monitors.values()
    assert vibration.settings.healthy == "OK"
    entries = vibration.settings.entries(folder)
    assert [(e.label, e.rpm) for e in entries] == [("=inner", 900), ("OK", 900), (None, 900)]
    assert "\n=" not in (folder / "manifest.csv").read_text("utf-8").replace(",", "\n")
    assert [ingest(each).facts["newly_read"] for each in (vibration, sensors)] == [3, 1]


def test_init_lists_what_is_missing_and_overwrites_nothing(folder):
    (folder / "manifest.csv").write_text("my notes")
    np.save(folder / "OK" / "b.npy", hum("inner"))
    needed = plantwatch("init", folder).out.partition("Fill in")[2].partition("Worth")[0]
    assert "`rate_hz`" in needed
    assert "`day_first`" in needed
    assert (folder / "manifest.csv").read_text() == "my notes"
    assert "is there already" in plantwatch("init", folder).err


def test_inspect_says_what_was_read(folder):
    files = [folder / "Kessel [ü]" / "feb.csv", folder / "half.mat", *folder.glob("OK/*")]
    result = plantwatch("inspect", *files, "--json", "--day-first", "--timezone", "Europe/Oslo")
    history, recording = result.records
    assert (history["start"], recording["rate_hz"]) == ("2026-01-31T23:00:00+00:00", RATE_HZ)
    assert [(c["unit"], c["count"], c["missing"], c["mean"]) for c in history["channels"]] == [
        ("°C", 48, 0, pytest.approx(23.5)),
        (None, 47, 1, pytest.approx(23)),
    ]
    assert (result.code, result.err.count("\n")) == (1, 1)


@pytest.mark.parametrize(
    ("files", "labels", "machines"),
    [
        ("pump/normal/east/a pump/inner/east/a", "normal,inner", ","),
        ("data/worn/2026-01/a data/cracked/a data/a", "worn,cracked,", ",,"),
        ("pump_3/a pump_3/b", ",", ","),
        ("pump_1/a pump_2/a ball_mill/a", ",,", "pump_1,pump_2,ball_mill"),
        ("p1/normal/a p2/inner/a p2/new/a", "normal,inner,", "p1,p2,p2"),
    ],
)
def test_labels_and_machines_come_from_the_telling_folders(files, labels, machines):
    found = labels_and_machines([Path(file) for file in files.split()])
    assert found == (labels.split(","), machines.split(","))


def test_init_writes_the_layout_down_and_run_gives_the_audit(tmp_path):
    times = pd.date_range("2026-01-13", periods=240, freq="h").strftime("%d/%m/%Y %H:%M")
    values = np.random.default_rng(0).normal(size=(240, 1)).cumsum(0) + np.array([50, 70])
    rows = pd.DataFrame(values, times.rename("Время"), ["Насос", "Мотор"]).reset_index()
    rows = rows.melt("Время", var_name="Канал", value_name="Замер").assign(Quality=192)
    saving = {"sep": ";", "decimal": ",", "encoding": "cp1251", "index": False}
    rows.to_csv(tmp_path / "a.csv", **saving)
    assert plantwatch("init", tmp_path, "--encoding", "windows-1251").code == 0
    settings = tomllib.loads((tmp_path / "plantwatch.toml").read_text("utf-8"))["monitors"]
    assert settings["sensors"] == {
        "kind": "sensors",
        "files": "*.csv",
        "separator": ";",
        "decimal": ",",
        "encoding": "cp1251",
        "time_column": "Время",
        "day_first": True,
        "tag_column": "Канал",
        "value_column": "Замер",
        "quality_column": "Quality",
        "good_quality": "OPC DA",
    }
    later = rows[:2].assign(Время=["01/02/2026 00:00", "01/02/2026 01:00"], Замер=0, Quality=0)
    later.to_csv(tmp_path / "b.csv", **saving)
    out = plantwatch("run", "--no-train", "--site", tmp_path).out
    assert "audit of 2 files: 480 of 482 cells used; 2 of bad quality" in out
    assert "little is used of b.csv" in out


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--encoding", "rot13", "is no encoding"),
        ("--separator", "tabb", 'Did you mean "tab"'),
        ("--time-format", "dd.mm.yyyy", "is no format"),
        ("--value-column", "flaw", 'no column "flaw", only time, flow'),
    ],
)
def test_a_mistaken_layout_is_named(tmp_path, option, value, message):
    (tmp_path / "a.csv").write_text("time,flow\n2026-01-01,1\n2026-01-02,2\n")
    assert message in plantwatch("inspect", tmp_path / "a.csv", option, value).err


def test_no_formats_library_is_imported_before_it_is_needed():
    code = "import sys, plantwatch, pipelines.sensors.inbox, pipelines.vibration.inbox\n"
    listed = subprocess.check_output(
        [sys.executable, "-c", code + "print(*sys.modules)"], text=True
    )
    libraries = {
        "h5py",
        "nptdms",
        "pyuff",
        "lvm_read",
        "python_calamine",
        "scipy.io",
        "pyarrow.csv",
    }
    assert not libraries & set(listed.split())


def test_init_points_out_an_hour_that_repeats(tmp_path):
    times = pd.date_range("2026-10-24 22:00Z", periods=30, freq="10min").tz_convert("Europe/Oslo")
    rows = {"tag": "a", "time": times.tz_localize(None), "value": range(30)}
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=False)
    assert "a.csv: 6 row(s) repeat a time" in plantwatch("init", tmp_path).out


def test_init_asks_for_no_labels_and_sees_a_machine_at_rest(tmp_path):
    wavfile.write(tmp_path / "a 0rpm.wav", RATE_HZ, np.zeros(4096, "f4"))
    assert "Fill in" not in plantwatch("init", tmp_path).out
    assert "1 recordings in use" in ingest(load_site(tmp_path).monitor("vibration")).lines[0]

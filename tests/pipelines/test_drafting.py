import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from pipelines.drafting.labels import labels_of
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
    ("files", "labels"),
    [
        (["pump/normal/east/a", "pump/inner/east/a"], ["normal", "inner"]),
        (["data/worn/2026-01/a", "data/cracked/a", "data/a"], ["worn", "cracked", ""]),
        (["pump_3/a", "pump_3/b"], ["", ""]),
    ],
)
def test_labels_come_from_the_telling_folder(files, labels):
    assert labels_of([Path(file) for file in files]) == labels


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

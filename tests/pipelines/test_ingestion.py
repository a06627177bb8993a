import os

import numpy as np
import pytest
from scipy.io import wavfile

from data_contracts.errors import DataError
from data_contracts.lake.history import History
from data_contracts.lake.recordings import RecordingStore
from data_contracts.tables import records
from pipelines.roles import Dataset
from pipelines.site.file import load_site
from pipelines.vibration.data import recording_of
from tests.sites import add, ingest, make_site, split
from tests.toy import RATE_HZ, hum


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path)


@pytest.fixture
def monitor(site):
    return load_site(site).monitor("pump")


def test_each_bad_file_is_set_aside_and_the_rest_go_on(site, monitor):
    add(site, "nan.wav", np.append(hum("inner", seed=1), np.float32("nan")), "inner")
    add(site, "dead.wav", np.zeros(999, "f4"), "inner")
    add(site, "clipped.wav", hum("inner").clip(-0.7, 0.7), "inner")
    add(site, "tiny.wav", hum("inner", 10), "inner")
    add(site, "brief.wav", hum("inner", 500), "inner", rate_hz=4 * RATE_HZ)
    add(site, "twin_a.wav", hum("inner", seed=2), "inner")
    add(site, "twin_b.wav", hum("inner", seed=2), "outer")
    add(site, "copy.wav", hum("inner"), "inner")
    np.savetxt(site / "rateless.csv", hum("outer", seed=3))
    (site / "junk.mat").write_text("not a MAT file")
    with (site / "manifest.csv").open("a") as manifest:
        manifest.write("rateless.csv,outer\njunk.mat,outer\nabsent.wav,outer\n")

    outcome = ingest(monitor)
    assert {check: list(rows.file) for check, rows in outcome.failures.items()} == {
        "finite": ["nan.wav"],
        "not_dead": ["dead.wav"],
        "not_clipped": ["clipped.wav"],
        "long_enough": ["tiny.wav", "brief.wav"],
        "one_label": ["twin_a.wav", "twin_b.wav"],
        "distinct": ["copy.wav"],
        "rate_known": ["rateless.csv"],
        "readable": ["junk.mat", "absent.wav"],
    }
    assert len(list(monitor.folder.glob("recordings/*"))) == 5  # nothing unsound was written
    assert set(split(monitor).tables["seconds_per_class"].method) == {"time"}


def test_only_changed_content_is_read_again(site, monitor):
    assert ingest(monitor).facts["newly_read"] == 3
    (site / "normal.wav").touch()
    assert ingest(monitor).facts["newly_read"] == 0

    before = (site / "inner.wav").stat()
    wavfile.write(site / "inner.wav", RATE_HZ, hum("inner", seed=9))
    os.utime(site / "inner.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ingest(monitor).facts["newly_read"] == 1
    row = RecordingStore(monitor.folder).catalogue().iloc[-1]
    np.testing.assert_array_equal(
        RecordingStore(monitor.folder).samples(row.signal, row.length)[:][:, 0],
        hum("inner", seed=9),
    )


def test_the_fingerprint_follows_what_is_learned_from(site, monitor):
    def fingerprint():
        ingest(monitor)
        split(monitor)
        return Dataset.of(monitor).training().fingerprint

    first, manifest = fingerprint(), site / "manifest.csv"
    header, *rows = manifest.read_text().splitlines(keepends=True)
    manifest.write_text(header + "".join(reversed(rows)))
    add(site, "new.wav", hum("inner", seed=5))
    assert fingerprint() == first
    manifest.write_text(manifest.read_text().replace(",outer", ",ball"))
    assert fingerprint() != first


def test_mixed_rates_are_brought_to_the_lowest(site, monitor):
    add(site, "fast.wav", hum("normal", 24_000, rate_hz=32_000), "normal", rate_hz=32_000)
    ingest(monitor)
    assert split(monitor).facts["rate_hz"] == RATE_HZ


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "names no recording"),
        ("absent.wav,inner\n", r"set aside.*absent.wav \(there is no such file\)"),
        ("inner.wav,inner\nouter.wav,Unknown\n", "cannot be a label"),
    ],
)
def test_nothing_to_learn_from_says_why(site, monitor, rows, cause):
    (site / "manifest.csv").write_text("file,label\n" + rows)
    ingest(monitor)
    with pytest.raises(DataError, match=cause):
        split(monitor)


@pytest.mark.parametrize(("label", "why"), [("", "no labels"), ("inner", "trains no classifier")])
def test_too_few_labels_leave_the_baselines(site, monitor, label, why):
    (site / "manifest.csv").write_text(f"file,label\ninner.wav,{label}\n")
    ingest(monitor)
    assert why in split(monitor).lines[0]


def written(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def sensors(site):
    with (site / "plantwatch.toml").open("a") as settings:
        settings.write('[monitors.plant]\nkind = "sensors"\nfiles = "day*.csv"\nmissing = -99\n')
    for day in (1, 2):
        (site / f"day{day}.csv").write_text(
            f"t,a\n2026-01-0{day} 00:00,1\n2026-01-0{day} 01:00,-99\n"
        )
    (site / "day3.csv").write_text("nothing")
    return load_site(site).monitor("plant")


def test_nothing_new_writes_nothing_and_what_is_gone_is_kept(site, monitor, sensors):
    for each in (monitor, sensors):
        ingest(each)
        before = written(each.folder)
        (each.folder / ".left.partial").touch()
        ingest(each)
        assert written(each.folder) == before
    for name in ("inner.wav", "day2.csv"):
        (site / name).unlink()
    for each in (monitor, sensors):
        ingest(each)
    assert len(list(monitor.folder.glob("recordings/*"))) == 3
    assert (
        len(list(sensors.folder.glob("exports/*"))) == len(History(sensors.folder).between()) == 2
    )


def test_a_bad_file_is_tried_again_once_it_changes(site, sensors):
    assert list(ingest(sensors).failures["readable"].file) == ["day3.csv"]
    (site / "day3.csv").write_text("t,a\n2026-01-03 00:00,1\n")
    assert ingest(sensors).facts["newly_read"] == 1


def test_a_full_disk_is_not_the_files_fault(monitor, sensors, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    for each, count in ((monitor, 3), (sensors, 2)):
        with monkeypatch.context() as patched:
            patched.setattr(os, "fsync", full)
            with pytest.raises(OSError, match="No space"):
                ingest(each)
        assert not written(each.folder)
        assert ingest(each).facts["newly_read"] == count


def test_a_files_own_unit_reaches_the_recording(site, monitor):
    np.savez(site / "own.npz", a=hum("inner", seed=4), fs=RATE_HZ, unit="m/s²")
    (site / "manifest.csv").write_text("file,label\nown.npz,inner\nTotal,1\n")
    ingest(monitor)
    (row,) = records(RecordingStore(monitor.folder).catalogue())
    assert recording_of(RecordingStore(monitor.folder), row).unit == "m/s2"

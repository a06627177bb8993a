import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.screening import labelled
from pipelines.site.file import load_site
from tests.sites import SETTINGS, ingest, make_site, plantwatch, split

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("epochs", "epoch", 'monitors.pump: unknown key "epoch". Did you mean "epochs"?'),
        ("monitors.", "monitor.", 'unknown key "monitor". Did you mean "monitors"?'),
        (
            '"vibration"',
            '"vibrations"',
            'kind: "vibrations" is not known. Did you mean "vibration"?',
        ),
        ('"srmanet"', '"srmnet"', 'Did you mean "srmanet"?'),
        ("width = 8", "width = 0", "monitors.pump.width: it should be greater than 0"),
        ("width = 8", 'files = "*.wav"', "either `manifest`, or `files`"),
        ("width = 8", "pattern = '(?P<lable>.*)'", 'Did you mean "label"?'),
        ("width = 8", "width = ", "not valid TOML"),
        ("pump]", '"../x"]', "monitor name"),
        (
            "epochs = 6",
            "[machines.m.bearing]\nball = 9",
            'machines.m.bearing: unknown key "ball". Did you mean "balls"?',
        ),
    ],
)
def test_a_mistake_names_the_key_and_the_remedy(tmp_path, old, new, message):
    (tmp_path / "plantwatch.toml").write_text(SETTINGS.replace(old, new))
    result = plantwatch("run", "--site", tmp_path)
    assert (result.code, result.out) == (1, "")
    assert message in result.err


def test_the_site_is_the_option_else_the_variable_else_here(tmp_path, monkeypatch):
    here, variable, option = (make_site(tmp_path / name, []) for name in "abc")
    monkeypatch.chdir(here)
    assert load_site().root == here
    monkeypatch.setenv("PLANTWATCH_SITE", str(variable))
    assert (load_site().root, load_site(option).root) == (variable, option)


def test_notepads_byte_order_mark_is_no_mistake(tmp_path):
    (tmp_path / "plantwatch.toml").write_text(SETTINGS, encoding="utf-8-sig", newline="\r\n")
    assert load_site(tmp_path).monitor("pump").settings.width == 8


def test_loading_the_definitions_imports_nothing_heavy(tmp_path):
    code = (
        "import sys, dagster; from pipelines.definitions import defs;"
        "dagster.Definitions.validate_loadable(defs);"
        "print(sorted({'torch', 'mlflow', 'sklearn'} & set(sys.modules)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=make_site(tmp_path), capture_output=True, text=True
    )
    assert done.stdout == "[]\n", done.stderr


def test_the_cwru_example_reads_the_public_files(tmp_path, real_data):
    for name in ("plantwatch.toml", "manifest.csv"):
        text = (EXAMPLES / "cwru" / name).read_text()
        (tmp_path / name).write_text(text.replace("\ndata/", f"\n{real_data / 'cwru_drive_end'}/"))
    monitor = load_site(tmp_path).monitor("cwru")
    ingest(monitor)
    assert len(labelled(RecordingStore(monitor.folder).catalogue())) == 38
    assert split(monitor).lines[0] == "10 classes at 12000 Hz, split by recording"


def test_the_ims_example_reads_four_points_from_each_file(tmp_path):
    site = tmp_path / "site"
    shutil.copytree(EXAMPLES / "ims", site, ignore=shutil.ignore_patterns("data", "state"))
    samples = np.random.default_rng(0).normal(size=(20_480, 4))
    np.savetxt(tmp_path / "2004.02.12.10.32.39", samples, "%.3f", "\t", "\r\n")
    subprocess.run([sys.executable, site / "prepare.py", tmp_path], check=True)
    ingest(monitor := load_site(site).monitor("ims"))
    rows = RecordingStore(monitor.folder).catalogue()
    assert rows.point.tolist() == list(monitor.machine("rig").points)
    assert (rows.signal.nunique(), rows.time.astype(str)[3]) == (4, "2004-02-12 10:32:39+00:00")

"""The default vibration model through the pipeline, on the simulated gearbox."""

import numpy as np
import pytest
from scipy.io import wavfile

from ml_core.vibration.dsp.gears import refined_speed
from ml_core.vibration.dsp.spectra import Spectra
from pipelines.demo.gearbox import RATE_HZ, STAGE, Specimen
from tests.sites import plantwatch

SETTINGS = """\
[monitors.rig]
kind = "vibration"
files = "*.wav"
pattern = '(?P<label>normal)_(?P<rpm>\\d+)'
rpm = 1800
machine = "rig"
unit = "m/s²"

[machines.rig.planetary]
sun = 18
planet = 27
ring = 72
planets = 3
"""


def test_healthy_recordings_and_geometry_name_a_broken_sun(tmp_path):
    (tmp_path / "plantwatch.toml").write_text(SETTINGS, encoding="utf-8")
    for name, condition, rpm in (
        ("normal_1200", "normal", 1200),
        ("normal_2400", "normal", 2400),
        ("monday", "normal", 1800),
        ("friday", "sun_broken_2", 1800),
    ):
        samples = Specimen(condition, 0).record(rpm, 1, 3)
        wavfile.write(tmp_path / f"{name}.wav", RATE_HZ, (samples / samples.std()).astype("f4"))
    run = plantwatch("run", "--site", tmp_path)
    assert "at a new speed" in run.out, run.err
    files = (tmp_path / "monday.wav", tmp_path / "friday.wav")
    monday, friday = plantwatch("score", "rig", *files, "--json", "--site", tmp_path).records
    assert (monday["verdict"], friday["verdict"]) == ("normal", "sun")
    assert "the sun line, at 2." in friday["evidence"]
    assert monday["health_index"] < friday["health_index"]
    assert monday["velocity_rms_mm_s"] > 0


@pytest.mark.parametrize("stated_hz", [28.6, 31.5])
def test_the_mesh_gives_the_true_speed(stated_hz):
    samples = Specimen("pitting", 0).record(1800, 0.5, 0.8, speed_error=0)
    found = refined_speed(Spectra.of(samples, RATE_HZ, 4300), stated_hz, STAGE.mesh_order, 0.053)
    assert found == pytest.approx(30, rel=0.006)
    noise = np.random.default_rng(0).normal(size=8192)
    assert (
        refined_speed(Spectra.of(noise, RATE_HZ, 4300), stated_hz, STAGE.mesh_order, 0.053) is None
    )

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_contracts.errors import DataError
from data_contracts.readers.recording.reading import Defaults, read_recording
from data_contracts.readers.recording.tachometer import measured_speed
from data_contracts.samples import STRETCH
from data_contracts.sources.manifest import Entry

RATE_HZ = 20_000
TIMES = np.arange(4 * RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).normal(size=len(TIMES))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    start=st.floats(12, 50),
    end=st.floats(12, 50),
    wander=st.floats(0, 0.05),
    missed=st.integers(1, 15),
    doubled=st.floats(0.12, 0.9),
)
def test_a_tacho_follows_a_ramp_past_a_missed_and_a_doubled_pulse(
    start, end, wander, missed, doubled
):
    hz = np.linspace(start, end, len(TIMES)) * (1 + wander * np.sin(3 * TIMES))
    turns = hz.cumsum() / RATE_HZ
    pulses = (turns % 1 < 0.05) & (turns // 1 != missed) | (abs(turns - 30 - doubled) < 0.02)
    rpm, speeds = measured_speed(5 * pulses + NOISE / 10, RATE_HZ, 1)
    times, shares = np.transpose(speeds)
    assert len(speeds) <= 128
    assert rpm == pytest.approx(60 * hz.mean(), rel=0.025)
    assert rpm * shares == pytest.approx(60 * np.interp(times, TIMES, hz), rel=0.01)


def test_all_of_a_long_tacho_counts():
    hz = np.linspace(10, 30, 3 * STRETCH)
    rpm, _ = measured_speed(np.float32(hz.cumsum() / RATE_HZ % 1 < 0.5), RATE_HZ, 1)
    assert rpm == pytest.approx(1200, rel=1e-3)


def test_irregular_pulses_are_refused():
    with pytest.raises(DataError, match="no regular pulses"):
        measured_speed(1.0 * (NOISE > 3), RATE_HZ, 1)


@pytest.mark.parametrize("idle", [0 * NOISE, NOISE, NOISE > 0, TIMES == 1])
@pytest.mark.parametrize(("listed", "rpm"), [(None, 900), (0, 0), (1480, 1480)])
def test_a_tacho_without_pulses_leaves_the_speed_to_the_others(tmp_path, idle, listed, rpm):
    np.savez(path := tmp_path / "a.npz", a=NOISE, key=1.0 * idle)
    reading = read_recording(Entry(path, rpm=listed), Defaults(RATE_HZ, 900, tacho="key"))
    assert (reading.rpm, reading.speeds) == (rpm, None)


@pytest.mark.parametrize(
    ("preamble", "column", "listed", "rpm"),
    [
        ("RPM: 0\n", None, None, 0),
        ("Speed: 0 rpm\n", None, None, 0),
        ("", 0, None, 0),
        ("RPM: 0\n", None, 1480, 1480),
        ("RPM: 0\n", 1480, None, 1480),
        ("use_rpm: 0\n", None, None, 900),
        ("RPM: 0\nTacho rpm: 1480\n", None, None, 1480),
    ],
)
def test_a_file_can_say_that_its_machine_is_at_rest(tmp_path, preamble, column, listed, rpm):
    table = pd.DataFrame({"a": NOISE[:300], "rpm": column}).dropna(axis=1)
    (path := tmp_path / "a.csv").write_text(preamble + table.to_csv(index=False))
    assert read_recording(Entry(path, rpm=listed), Defaults(RATE_HZ, 900)).rpm == rpm


def test_a_turning_machine_is_not_taken_to_be_at_rest(tmp_path):
    np.savez(path := tmp_path / "a.npz", a=NOISE, rpm=1480)
    with pytest.raises(DataError, match="given as 0, but the file says 1480"):
        read_recording(Entry(path, rpm=0), Defaults(RATE_HZ))

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat, wavfile

from data_contracts.errors import DataError
from data_contracts.readers import read_signals
from data_contracts.readers.recording.reading import Defaults, read_recording
from data_contracts.sources.manifest import Entry

VALUES = np.random.default_rng(0).normal(size=(500, 2)).round(5)


def arrays(signals):
    return {name: channel.samples[:] for name, channel in signals.channels.items()}


@given(
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    preamble=st.sampled_from(["", "Pumpe Süd\n\n", "# logger 7\n# range 10 g\n"]),
    channels=st.integers(1, 2),
    header=st.booleans(),
    clock=st.booleans(),
)
def test_a_table_reads_the_same_however_it_is_saved(
    tmp_path_factory, marks, encoding, newline, preamble, channels, header, clock
):
    frame = pd.DataFrame(VALUES[:, :channels], columns=["Süd", "Nord"][:channels])
    if clock:
        frame.insert(0, "time", (np.arange(500) / 12_000).round(6))
    text = frame.to_csv(
        sep=marks[0], decimal=marks[1], header=header, index=False, lineterminator="\n"
    )
    path = tmp_path_factory.mktemp("table") / "a.csv"
    path.write_bytes((preamble + text + "\n").replace("\n", newline).encode(encoding))

    signals = read_signals(path)
    np.testing.assert_allclose(
        np.column_stack(list(arrays(signals).values())), VALUES[:, :channels]
    )
    assert signals.rate_hz == (12_000 if clock else None)
    assert not header or next(iter(signals.channels)) == "Süd"


@pytest.mark.parametrize(
    ("name", "times", "rate_hz"),
    [
        ("Time [ms]", np.arange(500) / 25.6, 25_600),
        ("t_us", np.arange(500) * 100, 10_000),
        ("No", np.arange(500), None),
        ("time", np.arange(500), None),
        ("stamp", pd.date_range("2026-01-01", periods=500, freq="200us"), 5000),
    ],
)
def test_clocks_give_the_rate_and_counters_are_no_channels(tmp_path, name, times, rate_hz):
    pd.DataFrame({name: times, "a": VALUES[:, 0]}).to_csv(tmp_path / "a.csv", index=False)
    signals = read_signals(tmp_path / "a.csv")
    assert (list(signals.channels), signals.rate_hz) == (["a"], rate_hz)


def test_missing_samples_are_not_closed_up(tmp_path):
    frame = pd.DataFrame({"time": np.arange(500) / 1000, "a": VALUES[:, 0]})
    frame.drop(range(100, 140)).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(DataError, match="jumps after row 100"):
        read_signals(tmp_path / "a.csv")


def test_a_word_among_the_numbers_is_missing_not_zero(tmp_path):
    (tmp_path / "a.csv").write_text("a\n1.5\n-2\nOVERLOAD\n0.5\n1\n")
    np.testing.assert_array_equal(
        arrays(read_signals(tmp_path / "a.csv"))["a"], [1.5, -2, np.nan, 0.5, 1]
    )


def test_mat_gives_channels_rate_and_speed(tmp_path):
    variables = {"X1_DE_time": VALUES[:, :1], "run": {"acc": VALUES.T}, "fs": 6400, "X1RPM": 1797}
    savemat(tmp_path / "a.mat", variables)
    signals = read_signals(tmp_path / "a.mat")
    assert list(signals.channels) == ["X1_DE_time", "run.acc.1", "run.acc.2"]
    assert (signals.rate_hz, signals.rpm) == (6400, 1797)
    assert list(signals.pick("*_de_time + run.acc.2")) == ["X1_DE_time", "run.acc.2"]
    with pytest.raises(DataError, match=r"several channels \(X1_DE_time, run"):
        signals.pick(None)


@pytest.mark.parametrize(
    ("kind", "scale", "zero"), [("f4", 1, 0), ("i2", 2**15, 0), ("u1", 128, 128)]
)
def test_wav_is_scaled_to_one(tmp_path, kind, scale, zero):
    wavfile.write(tmp_path / "a.WAV", 8000, (VALUES / 5 * scale + zero).astype(kind))
    np.testing.assert_allclose(
        arrays(read_signals(tmp_path / "a.WAV"))["2"], VALUES[:, 1] / 5, atol=0.01
    )


@pytest.mark.parametrize("name", ["a.wav", "a.mat"])
@given(share=st.floats(0, 0.98))
def test_a_half_copied_file_is_refused(tmp_path_factory, name, share):
    path = tmp_path_factory.mktemp("half") / name
    if name == "a.wav":
        wavfile.write(path, 8000, VALUES.astype("f4"))
    else:
        savemat(path, {"a": VALUES})
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(DataError):
        read_signals(path)


@given(st.binary(max_size=300) | st.text('0123456789,;.\t\n "-eab:', max_size=80).map(str.encode))
def test_any_bytes_give_signals_or_a_reason(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("bytes") / "a.csv"
    path.write_bytes(content)
    try:
        outcome = read_signals(path).channels
    except DataError as error:
        outcome = str(error)
    assert outcome


def test_the_manifest_comes_first_then_the_file_then_the_settings(tmp_path):
    path, defaults = tmp_path / "a.wav", Defaults(rate_hz=1000, rpm=600, channel="2")
    wavfile.write(path, 8000, VALUES.astype("f4"))
    reading = read_recording(Entry(path), defaults)
    assert (reading.rate_hz, reading.rpm, reading.channel) == (8000, 600, "2")
    reading = read_recording(Entry(path, rpm=900, channel="1"), defaults)
    assert (reading.rpm, reading.channel) == (900, "1")
    with pytest.raises(DataError, match="given as 12000, but the file says 8000"):
        read_recording(Entry(path, rate_hz=12_000), defaults)


@pytest.mark.parametrize(
    ("name", "channels", "count", "rate_hz"),
    [
        ("cwru_105_three_channels.mat", 3, 121_265, None),
        ("seu_layout.csv", 8, 4096, None),
        ("white_noise_442_1768_Hz_stationary.wav", 1, 132_300, 44_100),
    ],
)
def test_real_files(real_data, name, channels, count, rate_hz):
    signals = read_signals(real_data / "formats" / name)
    assert [len(channel) for channel in arrays(signals).values()] == [count] * channels
    assert signals.rate_hz == rate_hz


def test_a_tachometer_gives_the_speed_and_is_no_channel(tmp_path):
    pulses = 5.0 * (np.arange(500) % 40 < 3) + VALUES[:, 1] / 5
    pd.DataFrame({"a": VALUES[:, 0], "key": pulses}).to_csv(path := tmp_path / "a.csv", index=False)
    reading = read_recording(Entry(path, rpm=730), Defaults(1000, tacho="key", tacho_pulses=2))
    assert (reading.channel, reading.rpm) == ("a", 750)


def test_a_real_tachometer(real_data):
    entry = Entry(real_data / "gearbox_five/gearbox00.csv", channel="sensor1")
    assert read_recording(entry, Defaults(6400, tacho="tacho")).rpm == pytest.approx(1461, rel=0.01)


def test_a_spoilt_first_row_is_no_header_and_units_are_no_data(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,c\n-,-,-\nn/a,2,3\n4,5,6\n1,2,3\n(2),3-,1\n")
    channels = arrays(read_signals(tmp_path / "a.csv"))
    np.testing.assert_array_equal(
        [channels["a"], channels["b"]], [[np.nan, 4, 1, -2], [2, 5, 2, -3]]
    )

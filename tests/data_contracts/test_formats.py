import gc

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers import read_signals
from data_contracts.readers.formats import delimited
from data_contracts.readers.historian.files import store_export
from data_contracts.readers.recording.reading import Defaults, read_recording
from data_contracts.readers.text.times import Clock
from data_contracts.sources.manifest import Entry

RATE_HZ = 25_600
VALUES = np.random.default_rng(1).normal(size=300).round(4)
FRAME = pd.DataFrame({"No": range(300), "Time [s]": np.arange(300) / RATE_HZ, "acc [m/s²]": VALUES})


def tdms(path):
    about = {"wf_increment": 1 / RATE_HZ, "unit_string": "m/s^2"}
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject("run", "acc", VALUES, about)])


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.attrs["sample_rate"] = RATE_HZ
        file.create_dataset("run/acc", data=VALUES, compression="gzip").attrs["units"] = "m/s2"


def mat73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        unit = np.array([[ord(letter)] for letter in "m/s2"], "u2")
        for name, value, kind in (
            ("acc", VALUES[None], "double"),
            ("Fs", [[float(RATE_HZ)]], "double"),
            ("unit", unit, "char"),
            ("comment", np.full((40, 1), 65, "u2"), "char"),
        ):
            file.create_dataset(f"run/{name}", data=value).attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def uff(path, binary=False):
    kind = f"    58b{1:6}{2:6}{11:12}{4 * 300:12}{0:6}{0:6}{0:12}{0:12}" if binary else "    58"
    axes = [(17, "s"), (12, "m/s²"), (0, "NONE"), (0, "NONE")]
    lines = ["    -1", kind, "acc", *["NONE"] * 4]
    lines += [f"{1:5}{0:10}{0:5}{0:10} {'NONE':10}{1:10}{0:4} {'NONE':10}{1:10}{0:4}"]
    lines += [f"{2:10}{300:10}{1:10}{0:13.5e}{1 / RATE_HZ:13.5e}{0:13.5e}"]
    lines += [f"{code:10}{0:5}{0:5}{0:5} {'NONE':20} {unit:20}" for code, unit in axes]
    rows = "".join("".join(f"{v:13.5e}" for v in row) + "\n" for row in VALUES.reshape(-1, 6))
    body = VALUES.astype("<f4").tobytes() if binary else rows.encode()
    path.write_bytes("\n".join([*lines, ""]).encode("cp1252") + body + b"    -1\n")


def lvm(path):
    text = "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tNo\n***End_of_Header***\t\n\t\n"
    text += "Channels\t1\t\nSamples\t300\t\nY_Unit_Label\tm/s^2\t\nX0\t0,0\t\n"
    text += "Delta_X\t3,906250E-5\t\n***End_of_Header***\t\t\nX_Value\tacc\tComment\n"
    path.write_text(text + "".join(f"\t{value:f}\n".replace(".", ",") for value in VALUES))


def logger(path):
    preamble = "Logger 7\nSample rate: 25.6 kHz\nUnit: m/s2\nFrequency limit: 2000\n\n"
    path.write_text(preamble + "".join(f"{value}\n" for value in VALUES))


WRITERS = {
    "a.tdms": tdms,
    "a.h5": hdf5,
    "v73.mat": mat73,
    "a.uff": uff,
    "b.uff": lambda path: uff(path, binary=True),
    "a.lvm": lvm,
    "a.mat": lambda path: savemat(
        path, {"run": {"acc": VALUES, "header": {"dt": 1 / RATE_HZ, "unit": "m/s2"}}}
    ),
    "a.npz": lambda path: np.savez_compressed(path, acc=VALUES, fs=RATE_HZ, unit="m/s2"),
    "a.parquet": FRAME.to_parquet,
    "a.xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1, index=False),
    "a.txt": logger,
    "a.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", index=False),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name, write in WRITERS.items():
        write(folder / name)
    return folder


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_samples_rate_and_unit(folder, name):
    reading = read_recording(Entry(folder / name), Defaults())
    np.testing.assert_allclose(reading.samples[:, 0], VALUES, atol=1e-6)
    assert (reading.rate_hz, reading.unit) == (RATE_HZ, "m/s2")
    with pytest.raises(DataError, match="given as 12000, but the file says 25600"):
        read_recording(Entry(folder / name, rate_hz=12_000), Defaults())


@pytest.mark.parametrize("name", list(WRITERS)[:-2])
@settings(max_examples=15)
@given(share=st.floats(0, 0.97))
def test_a_half_copied_file_of_any_format_is_refused(folder, name, share):
    content = (folder / name).read_bytes()
    (half := folder / f"half-{name}").write_bytes(content[: int(share * len(content))])
    with pytest.raises(DataError):
        read_signals(half)


@pytest.mark.parametrize("name", WRITERS)
def test_the_wrong_kind_of_file_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x89PNG\r\n\x1a\n\0\0" + np.random.default_rng(0).bytes(900))
    with pytest.raises(DataError):
        read_signals(tmp_path / name)


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("300;0,01", "cut short"), ("\0" * 99, "partly written"), ("1;2;3;4\n", "more than 3")],
)
def test_a_damaged_end_of_a_table_is_named(folder, tmp_path, ending, cause):
    (tmp_path / "a.csv").write_bytes((folder / "a.csv").read_bytes() + ending.encode())
    with pytest.raises(DataError, match=cause):
        read_signals(tmp_path / "a.csv")


def held_by_cycles(read):
    """Only the garbage collector frees those, and by then a thousand files may have been read."""

    read()
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        read()
        gc.collect()
        return [each for each in gc.garbage if type(each).__module__.startswith("data_contracts")]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


@pytest.mark.parametrize("name", WRITERS)
def test_a_recordings_memory_is_freed_at_once(folder, name):
    assert held_by_cycles(lambda: read_signals(folder / name)) == []


@pytest.mark.parametrize("save", ["to_csv", "to_parquet", "to_excel"])
def test_an_exports_memory_is_freed_at_once(tmp_path, save):
    path = tmp_path / f"export.{save[3:].replace('excel', 'xlsx')}"
    times = pd.date_range("2026-01-13", periods=300, freq="h").strftime("%d/%m/%Y %H:%M")
    getattr(pd.DataFrame({"time": times, "flow": VALUES}), save)(path, index=False)
    assert held_by_cycles(lambda: store_export(path, Clock(), tmp_path / "stored.parquet")) == []


def test_blocks_a_gap_in_the_clock_and_a_footer_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 900)
    frame = FRAME.copy()
    frame.iloc[[7, 150], 1] = np.nan
    (tmp_path / "a.csv").write_text(frame.to_csv(index=False) + "\nTotal,,12.5\n", "utf-8")
    reading = read_recording(Entry(tmp_path / "a.csv"), Defaults())
    np.testing.assert_allclose(reading.samples[:, 0], VALUES, atol=1e-6)
    assert reading.rate_hz == RATE_HZ


def test_sheets_name_their_channels(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for sheet in ("east", "west"):
            FRAME[:30].to_excel(book, sheet_name=sheet, index=False)
    assert list(read_signals(tmp_path / "a.xlsx").pick("west/acc")) == ["west/acc [m/s²]"]


def test_a_spectrum_and_a_pickle_are_refused(tmp_path):
    FRAME.rename(columns={"Time [s]": "Frequency [Hz]"}).to_csv(tmp_path / "a.csv")
    np.save(tmp_path / "a.npy", np.array([{"a": 1}]))
    for name, cause in (("a.csv", "a spectrum"), ("a.npy", "pickled")):
        with pytest.raises(DataError, match=cause):
            read_signals(tmp_path / name)


def test_small_files_that_would_fill_the_memory_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ANY_EXPANSION_BYTES", 10**6)
    zeros = np.zeros(10**6)
    np.savez_compressed(tmp_path / "a.npz", a=zeros)
    savemat(tmp_path / "a.mat", {"run": {"a": zeros}}, do_compression=True)
    pd.DataFrame({"a": zeros}).to_parquet(tmp_path / "a.parquet")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", (10**11,), "f8", chunks=(1000,))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    for path in tmp_path.iterdir():
        with pytest.raises(DataError, match="limit"):
            read_signals(path)


@pytest.mark.parametrize(
    ("name", "channels", "count", "rate_hz"),
    [
        ("附件2.xls", 48, 1000, None),
        ("long_single_header_multi_ch.lvm", 3, 16_384, 1024),
        ("raw1.tdms", 7, 2000, 50_000),
        ("big_endian.tdms", 2, 3500, 1000),
        ("electric_motor_vibration_signal.uff", 1, 181_504, 51_200),
        ("Sample_UFF58b_bin.uff", 1, 79_292, 65_536),
    ],
)
def test_real_files(real_data, name, channels, count, rate_hz):
    signals = read_signals(real_data / "formats" / name)
    assert [len(channel.samples) for channel in signals.channels.values()] == [count] * channels
    assert signals.rate_hz == rate_hz


@pytest.mark.parametrize("preamble", ["", "Model,VB-8\nDate,2026-01-13\nGain,10\n"])
def test_two_columns_of_counts_are_no_decimals_and_a_preamble_no_header(tmp_path, preamble):
    counts = (2000 + 300 * VALUES).astype(int).reshape(-1, 2)
    (tmp_path / "a.csv").write_text(preamble + "".join(f"{a},{b}\n" for a, b in counts))
    np.testing.assert_array_equal(
        read_signals(tmp_path / "a.csv").channels["2"].samples[:], counts[:, 1]
    )


@pytest.mark.parametrize(("gap", "names"), [(0, ["acc"]), (9, ["segment 1/acc", "segment 2/acc"])])
def test_labview_segments_are_joined_only_without_a_gap(tmp_path, gap, names):
    text = "LabVIEW Measurement,\nSeparator,Comma\nX_Columns,One\n***End_of_Header***,\n"
    for start, values in ((0, VALUES[:150]), (0.15 + gap, VALUES[150:])):
        text += f",\nChannels,1,\nSamples,150,\nX0,{start:f},\nDelta_X,0.001000,\n"
        text += "***End_of_Header***,,\nX_Value,acc,Comment\n"
        text += "".join(f"{start + n / 1000:f},{value}\n" for n, value in enumerate(values))
    (tmp_path / "a.lvm").write_text(text)
    signals = read_signals(tmp_path / "a.lvm")
    assert (list(signals.channels), signals.rate_hz) == (names, 1000)
    np.testing.assert_array_equal(np.hstack([c.samples for c in signals.channels.values()]), VALUES)

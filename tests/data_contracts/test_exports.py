import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_contracts.errors import DataError
from data_contracts.lake.history import History
from data_contracts.readers.formats import delimited
from data_contracts.readers.historian import pieces
from data_contracts.readers.text.times import Clock
from tests.data_contracts.histories import read_history

TIMES = pd.date_range("2026-10-24 22:00", periods=36, freq="10min", tz="UTC", unit="us")
NUMBERS = np.random.default_rng(0).normal(50, 9, (36, 2)).round(2)
TABLE = pd.DataFrame(NUMBERS, TIMES.rename("time"), ["FT-101", "Temp, Süd"])
NAIVE = TABLE.tz_convert(None)


def read(folder, text, **clock):
    (folder / "a.csv").write_text(text, encoding="utf-8")
    return read_history(folder / "a.csv", Clock(**clock))


def same(found, expected=TABLE):
    pd.testing.assert_frame_equal(found, expected, check_freq=False, check_like=True)


def long(table):
    return table.reset_index().melt("time", var_name="Tag", value_name="Value")


@settings(max_examples=30)
@given(
    codes=st.sampled_from([("Good", "Bad"), (192, 0), (0, 2**31), (128, 64), ("OK", "Uncertain")]),
    order=st.permutations(["time", "Tag", "Value", "Quality"]),
    marks=st.sampled_from([",.", ";,", "\t."]),
    by_time=st.booleans(),
    newest_first=st.booleans(),
)
def test_a_long_export_reads_as_the_wide_one(
    tmp_path_factory, codes, order, marks, by_time, newest_first
):
    rows, expected = long(TABLE).assign(Quality=codes[0]), TABLE.copy()
    rows.loc[5, "Quality"], expected.iloc[5, 0] = codes[1], np.nan
    rows = rows.sort_values("time", kind="stable") if by_time else rows
    rows["time"] = rows.time.dt.tz_convert("Europe/Berlin").dt.strftime("%d.%m.%Y %H:%M:%S")
    text = rows[order][:: -1 if newest_first else 1].to_csv(
        sep=marks[0], decimal=marks[1], index=False
    )
    text = "Exported;2026-11-01 08:00\n\n" + text
    same(read(tmp_path_factory.mktemp("long"), text, timezone="Europe/Berlin"), expected)


@pytest.mark.parametrize(
    "times",
    [
        ((NAIVE.index - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")).to_numpy().round(5),
        TIMES.asi8 // 10**6,
        TIMES.asi8 // 10**3,
        TIMES.strftime("%Y%m%d%H%M%S"),
        TIMES.strftime("%d-%b-%y %H:%M:%S.0").str.upper(),
        TIMES.strftime("%d. Okt. %Y %H.%M"),
        TIMES.strftime("%Y年%m月%d日 %H:%M"),
        TIMES.strftime("%y/%m/%d %H:%M"),
        TIMES.tz_convert("Europe/Berlin").strftime("%a %b %d %H:%M:%S %Z %Y"),
    ],
)
def test_times_as_other_programs_write_them(tmp_path, times):
    same(read(tmp_path, TABLE.set_axis(pd.Index(times, name="Timestamp")).to_csv()))


@pytest.mark.parametrize(
    "header",
    [
        'Time,FT-101,"Temp, Süd"\n,m3/h,°C\n',
        'Plant,Boiler 1,\nTime,Feed water flow,Drum temperature south\nTag,FT-101,"Temp, Süd"\n',
        'Time,FT-101,"Temp,\nSüd"\n',
        'TOA5,a,b,c,d\nTIMESTAMP,FT-101,"Temp, Süd"\nTS,,Deg C\n,Avg,Max\n',
    ],
)
def test_the_tags_are_found_among_the_header_rows(tmp_path, header):
    same(read(tmp_path, header + TABLE.to_csv(header=False) + "Total,1,2\n"))


def test_workbooks_and_parquet_read_as_text_does(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Boiler 1"]}).to_excel(book, sheet_name="notes", index=False)
        NAIVE[:20].to_excel(book, sheet_name="first", startrow=2)
        NAIVE[20:].to_excel(book, sheet_name="second")
    split = NAIVE.assign(Date=NAIVE.index.date, Time=NAIVE.index.time)
    split[["Date", "Time", *TABLE]].to_excel(tmp_path / "b.xlsx", index=False)
    long(TABLE).astype({"Tag": "category"}).to_parquet(tmp_path / "c.parquet")
    TABLE.to_parquet(tmp_path / "d.parquet")
    for path in tmp_path.iterdir():
        same(read_history(path, Clock()))


def test_each_tag_may_have_its_own_times_and_quality(tmp_path):
    columns = {}
    for tag, order in zip(TABLE, (1, -1), strict=True):
        columns |= {f"{tag} Time": TIMES[::order], f"{tag} ValueY": TABLE[tag].to_numpy()[::order]}
        columns[f"{tag} Quality"] = np.where(TIMES[::order] == TIMES[3], 0, 192)
    expected = TABLE.copy()
    expected.iloc[3] = np.nan
    same(read(tmp_path, pd.DataFrame(columns).to_csv(index=False)), expected)


def test_a_declared_marker_is_missing(tmp_path):
    marked = TABLE.mask(TABLE > 60, -9999)
    same(read(tmp_path, marked.to_csv(), missing=(-9999,)), TABLE.mask(TABLE > 60))
    same(read(tmp_path, "Missing value: -9999\n" + marked.to_csv()), TABLE.mask(TABLE > 60))


def test_slow_tags_and_changes_stand_but_a_dropout_does_not(tmp_path):
    table = TABLE.assign(dropout=TABLE["FT-101"].mask(np.abs(np.arange(36) - 18) < 9))
    table["slow"] = table["FT-101"].where(np.arange(36) % 6 == 0)
    table["setpoint"] = table["FT-101"].where(np.isin(np.arange(36), [0, 2, 11, 12, 30]))
    expected = table.assign(slow=table.slow.ffill(), setpoint=table.setpoint.ffill())
    same(read(tmp_path, table.to_csv()), expected)
    same(read(tmp_path, long(table).dropna().to_csv(index=False)), expected)


def test_the_history_does_not_depend_on_blocks_windows_or_row_order(tmp_path, monkeypatch):
    table = TABLE.assign(slow=TABLE["FT-101"].where(np.arange(36) % 4 == 0))
    rows = long(table).dropna()
    pd.concat([rows, rows[:9]]).sample(frac=1, random_state=0).to_csv(
        tmp_path / "a.csv", index=False
    )
    monkeypatch.setattr(delimited, "BLOCK", 500)
    monkeypatch.setattr(pieces, "WINDOW_VALUES", 130)
    store = History(tmp_path / "lake")
    store.exports.ingest(tmp_path, dict.fromkeys([tmp_path / "a.csv"], Clock()))
    store.update(None)
    same(store.between(), table.ffill())


def test_a_tag_that_leaves_the_exports_is_missing_from_then_on(tmp_path):
    table = TABLE.assign(setpoint=np.where(np.arange(36) == 0, 5.0, np.nan))
    long(table[:18]).dropna().to_csv(tmp_path / "a.csv", index=False)
    TABLE[18:].to_csv(tmp_path / "b.csv")
    store = History(tmp_path / "lake")
    store.exports.ingest(tmp_path, dict.fromkeys(sorted(tmp_path.glob("*.csv")), Clock()))
    store.update(None)
    same(store.between(), TABLE.assign(setpoint=np.where(np.arange(36) < 18, 5.0, np.nan)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,a\n2026-01-01,1\n1956-01-02,2\n", "mistyped year"),
        ("t,a,b\n2026-01-01,1,2\n2026-01-02,1,2\nt,b,a\n2026-01-03,2,1\n", "other headings"),
        ("t,tag,value,quality\n2026-01-01,a,1,3\n2026-01-02,a,2,7\n", "set `good_quality`"),
        ("t,a\n2026-01-01 00:00 CST,1\n2026-01-01 01:00 CST,2\n", "set `timezone`"),
    ],
)
def test_what_is_in_doubt_is_asked(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


def test_a_column_of_states_does_not_make_an_export_long(tmp_path):
    table = TABLE[["FT-101"]].copy()
    table.insert(0, "mode", ["Auto", "Manual"] * 18)
    same(read(tmp_path, table.to_csv() * 3), table.assign(mode=np.nan))


def test_a_time_of_day_keeps_its_offset(tmp_path):
    times = TIMES.tz_convert("Europe/Berlin").strftime("%Y-%m-%d|%H:%M%z").rename("Date|Time")
    same(read(tmp_path, TABLE.set_axis(times).to_csv().replace("|", ",")))

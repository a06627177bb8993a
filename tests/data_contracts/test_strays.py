import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_contracts.readers.formats import delimited
from data_contracts.readers.historian.files import read_export, store_export
from data_contracts.readers.text.times import Clock
from pipelines.drafting.inspection import inspect

TIMES = pd.date_range("2025-10-25 20:00", periods=48, freq="10min", tz="UTC", unit="us")
NUMBERS = np.random.default_rng(0).normal(50, 9, (48, 2)).round(2)
TABLE = pd.DataFrame(NUMBERS, TIMES.rename("time"), ["a", "b"])
NAIVE = TABLE.tz_convert(None)
AHEAD = f"{pd.Timestamp.now().year + 2}-01-04 10:00"
FAR = "lies far from the file's other times"
STRAYS = {
    "1970-01-01 00:00": FAR,
    "2000-01-01 00:00": FAR,
    "2015-03-29 02:30": FAR,  # in the hour that spring skips
    "2024-10-25 21:00": FAR,
    "1899-12-30 00:00": "lies outside the years 1950 to 2100",
    AHEAD: "lies in the future",
}


def read(folder, text, **clock):
    (folder / "a.csv").write_text(text, encoding="utf-8")
    return read_export(folder / "a.csv", Clock(**clock))


def same(found, expected=TABLE):
    pd.testing.assert_frame_equal(found, expected, check_freq=False)


def with_row(time, place=0):
    row = pd.DataFrame(1.5, pd.DatetimeIndex([time], name="time").as_unit("us"), ["a", "b"])
    return pd.concat([NAIVE[:place], row, NAIVE[place:]])


@given(
    strays=st.lists(st.tuples(st.integers(0, 96), st.sampled_from([*STRAYS, None])), max_size=5),
    blanks=st.lists(st.tuples(st.integers(0, 96), st.sampled_from(["", " "])), max_size=3),
    form=st.sampled_from(["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y;%I:%M %p"]),
    long=st.booleans(),
    block=st.sampled_from([300, 2**20]),
)
def test_strays_anywhere_leave_the_clean_table(tmp_path_factory, strays, blanks, form, long, block):
    times = TIMES.tz_convert("Europe/Oslo").strftime(form)
    rows = [
        (f"{time};{cells}", None)
        for time, (a, b) in zip(times, NUMBERS, strict=True)
        for cells in ([f"a;{a}", f"b;{b}"] if long else [f"{a};{b}"])
    ]
    for place, time in strays:
        cell = pd.Timestamp(time or "2025-11-28").strftime(form)
        cell = cell if time else cell.replace("11", "13").replace("28", "45")
        why = f"{time} {STRAYS[time]}" if time else f'"{cell.replace(";", " ")}" is no valid time'
        rows.insert(place, (f"{cell};{'a' if long else 1.5};2.5", why))
    for place, blank in blanks:
        rows.insert(place, (blank, None))
    header = "date;" * (";" in form) + ("time;tag;value" if long else "time;a;b")
    text = "\n".join(["Plant export", "", header, *(row for row, _ in rows), ""])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        table, left_out = read(tmp_path_factory.mktemp("strays"), text, timezone="Europe/Oslo")
    same(table)
    assert left_out == [f"line {n}: {why}" for n, (_, why) in enumerate(rows, 4) if why]


@pytest.mark.parametrize("time", STRAYS)
def test_a_stray_is_in_nothing_that_is_stored(tmp_path, time):
    with_row(time).to_parquet(tmp_path / "a.parquet")
    export = store_export(tmp_path / "a.parquet", Clock(), tmp_path / "stored.parquet")
    assert export.left_out == [f"row 1: {time} {STRAYS[time]}"]
    assert [export.start, export.end] == list(TIMES.asi8[[0, -1]])
    assert (export.rows, export.step) == (48, 600 * 10**6)
    same(pd.read_parquet(tmp_path / "stored.parquet").set_index("time"))


def test_a_workbook_names_the_sheet_and_its_row(tmp_path):
    table = with_row("1970-01-01", 30)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        table[:20].to_excel(book, sheet_name="first")
        table[20:].to_excel(book, sheet_name="second", startrow=3, startcol=2)
    found, left_out = read_export(tmp_path / "a.xlsx", Clock())
    same(found)
    assert left_out == [f'row 15 of "second": 1970-01-01 00:00 {FAR}']


def test_a_paired_export_loses_only_the_pair_and_counts_a_line_once(tmp_path):
    rows = [f"{time},{a},{time},{b}\n" for time, a, b in NAIVE.itertuples()]
    rows[0] = rows[0].replace("2025", "2015", 1)
    rows[9:9] = [f"{AHEAD},1,{AHEAD},2\n"] * 21
    table, left_out = read(tmp_path, "a Time,a Value,b Time,b Value\n" + "".join(rows))
    same(table, TABLE.assign(a=TABLE.a[1:]))
    assert left_out[:2] == [f"line 2: 2015-10-25 20:00 {FAR}", f"line 11: {AHEAD} {STRAYS[AHEAD]}"]
    assert left_out[20:] == ["and 2 more rows"]


@pytest.mark.parametrize(
    ("times", "zero"),
    [(TIMES.asi8 // 10**6, "1970-01-01"), (TIMES.asi8 / 86_400e6 + 25_569, "1899-12-30")],
)
def test_a_first_time_of_zero_does_not_hide_a_column_of_numbers(tmp_path, times, zero):
    table, left_out = read(
        tmp_path, "time,a,b\n0,7,8\n" + TABLE.set_axis(times).to_csv(header=False)
    )
    same(table)
    assert left_out == [f"line 2: {zero} 00:00 {STRAYS[f'{zero} 00:00']}"]


@pytest.mark.parametrize(
    ("form", "strays"),
    [("%d/%m/%Y", ["02/13/2025"]), ("%d/%m/%y", ["01/02/70", "01/02/00"])],
)
def test_strays_have_no_say_in_the_order_of_dates(tmp_path, form, strays):
    clean = TABLE.set_axis(TABLE.index - pd.Timedelta(days=266))
    first = "".join(f"{date} 00:00,1,2\n" for date in strays)
    text = "time,a,b\n" + first + clean.to_csv(header=False, date_format=f"{form} %H:%M")
    table, left_out = read(tmp_path, text, day_first=True)
    same(table, clean)
    assert len(left_out) == len(strays)


@pytest.mark.parametrize("block", [40, 2**20])
def test_a_row_without_a_time_is_named_and_a_footer_is_not(tmp_path, monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK", block)
    rows = TABLE.assign(remark=["two\nlines"] + [""] * 47).to_csv().splitlines(keepends=True)
    rows[9:9] = [",1,2,\n", "Total,1,2,\n", "#REF!,1,2,\n"]
    table, left_out = read(tmp_path, "".join(rows) + "Rows,48,48,\n")
    same(table[["a", "b"]])
    assert left_out == ["line 10: its time is missing", 'line 12: "#REF!" is no valid time']


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("1970-01-01", periods=48, freq="h"),
        pd.date_range("2001-01-01", periods=20, freq="YS").delete([1, 18]),
        pd.date_range("2020-01-01", periods=60, freq="MS").delete(range(1, 13)),
        pd.date_range("2015-01-01", periods=20, freq="h").append(NAIVE.index),
        pd.date_range("2015-01-01", periods=9).append(pd.date_range("2020-01-01", periods=900)),
        pd.date_range(AHEAD, periods=48, freq="h"),
    ],
)
def test_old_slow_interrupted_and_wholly_future_histories_stay_whole(tmp_path, times):
    table, left_out = read(
        tmp_path, pd.DataFrame({"a": np.arange(len(times)) + 0.5}, times).to_csv()
    )
    assert (list(table.index.tz_convert(None)), left_out) == (list(times), [])


def test_the_future_is_left_out_whatever_its_share_unless_nothing_else_is_real(tmp_path):
    ahead = pd.DataFrame(NUMBERS, pd.date_range(AHEAD, periods=48, freq="h")).to_csv(header=False)
    table, left_out = read(tmp_path, NAIVE[:2].to_csv() + ahead)
    same(table, TABLE[:2])
    assert left_out[20:] == ["and 28 more rows"]
    table, left_out = read(tmp_path, "time,a,b\n1970-01-01 00:00:00,1,2\n" + ahead)
    assert (len(table), left_out) == (48, [f"line 2: 1970-01-01 00:00 {FAR}"])


def test_inspect_shows_what_is_left_out(tmp_path):
    with_row(AHEAD, 3).to_csv(tmp_path / "a.csv")
    assert (
        f"left out: line 5: {AHEAD} lies in the future"
        in inspect(tmp_path / "a.csv", Clock()).notes
    )


def test_a_line_that_is_in_doubt_is_given_as_a_data_row(tmp_path):
    remarks = [""] * 2 + ["a\nb\nc\nd\ne\nf"] + [""] * 46
    _, left_out = read(tmp_path, with_row(AHEAD, 9).assign(remark=remarks).to_csv())
    assert left_out == [f"data row 10: {AHEAD} lies in the future"]


def test_a_year_that_is_centuries_ahead_is_left_out(tmp_path):
    text = with_row("2626-10-25", 3).to_csv(date_format="%d.%m.%Y %H:%M")
    table, left_out = read(tmp_path, text)
    same(table)
    assert left_out == ["line 5: 2626-10-25 00:00 lies outside the years 1950 to 2100"]

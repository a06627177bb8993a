import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_contracts.errors import DataError
from data_contracts.readers.text import dates, times
from data_contracts.readers.text.times import Clock
from tests.data_contracts.histories import read_history

TIMES = pd.date_range(
    "2026-10-24 20:00", periods=48, freq="10min", tz="UTC", name="time", unit="us"
)
TABLE = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (48, 2)).round(2), TIMES, ["a", "b °C"])


def read(tmp_path, text, **clock):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    return read_history(tmp_path / "a.csv", Clock(**clock))


@given(
    marks=st.sampled_from([",.", ";,", "\t."]),
    form=st.sampled_from(
        [
            "%Y-%m-%d %H:%M:%S",
            "%Y-%m-%dT%H:%M%z",
            "%d.%m.%Y %H:%M",
            "%m/%d/%y %I:%M %p",
            "%d-%b-%y %H:%M:%S",
            "%d/%m/%Y|%H:%M",
        ]
    ),
    zone=st.sampled_from(["UTC", "Europe/Oslo", "America/Chicago"]),
    newest_first=st.booleans(),
)
def test_an_export_reads_the_same_in_any_locale_across_the_clock_change(
    tmp_path_factory, marks, form, zone, newest_first
):
    table = TABLE.set_axis(
        TIMES.tz_convert(zone).strftime(form).rename("date|time" if "|" in form else "time")
    )
    text = (
        table[:: -1 if newest_first else 1]
        .to_csv(sep=marks[0], decimal=marks[1])
        .replace("|", marks[0])
    )
    found = read(tmp_path_factory.mktemp("export"), "Plant export\n\n" + text, timezone=zone)
    pd.testing.assert_frame_equal(found, TABLE, check_freq=False)


@given(
    st.lists(
        st.from_regex(dates.STAMP, alphabet="0123456789 .:-+/TZPMä下午\n") | st.text(max_size=9),
        max_size=6,
    )
)
def test_timestamps_are_cut_where_the_pattern_would_cut_each(cells):
    text = pa.array(["unused", *cells, *(cell.replace("1", "7") for cell in cells)])[1:]
    found = [part for _, part in times._extracted(text, times._forms(text), dates.STAMP)]
    assert found == pc.extract_regex(text, dates.STAMP).flatten()


def test_a_quality_word_may_be_in_full_width_letters(tmp_path):
    good, bad = ("".join(chr(ord(c) + 0xFEE0) for c in word) for word in ("Good", "Bad"))
    rows = (f"2026-01-01 00:0{n},{n},{word}\n" for n, word in enumerate([good, bad, "Good"]))
    table = read(tmp_path, "time,a,a Quality\n" + "".join(rows))
    np.testing.assert_array_equal(table, [[0], [np.nan], [2]])


def test_bad_values_are_missing_and_never_zero(tmp_path):
    table = read(
        tmp_path,
        "t,a,b\n2026-01-01 00:00,Bad,1\n2026-01-01 00:10,I/O Timeout,inf\n2026-01-01 00:20,0,\n",
    )
    np.testing.assert_array_equal(table, [[np.nan, 1], [np.nan, np.nan], [0, np.nan]])


def test_day_and_month_are_never_guessed(tmp_path):
    text = "time,a\n01/02/2026 00:00,1\n01/02/2026 01:00,2\n"
    with pytest.raises(DataError, match="set `day_first`"):
        read(tmp_path, text)
    assert [read(tmp_path, text, day_first=first).index[0].month for first in (True, False)] == [
        2,
        1,
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,4\n", "no column holds dates"),
        (
            "t,a\n2026-01-01,1\n" + "2026-13-45,2\n" * 6,
            '6 rows have no valid time.*line 3: "2026-13',
        ),
        ("t,a\n2206-01-01,1\n2206-01-02,2\n", "line 2: 2206-01-01 00:00 lies outside the years"),
        ("t,a\n" + "2026-01-01,1\n2026-01-01,2\n2026-01-01,3\n", "times repeat"),
        ("t,a\n2026-01-01 00:00Z,1\n2026-01-01 01:00,2\n", "no UTC offset"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("petrobras/real_process_data.csv", (3169, 108)),
        ("formats/condat_two_headers.csv", (1440, 23)),
        ("sml2010/NEW-DATA-2.T15.txt", (1373, 22)),
    ],
)
def test_real_exports(real_data, name, shape):
    assert read_history(real_data / name, Clock()).shape == shape


def test_an_export_that_opens_with_hours_of_empty_rows(tmp_path):
    times = pd.date_range("2026-01-01", periods=600, freq="min")
    table = pd.DataFrame({"a": np.nan, "b": np.where(np.arange(600) < 500, np.nan, 2.5)}, times)
    np.testing.assert_array_equal(read(tmp_path, table.to_csv(sep=";")), table)

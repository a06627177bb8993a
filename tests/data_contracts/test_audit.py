"""Every cell is accounted for, and what is bad is settled over all of a monitor's exports."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_contracts.errors import DataError
from data_contracts.lake.history import History
from data_contracts.readers import read_signals
from data_contracts.readers.audit import Audit
from data_contracts.readers.historian.files import store_export
from data_contracts.readers.historian.markers import markers_in
from data_contracts.readers.layout import UNSTATED, Layout
from data_contracts.readers.text.times import Clock
from tests.data_contracts.histories import read_history

RNG = np.random.default_rng(0)
TIMES = pd.date_range("2026-03-01", periods=72, freq="h", tz="UTC", unit="us", name="time")
PLANT = pd.DataFrame(RNG.normal([70, 1480], [2, 5], (72, 2)).round(2), TIMES, ["Öl", "speed"])
FORMS = ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%y/%m/%d %H:%M", "%Y-%j-%H"]


def merged(folder, markers=True):
    store = History(folder / "lake")
    store.exports.ingest(folder, dict.fromkeys(sorted(folder.glob("*.csv")), Clock()))
    store.update(None, markers)
    return store.between()


def test_an_exports_audit_names_each_cause(tmp_path):
    rows = ["0,00,a,1.5,192", "1,01,a,Bad,192", "2,02,a,7,0", "3,03,a,,192", "4,99,a,2,192"]
    rows += ["5,00,b,3,192", "6,00,b,3,192", "7,01,b,4,192", "8,01,b,5,192", "9,02,b,3e38,192"]
    lines = (
        f"{n},2026-01-01 {hour}:00,{rest}\n" for n, hour, rest in (r.split(",", 2) for r in rows)
    )
    (tmp_path / "a.csv").write_text("Row,Time,Tag,Value,Quality\n" + "".join(lines))
    audit = store_export(tmp_path / "a.csv", Clock(), tmp_path / "a.parquet").audit
    assert audit["rows"] == {"in": 10, "used": 9, "left_out": {"without a time": 1}}
    assert audit["columns"] == {"in": 5, "used": 4, "left_out": {"a counter": 1}}
    assert (audit["cells"]["in"], audit["cells"]["used"]) == (10, 3)
    assert list(audit["cells"]["left_out"].values()) == [1] * 7


def test_a_recordings_audit(tmp_path):
    rows = "".join(f"{n / 1e3},{'x' if n == 9 else (-1) ** n},ok\n" for n in range(99))
    (tmp_path / "a.csv").write_text(f"time,acc,note\n{rows}Total,7,\n")
    assert read_signals(tmp_path / "a.csv").audit == {
        "rows": {"in": 100, "used": 99, "left_out": {"a footer": 1}},
        "columns": {"in": 3, "used": 1, "left_out": {"a clock or a counter": 1, "text": 1}},
        "cells": {"in": 100, "used": 98, "left_out": {"in a footer": 1, "empty, or no number": 1}},
    }


def test_counts_that_do_not_add_up_refuse_the_reading():
    audit = Audit()
    audit["cells"].update({"in": 10, "used": 7, "empty": 2})
    with pytest.raises(DataError, match="1 of its cells are unaccounted for"):
        audit.closed()


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_day_of_quality_zero_is_bad_whenever_it_comes(tmp_path, order):
    for day in order:
        rows = PLANT[24 * day : 24 * day + 24].reset_index().melt("time").assign(quality=192)
        rows.assign(**{"value": 0, "quality": 0} if day == 1 else {}).to_csv(
            tmp_path / f"{day}.csv"
        )
        found = merged(tmp_path)
        (tmp_path / f"{day}.csv").unlink()
    pd.testing.assert_frame_equal(found, PLANT.drop(TIMES[24:48]), check_freq=False)


@pytest.mark.parametrize("marker", [-9999, -273.15, -50, -1, 850, 6553.5, 8888, 1e10])
def test_a_marker_is_any_number_that_repeats_far_from_the_rest(tmp_path, marker):
    gone = np.arange(72) % 9 == 4
    PLANT.assign(Öl=PLANT.Öl.mask(gone, marker)).to_csv(tmp_path / "a.csv")
    for found in (read_history(tmp_path / "a.csv", Clock()), merged(tmp_path)):
        np.testing.assert_array_equal(found.Öl, PLANT.Öl.mask(gone))
    assert (merged(tmp_path, markers=False).Öl == marker).sum() == 8


def test_a_marker_that_one_export_shows_holds_in_one_that_has_nothing_else(tmp_path):
    plant = PLANT.assign(Öl=PLANT.Öl.mask(np.arange(72) >= 20, -1111))
    plant[:24].to_csv(tmp_path / "a.csv")
    plant[24:].to_csv(tmp_path / "b.csv")
    assert merged(tmp_path).Öl.count() == 20


@pytest.mark.parametrize(
    ("usual", "scatter", "level"),
    [(1480, 5, 0), (1480, 5, 0.3), (1480, 5, -5), (0.2, 0.1, 1480), (8, 1, 100), (70, 1, 150)],
    ids=["at rest", "nearly", "standing by", "started", "wide open", "overheated"],
)
def test_a_level_that_a_plant_can_have_is_no_marker(usual, scatter, level):
    assert not markers_in(np.append(RNG.normal(usual, scatter, 60), [level] * 20))


@given(st.integers(0, 4999), st.sampled_from([-9999, -1, 32767]), st.integers(0, 99))
def test_a_marker_in_only_two_of_many_rows_is_found(place, marker, seed):
    values = np.random.default_rng(seed).normal(50, 1, 5002)
    values[[place, place + 2]], values[place + 1] = marker, np.nan
    assert markers_in(values) == {marker}


@settings(max_examples=120)
@given(
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|.", "~,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    form=st.sampled_from(FORMS),
    preamble=st.lists(st.sampled_from(["Plant 7", "", "Period;2026-03-01", "# 12,5"]), max_size=3),
    tag=st.sampled_from([None, "Tag", "Source", "entity_id"]),
    value=st.sampled_from(["Value", "state", "Messung"]),
    hours=st.sampled_from([9, 30, 72]),
    shuffle=st.randoms(use_true_random=False),
)
def test_any_layout_gives_the_data_or_a_refusal_and_a_stated_one_gives_the_data(
    tmp_path_factory, marks, encoding, form, preamble, tag, value, hours, shuffle
):
    plant, path = PLANT[:hours], tmp_path_factory.mktemp("layout") / "a.csv"
    rows = plant.reset_index()
    if tag:
        rows = rows.melt("time", var_name=tag, value_name=value)
        rows = rows.sort_values(shuffle.choice([tag, "time"]), kind="stable")
    rows = rows[shuffle.sample(list(rows), rows.shape[1])][:: shuffle.choice([1, -1])]
    text = rows.to_csv(sep=marks[0], decimal=marks[1], date_format=form, index=False)
    path.write_bytes("\n".join([*preamble, text]).encode(encoding))
    stated = Layout(encoding, *marks, len(preamble), ("time",), (), time_format=form)
    stated = replace(stated, tag_column=(tag,), value_column=(value,)) if tag else stated
    for layout in (UNSTATED, stated):
        try:
            found = read_history(path, Clock(layout=layout))
        except DataError:
            if layout is stated:
                raise
        else:
            pd.testing.assert_frame_equal(found, plant, check_freq=False, check_like=True)

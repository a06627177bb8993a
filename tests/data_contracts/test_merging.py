from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_contracts.lake import planning
from data_contracts.lake.forgetting import Selection
from data_contracts.lake.history import History
from data_contracts.readers.text.times import Clock
from tests.data_contracts.histories import read_history

TIMES = pd.date_range(
    "2026-10-24 20:00", periods=48, freq="10min", tz="UTC", name="time", unit="us"
)
TABLE = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (48, 2)).round(2), TIMES, ["a", "b °C"])


def ingested(folder, exports, interval=None):
    for number, export in enumerate(exports):
        export.to_csv(folder / f"{number}.csv")
    return take(folder, interval)


def take(folder, interval=None):
    history = History(folder / "lake")
    found = history.exports.ingest(folder, dict.fromkeys(sorted(folder.glob("*.csv")), Clock()))
    history.update(interval)
    return history.between(), found.catalogue, found.read


def test_overlapping_exports_merge_and_the_later_wins(tmp_path):
    earlier, later = TABLE[:30].copy(), TABLE[20:].copy()
    earlier.iloc[25, 0], later.iloc[2, 1] = -1, np.nan
    (tmp_path / "broken.csv").write_text("nothing here")
    history, catalogue, _ = ingested(tmp_path, [later, earlier])
    pd.testing.assert_frame_equal(history, TABLE, check_freq=False)
    assert list(catalogue.dropna(subset="reason").file) == ["broken.csv"]
    assert ingested(tmp_path, [later, earlier])[2] == 0


def test_jitter_is_snapped_and_a_gap_takes_no_rows(tmp_path):
    jitter = pd.to_timedelta(1 * (np.arange(48) % 5 == 4), unit="s")
    shifted = TABLE.set_axis(
        TIMES + pd.Timedelta("5min") + pd.to_timedelta((np.arange(48) > 40) * -9000, unit="D")
    )
    history = ingested(tmp_path, [shifted.set_axis((shifted.index - jitter).rename("time"))])[0]
    assert list(history.index) == sorted(shifted.index)


def test_a_longer_interval_averages(tmp_path):
    history = ingested(tmp_path, [TABLE], "1h")[0]
    pd.testing.assert_frame_equal(history, TABLE.resample("1h").mean(), check_freq=False)


def logged(rows, seed, start="2026-03-01"):
    times = pd.date_range(start, periods=rows, freq="10min", tz="UTC", name="time", unit="us")
    values = np.random.default_rng(seed).normal(50, 9, (rows, 3)).round(2)
    return pd.DataFrame(values, times, list("abc"))


@pytest.fixture
def short_periods(monkeypatch):
    monkeypatch.setattr(planning, "PERIOD_ROWS", (50, 50))


def arrivals(rows, cuts, rng):
    """The first, which settles the tags' habits, and then the others in any order."""
    edges = [0, 250, *sorted(cuts), rows]
    first, *others = (slice(a, b) for a, b in pairwise(edges) if a < b)
    return [first, *(others[n] for n in rng.permutation(len(others)))]


@settings(max_examples=15)
@given(
    seed=st.integers(0, 999),
    cuts=st.sets(st.integers(251, 599), max_size=6),
    overwritten=st.booleans(),
    interval=st.sampled_from([None, "30min"]),
)
def test_any_arrivals_give_the_same_history(tmp_path_factory, seed, cuts, overwritten, interval):
    """With gaps, a dropout, overlaps, late files, and wrong values that are then corrected."""
    rng, folder, whole = np.random.default_rng(seed), *map(tmp_path_factory.mktemp, "ab")
    table = logged(600, seed)
    table.iloc[(dropout := rng.integers(260, 560)) : dropout + 30 : 2, 1] = np.nan
    table = table.drop(table.index[400:420])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planning, "PERIOD_ROWS", (50, 50))
        for number, rows in enumerate(arrivals(len(table), cuts, rng)):
            file = folder / f"{0 if overwritten else number}.csv"
            part = table[max(0, rows.start - rng.integers(9)) : rows.stop]
            for version in (part + 1, part)[rng.integers(2) :] if len(part) else ():
                version.to_csv(file)
                history = take(folder, interval)[0]
            file.unlink(missing_ok=True)
        pd.testing.assert_frame_equal(history, ingested(whole, [table], interval)[0])
        pd.testing.assert_frame_equal(*(History(f / "lake").periods for f in (folder, whole)))
    pd.testing.assert_frame_equal(
        pd.read_parquet(folder / "lake/history.parquet").set_index("time"), history
    )


@settings(max_examples=12)
@given(
    seed=st.integers(0, 999), cuts=st.sets(st.integers(26, 59).map(lambda n: 10 * n), max_size=4)
)
def test_a_value_logged_on_change_stands_across_periods_and_files(tmp_path_factory, seed, cuts):
    rng, (folder, whole) = np.random.default_rng(seed), map(tmp_path_factory.mktemp, "ab")
    table = logged(600, seed)
    table["b"] = table.b.where(rng.random(600) < 0.2)
    table["c"] = table.c.where(np.isin(np.arange(600), [0, 7, 9, 40, 41]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planning, "PERIOD_ROWS", (50, 50))
        for number, rows in enumerate(arrivals(600, cuts, rng)):
            table[rows].to_csv(folder / f"{number}.csv")
            history = take(folder, "10min")[0]
    table.to_csv(whole / "all.csv")
    pd.testing.assert_frame_equal(history, read_history(whole / "all.csv", Clock(interval="10min")))
    pd.testing.assert_frame_equal(history, table.ffill(), check_freq=False)


def test_a_new_hour_writes_only_its_own_period(tmp_path, short_periods):
    def written():
        return {p.name: p.stat().st_mtime_ns for p in tmp_path.glob("lake/history.parquet/*")}

    table = logged(526, 0, "2026-03-01 05:00")
    ingested(tmp_path, [table[:520]])
    before = written()
    table[520:].to_csv(tmp_path / "new.csv")
    assert len(take(tmp_path)[0]) == 526
    assert sum(before.get(name) != time for name, time in written().items()) <= 2 < len(before)


@pytest.mark.parametrize("window", [300, 10**6])
def test_a_rolling_or_growing_export_is_stored_once(tmp_path, window):
    table = logged(900, 0)
    for stop in range(300, 901, 100):
        table[max(0, stop - window) : stop].to_csv(tmp_path / "export.csv")
        history, catalogue, _ = take(tmp_path)
    pd.testing.assert_frame_equal(history, table, check_freq=False)
    assert catalogue.rows.sum() == 900
    assert len(list(tmp_path.glob("lake/exports/*"))) == len(catalogue)


def test_a_new_tag_is_a_column_of_every_partition(tmp_path, short_periods):
    table = logged(300, 0)
    ingested(tmp_path, [table[:200][["a", "b"]]])
    digests = list(History(tmp_path / "lake").periods.digest[:3])
    table[200:].to_csv(tmp_path / "new.csv")
    take(tmp_path)
    assert pd.read_parquet(tmp_path / "lake/history.parquet").c.count() == 100
    assert list(History(tmp_path / "lake").periods.digest[:3]) == digests


def test_a_forgotten_period_does_not_return_with_its_file(tmp_path):
    table = logged(400, 0)
    ingested(tmp_path, [table[:300]])
    History(tmp_path / "lake").exports.forget(
        Selection(start=table.index[100], end=table.index[199])
    )
    for export in (table[:300], table):
        export.to_csv(tmp_path / "0.csv")
        assert list(take(tmp_path)[0].index) == list(export.index.delete(range(100, 200)))
    table[100:200].to_csv(tmp_path / "corrected.csv")
    assert len(take(tmp_path)[0]) == 400


def test_a_long_history_is_sampled_in_blocks_up_to_its_last_row(tmp_path):
    table = logged(20_000, 0, "2025-01-01")
    ingested(tmp_path, [table])
    sample = History(tmp_path / "lake").between(last=table.index[-9], most_values=3 * 3600)
    pd.testing.assert_frame_equal(sample, table.loc[sample.index], check_freq=False)
    assert (len(sample), *sample.index[[0, -1]]) == (3600, *table.index[[0, -9]])
    assert (sample.index.diff() > pd.Timedelta("10min")).sum() == 9

import numpy as np
import pandas as pd

from data_contracts.lake.history import HistoryStore
from data_contracts.readers.text.times import Clock

TIMES = pd.date_range(
    "2026-10-24 20:00", periods=48, freq="10min", tz="UTC", name="time", unit="us"
)
TABLE = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (48, 2)).round(2), TIMES, ["a", "b °C"])


def ingested(folder, exports, interval=None):
    for number, export in enumerate(exports):
        export.to_csv(folder / f"{number}.csv")
    store = HistoryStore(folder / "lake")
    catalogue, read = store.ingest(folder, sorted(folder.glob("*.csv")), Clock(interval=interval))
    return store.history(), catalogue, read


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
        TIMES + pd.Timedelta("5min") + pd.to_timedelta((np.arange(48) > 40) * 9000, unit="D")
    )
    history = ingested(tmp_path, [shifted.set_axis((shifted.index - jitter).rename("time"))])[0]
    assert list(history.index) == list(shifted.index)


def test_a_longer_interval_averages(tmp_path):
    history = ingested(tmp_path, [TABLE], "1h")[0]
    pd.testing.assert_frame_equal(history, TABLE.resample("1h").mean(), check_freq=False)

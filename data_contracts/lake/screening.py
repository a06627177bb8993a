"""What can be said of a recording only beside the others: its time, and whether it is of use."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import pandas as pd

from data_contracts.errors import DataError, listing
from data_contracts.readers.text.times import to_utc

CHECKS = {
    "readable": "The file is there, whole, in a known format, and has the channel asked for.",
    "rate_known": "The manifest, the file or the monitor gives a sampling rate.",
    "long_enough": "The recording holds at least one window.",
    "finite": "No sample is missing or infinite.",
    "not_dead": "The channel moves, unless the machine is at rest.",
    "not_clipped": "At most 1% of the samples sit at the limit of the range.",
    "same_channels": "The recording has as many channels as the others.",
    "one_label": "The same signal is not listed under two labels.",
    "distinct": "A labelled signal is used once, so that it cannot lie on both sides of a split.",
}
CLOCK_ERROR = pd.Timedelta(days=1)  # more than any time zone is ahead
FIRST_RECORDING = pd.Timestamp("1980", tz="UTC")  # an earlier time is a clock that was never set

TooShort = Callable[[pd.DataFrame], Sequence[str | None]]
"""Given the sound recordings, why each is too short for the model, if it is."""


def in_use(catalogue: pd.DataFrame) -> pd.DataFrame:
    return catalogue[catalogue.failed_check.isna() & ~catalogue.replaced]


def labelled(catalogue: pd.DataFrame) -> pd.DataFrame:
    """The recordings to learn from. One of a machine at rest shows no condition."""
    return in_use(catalogue[catalogue.label.notna() & catalogue.kept & (catalogue.rpm != 0)])


def foreign(catalogue: pd.DataFrame) -> pd.Series:
    """Whether each is of a named machine that has no label, and so need not suit a classifier."""
    return catalogue.machine.notna() & ~catalogue.machine.isin(labelled(catalogue).machine)


def screen(catalogue: pd.DataFrame, too_short: TooShort, timezone: str) -> None:
    """Fills in `time` and `replaced`, and sets recordings aside, in place."""
    _date(catalogue, timezone)
    catalogue["replaced"] = _replaced(catalogue)
    catalogue.loc[catalogue.signal.notna(), ["failed_check", "reason"]] = None

    def set_aside(rows: pd.Index, check: str, reason: str) -> None:
        catalogue.loc[rows, ["failed_check", "reason"]] = [check, reason]

    known = labelled(catalogue)
    for _, same in known[known.signal.duplicated(keep=False)].groupby("signal"):
        if same.label.nunique() > 1:
            listed = listing(same.file + " as " + same.label)
            set_aside(same.index, "one_label", f"the same signal has two labels: {listed}")
        else:
            set_aside(same.index[1:], "distinct", f"it repeats {same.file.iloc[0]}")

    if len(known := labelled(catalogue)):
        usual, sound = known.channels.mode()[0], in_use(catalogue)
        reason = f"the other recordings have {usual} channel(s), and this one does not"
        set_aside(sound.index[(sound.channels != usual) & ~foreign(sound)], "same_channels", reason)

    sound = in_use(catalogue)
    reasons = pd.Series(too_short(sound), sound.index, dtype="str").dropna()
    for reason, short in reasons.groupby(reasons):
        set_aside(short.index, "long_enough", str(reason))


def _date(catalogue: pd.DataFrame, timezone: str) -> None:
    """A date such as 01/02/2026 needs another row to settle its order. Once dated, it stays so.

    A time in the future is none, as it would pass for its machine's latest for years.
    """
    written = catalogue.recorded_at.dropna()
    due = written.index[catalogue.time[written.index].isna()]
    for beside in (due, written.index) if len(due) else ():
        with suppress(DataError):
            times = to_utc(written[beside], timezone)[due].dt.as_unit("us")
            possible = times.between(FIRST_RECORDING, catalogue.arrived_at[due] + CLOCK_ERROR)
            catalogue.loc[due, "time"] = times.where(possible)
            return


def _replaced(catalogue: pd.DataFrame) -> pd.Series:
    """New content corrects the old if it has the same file name and time, or no time and a label.

    Otherwise it is a logger's next recording, and both count.
    """
    rows = catalogue[catalogue.signal.notna() & catalogue.file.duplicated(keep=False)]
    rows = rows[rows.recorded_at.notna() | rows.label.notna()].sort_values("arrived_at")
    latest = rows.groupby(["file", "recorded_at"], dropna=False).content_hash.transform("last")
    return pd.Series(catalogue.index.isin(rows.index[rows.content_hash != latest]), catalogue.index)

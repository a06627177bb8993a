"""Turns a historian's timestamps into UTC, and asks rather than guesses."""

from dataclasses import dataclass

import pandas as pd

from data_contracts.errors import DataError

YEAR_LAST = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})\b"
ZONED = r"\d:\d\d(?::\d\d(?:\.\d+)?)?\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
YEARS = (1950, 2100)


@dataclass(frozen=True)
class Clock:
    """How to read times that do not say: their zone, and whether 01/02 is in February."""

    timezone: str = "UTC"
    day_first: bool | None = None


def to_utc(cells: pd.Series, clock: Clock) -> pd.Series:
    """Timestamps, or text; NaT where a cell is no time."""
    times = cells if pd.api.types.is_datetime64_any_dtype(cells) else _parse(cells, clock)
    if times.dt.tz is None:
        times = _localise(times, clock.timezone)
    odd = times[times.notna() & ~times.dt.year.between(*YEARS)]
    if len(odd):
        raise DataError(f"the time {odd.iloc[0]} lies outside the years {YEARS[0]} to {YEARS[1]}")
    return times.dt.tz_convert("UTC").dt.as_unit("us")


def _parse(cells: pd.Series, clock: Clock) -> pd.Series:
    text = _year_first(cells.astype("str").str.strip(), clock.day_first)
    zoned = text.str.contains(ZONED)
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    # Such as "2020-01-31 1:05 PM" and "31-Jan-20 13:05". A bare time would get today's date.
    other = times.isna() & text.str.contains(
        r"^\d{4}[-/.]\d|\d[- ][A-Za-z]{3,9},?[- ]\d|^[A-Za-z]{3,9} \d"
    )
    if other.any():
        times = times.dt.as_unit("us")
        times[other] = pd.to_datetime(
            text[other], format="mixed", errors="coerce", utc=True
        ).dt.as_unit("us")
    if not zoned.any():
        return times.dt.tz_localize(None)
    if (bare := times.notna() & ~zoned).any():
        raise DataError(f'"{text[bare].iloc[0]}" has no UTC offset, while other times have one')
    return times


def _year_first(text: pd.Series, day_first: bool | None) -> pd.Series:
    dated = text[text.str.match(YEAR_LAST)]
    if dated.empty:
        return text
    parts = dated.str.extract(YEAR_LAST)
    as_day, as_month = ((parts[column].astype(int) > 12).any() for column in (0, 2))
    if as_day and as_month:
        raise DataError("its dates have the day first in some rows and the month first in others")
    if as_day or as_month:
        day_first = bool(as_day)
    elif day_first is None and (parts[1] == ".").all():
        day_first = True  # no locale writes month.day.year
    elif day_first is None:
        raise DataError(
            f'"{dated.iloc[0]}" can have the day or the month first; '
            "set `day_first` to true or false"
        )
    day, month = (parts[0], parts[2]) if day_first else (parts[2], parts[0])
    year = parts[3].where(parts[3].str.len() == 4, "20" + parts[3])
    date = year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2)
    return (date + dated.str.replace(YEAR_LAST, "", regex=True)).reindex(text.index).fillna(text)


def _localise(times: pd.Series, timezone: str) -> pd.Series:
    """The hour that autumn repeats is told apart by the order of the rows."""
    rising = times if times.dropna().diff().median() >= pd.Timedelta(0) else times[::-1]
    # Summer time until the clock first steps back on that day; winter time after.
    known = rising.dropna()
    stepped_back = (
        (known.diff() < pd.Timedelta(0)).groupby(known.dt.date).cummax()
        if timezone != "UTC"
        else known.isna()
    )
    local = known.dt.tz_localize(timezone, ambiguous=(~stepped_back).to_numpy(), nonexistent="NaT")
    if local.isna().any():
        raise DataError(
            f"{known[local.isna()].iloc[0]} does not exist in {timezone}, as the clocks went "
            'forward; if the times ignore summer time, set a fixed `timezone` such as "Etc/GMT-1"'
        )
    return local.reindex(times.index)

"""Dates and times of day as text, in any locale. Day and month are never guessed."""

import datetime as dt
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from babel import Locale

from data_contracts import limits
from data_contracts.errors import DataError, SettingNeededError

Order = Literal["dmy", "mdy", "ymd"]

TIME_OF_DAY = (
    r"(?P<half>上午|下午|오전|오후)? ?(?P<hour>\d{1,2})[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,:](?P<fraction>\d{1,9}))?)? ?(?P<noon>[AaPp]\.? ?[Mm]\.?)?"
)
ZONE = r"(?:UTC|GMT)? ?[+-]\d\d?(?::?\d\d)?|[A-Za-z]{1,5}"
STAMP = rf"^(?P<date>.*?)(?:(?:[ _,-]+|T){TIME_OF_DAY} ?(?P<zone>{ZONE})?(?P<year> \d{{4}})?)?$"
COMPACT = r"^(\d{8})[T _-]?(\d\d)(\d\d)(\d\d)?(\D|$)"
LANGUAGES = "en de fr es it pt nl pl tr sv da nb fi cs hu ro ru uk el id"  # the first to fit wins
WORD = r"[^\W\d_]"
HOURS_AHEAD = {
    **dict.fromkeys(("Z", "UTC", "GMT", "WET"), 0),
    **dict.fromkeys(("CET", "MEZ", "WEST"), 1),
    **dict.fromkeys(("CEST", "MESZ", "EET"), 2),
    "EEST": 3,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
}


def _folded(text: str) -> str:
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return unicodedata.normalize("NFC", bare).casefold()


@lru_cache(maxsize=4096)
def _number_of(word: str, what: Literal["months", "days"]) -> int | None:
    """The month or the day of the week whose name begins so. Windows alone writes `Mrz`."""
    for language in LANGUAGES.split():
        forms = (own for use in getattr(Locale(language), what).values() for own in use.values())
        names = ((n, _folded(name)) for own in forms for n, name in own.items())
        found = {n for n, name in names if name.startswith(word.replace("mrz", "mar"))}
        if len(found) == 1:
            return int(found.pop())
    return None


@lru_cache(maxsize=4096)
def _fields(date: str) -> tuple[int, int, int, str] | None:
    """Three numbers and their order. That is "" if only the year's place is known, "?" if not."""
    plain = _folded(date)
    plain = re.sub(r"[年月日년월일]| de |(?<=\d)(st|nd|rd|th)\b", " ", plain).strip(" .,")
    if match := re.fullmatch(r"(\d{4})[-/. ]+(\d\d?)[-/. ]+(\d\d?)|(\d{4})(\d\d)(\d\d)", plain):
        year, month, day = (int(field) for field in match.groups() if field)
        return year, month, day, "ymd"
    if match := re.fullmatch(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)", plain):
        return int(match[1]), int(match[2]), int(match[3]), "" if len(match[3]) == 4 else "?"
    for form in (
        rf"(?P<d>\d\d?)[-/. ]*(?P<m>{WORD}{{3,12}})[-/., ]*(?P<y>\d{{4}}|\d\d)",
        rf"(?P<m>{WORD}{{3,12}})[-/. ]+(?P<d>\d\d?)[-/, ]+(?P<y>\d{{4}}|\d\d)",
        rf"(?P<y>\d{{4}})[-/. ]+(?P<m>{WORD}{{3,12}})[-/. ]+(?P<d>\d\d?)",
    ):
        match = re.fullmatch(form, plain)
        if match and (named := _number_of(match["m"], "months")):
            return int(match["y"]), named, int(match["d"]), "ymd"
    match = re.fullmatch(rf"({WORD}{{2,12}})\.?,? (.*\d.*)", plain)
    rest = _fields(match[2]) if match else None
    return rest if match and rest and _number_of(match[1], "days") is not None else None


def date_in(cell: str) -> str | None:
    """The part of a timestamp that is its date, if it is one."""
    if not 6 <= len(cell) <= 60:
        return None
    match = re.match(STAMP, re.sub(COMPACT, r"\1 \2:\3\5", " ".join(cell.split())))
    date = match["date"] + (match["year"] or "") if match else ""
    return date if _fields(date) else None


def is_time_of_day(cell: str) -> bool:
    parted = ":" in cell or cell.count(".") == 2
    return parted and bool(re.fullmatch(rf"{TIME_OF_DAY} ?({ZONE})?", " ".join(cell.split())))


def without_strays(rows: Counter[str]) -> set[str]:
    """The dates that may show the order: not the impossible, nor a few with no day beside them."""
    possible, beside, total = set[str](), set[str](), rows.total()
    for order in get_args(Order):
        days = {date: day.toordinal() for date in rows if (day := to_date(date, order))}
        taken = set(days.values())
        possible.update(days)
        beside.update(date for date, day in days.items() if day - 1 in taken or day + 1 in taken)
    lone = {d for d in possible - beside if limits.is_few(rows[d], total, 0.05)}
    count = sum(rows[date] for date in lone)
    return possible - lone if limits.is_few(count, total) and 3 * count <= total else possible


def _span(dates: Iterable[str], order: Order) -> float:
    """How many days the dates cover in this order, if all are then valid and none is far ahead."""
    days = [day.toordinal() if (day := to_date(date, order)) else math.inf for date in dates]
    return max(days) - min(days) + 1 if max(days) < dt.date.today().toordinal() + 366 else math.inf


def _year_first(dates: Collection[str]) -> float | None:
    span = _span(dates, "ymd")
    return None if span == math.inf or (len(dates) == 1 and "." in min(dates)) else span


def order_in(form: str | None) -> Order | None:
    """Of a stated format that has only a date, and so leaves the time of day to be found."""
    letters = "".join(re.findall("%-?(.)", form or ""))
    return next((o for o in get_args(Order) if o == letters.replace("Y", "y")), None)


def shown_order(dates: Iterable[str]) -> Order | None:
    """The order of the dates' fields, if they show it or it makes no difference."""
    open_dates = {d: f for d in dates if (f := _fields(d)) and f[3] != "ymd"}
    fields = list(open_dates.values())
    if not fields:
        return "ymd"
    if all(each[3] == "?" for each in fields) and (year_first := _year_first(open_dates)):
        # As recorders write 26/01/31. The days of a log follow one another.
        others = min(_span(open_dates, "dmy"), _span(open_dates, "mdy"))
        if year_first < others or len(fields) == 1:
            return "ymd" if year_first < others else None
    as_day, as_month = (max(each[:3][place] for each in fields) > 12 for place in range(2))
    if as_day and as_month:
        raise DataError("its dates have the day first in some rows and the month first in others")
    return "dmy" if as_day else "mdy" if as_month else None


def asked_order(dates: Iterable[str], day_first: bool | None) -> Order:
    """For dates that leave it open."""
    if day_first is not None:
        return "dmy" if day_first else "mdy"
    for date in sorted(dates):
        fields = _fields(date)
        dotted = "." in date  # no locale writes month.day.year
        if fields and fields[3] == "?" and _year_first([date]):
            raise SettingNeededError(
                f'"{date}" can have the day, the month or the year first; set `day_first` to true '
                'or false, or `time_format` to "%y/%m/%d"',
                "day_first",
            )
        if fields and fields[3] != "ymd" and fields[0] != fields[1] and not dotted:
            raise SettingNeededError(
                f'"{date}" can have the day or the month first; set `day_first` to true or false',
                "day_first",
            )
    return "dmy"


def to_date(date: str, order: Order) -> dt.date | None:
    if not (fields := _fields(date)):
        return None
    named = dict(zip("ymd" if fields[3] == "ymd" else order, fields[:3], strict=True))
    year = named["y"]
    if year < 100:
        year += 2000 if year < 70 else 1900
    try:
        return dt.date(year, named["m"], named["d"])
    except ValueError:
        return None


def minutes_ahead(zone: str, timezone: str = "UTC") -> int | None:
    """Of UTC. A name means what it does in `timezone`. None for one that several zones share."""
    if match := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone):
        return int(match[1] + "1") * (60 * int(match[2]) + int(match[3] or 0))
    for month in (1, 7):
        local = dt.datetime(dt.date.today().year, month, 1, tzinfo=ZoneInfo(timezone))
        if local.tzname() == zone.upper():
            return minutes_ahead(f"{local:%z}")
    hours = HOURS_AHEAD.get(zone.upper())
    return None if hours is None else 60 * hours

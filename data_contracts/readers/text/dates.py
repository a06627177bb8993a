"""Dates and times of day as text, in any locale. Day and month are never guessed."""

import datetime as dt
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, get_args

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
_MONTHS = (
    "jan ene gen sty oca",
    "feb fev lut sub",
    "mar mrz maa mrt",
    "apr avr abr kwi nis",
    "may mai mag mei maj",
    "jun juin giu cze haz",
    "jul juil lug lip tem",
    "aug aou ago sie agu",
    "sep set wrz eyl",
    "oct okt ott out paz eki",
    "nov lis kas",
    "dec dez dic des gru ara",
)
MONTHS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
WEEKDAY = re.compile(
    r"^((mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son)[a-z]*|mo|di|mi|do|fr|sa|so)\.?,? "
)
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


@lru_cache(maxsize=4096)
def _fields(date: str) -> tuple[int, int, int, str] | None:
    """Three numbers and their order. That is "" if only the year's place is known, "?" if not."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", date) if not unicodedata.combining(c))
    plain = WEEKDAY.sub("", unicodedata.normalize("NFC", plain).casefold())
    plain = re.sub(r"[年月日년월일]| de |(?<=\d)(st|nd|rd|th)\b", " ", plain).strip(" .,")
    if match := re.fullmatch(r"(\d{4})[-/. ]+(\d\d?)[-/. ]+(\d\d?)|(\d{4})(\d\d)(\d\d)", plain):
        year, month, day = (int(field) for field in match.groups() if field)
        return year, month, day, "ymd"
    if match := re.fullmatch(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)", plain):
        return int(match[1]), int(match[2]), int(match[3]), "" if len(match[3]) == 4 else "?"
    for form in (
        r"(?P<d>\d\d?)[-/. ]*(?P<m>[a-z]{3,10})[-/., ]*(?P<y>\d{4}|\d\d)",
        r"(?P<m>[a-z]{3,10})[-/. ]+(?P<d>\d\d?)[-/, ]+(?P<y>\d{4}|\d\d)",
        r"(?P<y>\d{4})[-/. ](?P<m>[a-z]{3,10})[-/. ]+(?P<d>\d\d?)",
    ):
        match = re.fullmatch(form, plain)
        if match and (named := MONTHS.get(match["m"][:4]) or MONTHS.get(match["m"][:3])):
            return int(match["y"]), named, int(match["d"]), "ymd"
    return None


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


def shown_order(dates: Iterable[str]) -> Order | None:
    """The order of the dates' fields, if they show it or it makes no difference."""
    open_dates = {d: f for d in dates if (f := _fields(d)) and f[3] != "ymd"}
    fields = list(open_dates.values())
    if not fields:
        return "ymd"
    firsts, seconds, lasts = ({each[:3][place] for each in fields} for place in range(3))
    # As recorders write 26/01/31: the year cannot be what changes most.
    if all(each[3] == "?" for each in fields) and len(lasts) > max(len(firsts), len(seconds)):
        return "ymd"
    as_day, as_month = max(firsts) > 12, max(seconds) > 12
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


def minutes_ahead(zone: str) -> int | None:
    """Of UTC. None for a name, such as CST, that several zones share."""
    if match := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone):
        return int(match[1] + "1") * (60 * int(match[2]) + int(match[3] or 0))
    hours = HOURS_AHEAD.get(zone.upper())
    return None if hours is None else 60 * hours

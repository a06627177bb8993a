"""What a person reads: one alarm per event, with its kind, cause, onset and size."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import pandas as pd

STATUSES = ("ok", "missing", "suspect", "faulty", "process", "unmonitored", "shifted", "stopped")
OK, MISSING, SUSPECT, FAULTY, PROCESS, UNMONITORED, SHIFTED, STOPPED = range(len(STATUSES))


@dataclass(frozen=True)
class Part:
    """One tag of an alarm, with its `share` of the departure. Sizes are in the tag's units.

    `end` is the last row that showed it, in ISO 8601. `shift` is the level at which it is watched
    again, if its departure has lasted.
    """

    tag: str
    share: float
    size: float | None
    end: str
    ongoing: bool
    shift: float | None = None


@dataclass(frozen=True)
class Alarm:
    """`tag` is None where there are several. `parts` has them all, the most involved first.

    `size` is in the tag's units; `also` cannot be ruled out. `evidence` is why it has its `cause`.
    """

    tag: str | None
    kind: str
    start: pd.Timestamp
    end: pd.Timestamp
    size: float | None
    also: list[str]
    ongoing: bool
    cause: str = "either"
    evidence: str = ""
    parts: list[Part] = field(default_factory=list)

    @property
    def tags(self) -> list[str]:
        return [part.tag for part in self.parts]

    def ended(self) -> Self:
        parts = [replace(part, ongoing=False, shift=None) for part in self.parts]
        return replace(self, ongoing=False, parts=parts)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        times = {k: pd.Timestamp(record[k]).tz_convert("UTC") for k in ("start", "end")}
        own = {name: record[name] for name in cls.__dataclass_fields__}
        own["parts"] = [Part(**part) for part in record["parts"]]
        return cls(**own | times)


def continued(before: Alarm, now: Alarm, shown: set[str], seen: bool) -> Alarm:
    """An earlier model's alarm, as this one has it `now`. The tags in `shown` have shown it since.

    It keeps its start for good, and its kind and sizes until this model has `seen` a day of it.
    """
    earlier = {part.tag: part for part in before.parts}
    parts = {} if seen else dict(earlier)
    for part in now.parts:
        old = earlier.get(part.tag, part)
        end = part.end if part.tag in shown else old.end
        parts[part.tag] = replace(part if seen else old, end=end, ongoing=part.ongoing)
    parts |= {tag: part for tag, part in earlier.items() if tag not in parts}
    alarm = now if seen else replace(before, also=now.also, ongoing=now.ongoing)
    last = now.end if shown else before.end
    return replace(alarm, start=before.start, end=last, parts=list(parts.values()))


def as_json(alarm: Alarm) -> dict[str, Any]:
    """Of any object with an alarm's attributes, whose missing values may be pandas's.

    That may be an alarm from a released version's own code, which gives no cause and no parts.
    """
    tag = None if pd.isna(alarm.tag) else str(alarm.tag)
    size = None if alarm.size is None or pd.isna(alarm.size) else float(alarm.size)
    alone = [Part(tag, 1.0, size, alarm.end.isoformat(), bool(alarm.ongoing))] if tag else []
    parts = getattr(alarm, "parts", alone)
    return {
        "tag": tag,
        "kind": str(alarm.kind),
        "start": alarm.start.isoformat(),
        "end": alarm.end.isoformat(),
        "size": size,
        "also": [str(tag) for tag in alarm.also],
        "ongoing": bool(alarm.ongoing),
        "cause": getattr(alarm, "cause", "either"),
        "evidence": getattr(alarm, "evidence", ""),
        "parts": [dict(part) if isinstance(part, dict) else asdict(part) for part in parts],
    }

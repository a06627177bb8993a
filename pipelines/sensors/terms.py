"""Which version judges which part of the history. A new champion's term begins after the last row
that has been judged, so what was said of the past stays said.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import pandas as pd

from data_contracts import tables
from pipelines.registry.version import Version, Versions
from pipelines.sensors.screening import SLACK

TICK = pd.Timedelta(microseconds=1)


@dataclass(frozen=True)
class Term:
    """`ended` are the alarms that end with its start, as its version has learned to accept them."""

    since: pd.Timestamp
    version: int
    run_id: str | None = None
    ended: list[str | None] = field(default_factory=list)


@dataclass(frozen=True)
class Terms:
    """Rows from `first` on are assessed, and those up to `judged_to` have been.

    Those up to `judged_again_to` were judged again by a promotion, and are no new evidence.
    What a release without saved states said of those up to `released_to` stands as it was said.
    """

    terms: list[Term] = field(default_factory=list)
    first: pd.Timestamp = tables.LATEST
    judged_to: pd.Timestamp = tables.EARLIEST
    judged_again_to: pd.Timestamp = tables.EARLIEST
    released_to: pd.Timestamp = tables.EARLIEST

    @classmethod
    def of(cls, remark: dict[str, Any]) -> Self:
        terms = [Term(**t | {"since": _time(t["since"])}) for t in remark.get("terms", [])]
        return cls(terms, **{name: _time(text) for name, text in remark.items() if name != "terms"})

    def remark(self) -> dict[str, Any]:
        times = {name: time.isoformat() for name, time in vars(self).items() if name != "terms"}
        return times | {"terms": [asdict(t) | {"since": t.since.isoformat()} for t in self.terms]}

    def at(self, time: pd.Timestamp) -> Term:
        return next(term for term in reversed(self.terms) if term.since <= time)

    def under(
        self, champion: Version, versions: Versions, baselines: pd.DataFrame, standing: pd.DataFrame
    ) -> Self:
        """`standing` are the alarms that are on."""
        if not self.terms:
            return replace(self, terms=[Term(tables.EARLIEST, champion.version, champion.run_id)])
        last = self.terms[-1]
        if last.version == champion.version and last.run_id in (None, champion.run_id):
            return self
        before, since = versions(last.version), self.judged_to + TICK
        learned = baselines.accepted_at.between(
            before.trained_at if before else tables.EARLIEST, champion.trained_at
        )
        ended = list(last.ended) if last.since == since else []
        for baseline in tables.records(baselines[learned]):
            ended.append(baseline["subject"])
            if not baseline["subject"]:
                ended += standing.tag[standing.start >= baseline["since"] - SLACK].dropna().tolist()
        new = Term(since, champion.version, champion.run_id, list(dict.fromkeys(ended)))
        kept = [term for term in self.terms if term.since < since]
        return replace(self, terms=[*kept, new])


def _time(text: str) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert("UTC").as_unit("us")

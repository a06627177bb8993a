"""What all of a monitor's exports say together: its tags, its interval, how long values stand, and
which values are bad.

A short export says little of these, so they are settled across exports. Otherwise the history
would depend on how the readings were cut into files.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from data_contracts import tables
from data_contracts.fingerprints import fingerprint
from data_contracts.readers.historian.cadence import step_of
from data_contracts.readers.historian.markers import Blanks
from data_contracts.readers.historian.merging import Plan, microseconds
from data_contracts.readers.historian.quality import settled_convention

TELLING_ROWS = 200  # an export with fewer takes the others' word for how its tags are logged
PERIOD_ROWS = (1440, 14_400)
LEAST_SHARED_MARKER = 99  # a smaller one may be a true value in another export
DAY = 86_400 * 10**6


def span_of(step: int) -> int:
    """A partition's length: a day at one minute, and as many rows at a longer interval."""
    return step * int(np.clip(DAY // step, *PERIOD_ROWS))


class Layouts:
    """`used` are the rows of `ExportStore.ranked`. Each distinct text of facts is parsed once."""

    def __init__(self, used: pd.DataFrame, markers: bool = True) -> None:
        self._used = used
        self._codes, texts = pd.factorize(used.facts)
        self._facts = [json.loads(text) for text in texts]
        self._telling = (used.rows >= TELLING_ROWS).to_numpy()
        voters = self._telling if self._telling.any() else ~self._telling
        weights = np.bincount(self._codes, used.rows * voters, len(texts))
        votes: dict[str, Counter[int]] = {}
        for facts, weight in zip(self._facts, weights, strict=True):
            for tag in facts["tags"] if weight else ():
                votes.setdefault(tag, Counter())[facts["holds"].get(tag, 0)] += weight
        self._usual = {tag: own.most_common(1)[0][0] for tag, own in votes.items()}
        cases = dict.fromkeys(zip(self._codes.tolist(), self._telling.tolist(), strict=True))
        self._holds = {case: self._holds_of(*case) for case in cases}
        self._blanks = self._settled_blanks(np.bincount(self._codes, used.rows), markers)

    def _settled_blanks(self, rows: np.ndarray, markers: bool) -> list[Blanks]:
        """For each text of facts. An export whose codes were taken otherwise has no good value."""
        votes, shared = dict[str, Counter[str]](), dict[str, set[float]]()
        for facts, count in zip(self._facts, rows, strict=True):
            for tag, convention in facts.get("codes", {}).items():
                votes.setdefault(tag, Counter())[convention] += count
            for tag, own in facts.get("markers", {}).items():
                shared.setdefault(tag, set()).update(
                    n for n in own if abs(n) >= LEAST_SHARED_MARKER
                )
        usual = {tag: settled_convention(own) for tag, own in votes.items()}
        return [
            {
                tag: sorted(own)
                for tag in (shared if markers else ())
                if (own := shared[tag].union(facts.get("markers", {}).get(tag, ())))
            }
            | {tag: None for tag, own in facts.get("codes", {}).items() if own != usual[tag]}
            for facts in self._facts
        ]

    def overruled(self) -> pd.Series:
        """The files whose quality codes mean otherwise in the monitor's other exports."""
        codes = [code for code, blanks in enumerate(self._blanks) if None in blanks.values()]
        return self._used.file[np.isin(self._codes, codes)]

    def _holds_of(self, code: int, telling: bool) -> dict[str, int]:
        facts = self._facts[code]
        settled = facts["holds"] if telling else facts["holds"] | self._usual
        return {tag: period for tag in facts["tags"] if (period := settled.get(tag))}

    def plan(self, interval: str | None, before: dict[str, Any] | None) -> Plan:
        """While the step stays, so do the rows' times and the tags' order of the plan `before`."""
        tags = dict.fromkeys(tag for facts in self._facts for tag in facts["tags"])
        order = [tag for tag in (before["tags"] if before else ()) if tag in tags]
        pace = self._pace()
        step = microseconds(interval) if interval else pace[0]
        plan = Plan.of([*dict.fromkeys([*order, *tags])], list(self._holds.values()), pace, step)
        same = before and (before["step"], before["slack"]) == (plan.step, plan.slack)
        return replace(plan, phase=before["phase"]) if before and same else plan

    def _pace(self) -> tuple[int, int]:
        """The step and phase of the export that holds the median row."""
        paces = pd.DataFrame(self._facts)[["step", "phase"]].iloc[self._codes]
        paces = paces.assign(rows=self._used.rows.array, start=self._used.start.array)
        if (paces.rows == 1).all():
            starts = pd.DatetimeIndex(paces.start.drop_duplicates().sort_values())
            step = step_of(starts.asi8)
            return step, int(starts.asi8[0] % step)
        paces = paces[paces.rows > 1].sort_values(["step", "start"])
        usual = paces.iloc[np.searchsorted(rows := paces.rows.cumsum(), rows.iloc[-1] / 2)]
        return int(usual.step), int(usual.phase)

    def extents(self) -> dict[str, list[int]]:
        """Each export's first and last time, under a name for all that it brings to a merge."""
        names = {
            case: fingerprint(holds, *filter(None, [self._blanks[case[0]]]))[:6]
            for case, holds in self._holds.items()
        }
        cases = zip(self._codes.tolist(), self._telling.tolist(), strict=True)
        ranks = pd.util.hash_pandas_object(
            self._used[["export", "precedence", "file"]], index=False
        )
        extents = self._used[["start", "end"]].astype("int64").to_numpy().tolist()
        rows = zip(ranks.tolist(), cases, extents, strict=True)
        return {f"{rank:x}{names[case]}": extent for rank, case, extent in rows}

    def near(
        self, first: int, last: int
    ) -> Iterator[tuple[dict[str, Any], dict[str, int], Blanks]]:
        """The exports with readings between two times, with what is settled of their tags."""
        starts, ends = self._used[["start", "end"]].astype("int64").to_numpy().T
        places = np.flatnonzero((starts <= last) & (ends >= first))
        for place, row in zip(places, tables.records(self._used.iloc[places]), strict=True):
            code = self._codes[place]
            yield row, self._holds[code, self._telling[place]], self._blanks[code]

    def origins(
        self, times: pd.DatetimeIndex, tags: list[str], slack: pd.Timedelta
    ) -> pd.Categorical:
        """For each time, and within it each tag: the file of the export that wins there."""
        used, places = self._used, np.full((len(times), len(tags)), -1, np.int32)
        near = np.flatnonzero((used.start <= times[-1] + slack) & (used.end >= times[0] - slack))
        codes, files = pd.factorize(used.file.iloc[near])
        has = {c: pd.Index(tags).isin(self._facts[c]["tags"]) for c in set(self._codes[near])}
        # A reading is snapped to the interval, so it can lie just outside its export's span.
        for reach in (slack, 0 * slack):
            firsts = times.searchsorted(used.start.iloc[near] - reach)
            stops = times.searchsorted(used.end.iloc[near] + reach, "right")
            for place, code, first, stop in zip(near, codes, firsts, stops, strict=True):
                places[first:stop, has[self._codes[place]]] = code
        return pd.Categorical.from_codes(places.ravel(), files)

    def origin_of(self, times: pd.Series, tags: pd.Series, slack: pd.Timedelta) -> np.ndarray:
        """The same for pairs of a time and a tag. No tag stands for any."""
        names = [*tags.dropna().unique(), self._facts[0]["tags"][0]]
        moments = pd.DatetimeIndex(times.drop_duplicates().sort_values())
        columns = pd.Index(names[:-1]).get_indexer(tags) % len(names)
        places = moments.get_indexer(times) * len(names) + columns
        return np.asarray(self.origins(moments, names, slack)[places].astype(object))

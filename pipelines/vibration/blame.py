"""From the points' states to the machines' faults: one that shows at several points is one."""

import math
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from data_contracts import tables
from ml_core.vibration.condition.grades import SYMPTOM
from ml_core.vibration.condition.state import ALERT, DANGER
from ml_core.vibration.diagnosis import UNKNOWN

Row = dict[str, Any]
SAME_ORDER = 0.03
STRETCH = ["series", "since"]


def alarmed(rows: pd.DataFrame) -> pd.DataFrame:
    """Those in `alert` or `danger`, each with the `fault` that its stretch has last shown.

    A name that lines or labels bore out is `shown`, and is not given up for a later guess.
    """
    rows = rows[rows.state.isin([ALERT, DANGER])]
    symptom = rows.grade >= SYMPTOM
    names = rows.verdict.where(rows.verdict != UNKNOWN).fillna(
        rows.faults.str.replace(";.*", "", regex=True)
    )
    known = pd.DataFrame(
        {
            "shown": names.where(symptom).astype("str"),
            "guess": rows.guess.where(symptom),
            **{name: rows[name].where(symptom) for name in ("amplitude", "order", "health_index")},
        }
    )
    known = known.groupby([rows.series, rows.since]).ffill()
    return rows.assign(
        fault=known.shown.fillna(known.guess),
        shown=known.shown,
        amplitude=known.amplitude.fillna(0),
        order=known.order,
        excess=known.health_index.fillna(1),
    )


def sources(rows: pd.DataFrame) -> pd.Series:
    """For `rows` in any state: the other point that then accounted for its symptoms, if any did."""
    raised, found = alarmed(rows[rows.time.notna()]), {}
    onsets = raised.groupby("name")["at"].min()[raised.groupby("name").series.nunique() > 1]
    rows_since = rows[rows.time >= onsets.reindex(rows.name).array]
    facts = rows_since[["name", "at", "series", "point", "state"]]
    facts = facts.join(raised[["shown", "amplitude", "order", "excess"]])
    facts = facts.reset_index(names="row").sort_values(["name", "at"], kind="stable")
    standing: dict[str, dict[str, Row]] = {}
    for (name, _), group in groupby(tables.records(facts), itemgetter("name", "at")):
        moment, own = list(group), standing.setdefault(name, {})
        own |= {row["series"]: row for row in moment}
        others = [row for row in own.values() if row["amplitude"] is not None]
        for row in (row for row in moment if row["amplitude"] is not None):
            found[row["row"]] = (_source(row, others) or {}).get("point")
    return pd.Series(found, dtype="str").reindex(rows.index)


def faults(rows: pd.DataFrame) -> Iterator[list[Row]]:
    """For each time that a machine was not well, the last word on each of its points.

    The worst comes first. `source` flags those whose symptoms no other point accounts for.
    """
    present = rows.drop_duplicates("series", keep="last").set_index("series")
    raised = alarmed(rows)
    counts = rows[rows.grade >= SYMPTOM].groupby(STRETCH).size()
    last = raised[raised.grade >= SYMPTOM].drop_duplicates(STRETCH, keep="last")
    # The evidence to cite is the last that named the fault.
    naming = raised[
        (raised.grade >= SYMPTOM) & (raised.faults.notna() | (raised.verdict != UNKNOWN))
    ]
    cited = {
        (r["series"], r["since"]): r
        for r in tables.records(naming.drop_duplicates(STRETCH, keep="last"))
    }
    groups: dict[str, list[list[Row]]] = {}
    for end in tables.records(last.sort_values("since", kind="stable")):
        stretch, now = (end["series"], end["since"]), present.loc[end["series"]]
        ongoing = now.since == end["since"] and now.state in (ALERT, DANGER) and not end["renewed"]
        if not ongoing and end["judged_again"]:
            continue
        end |= {"ongoing": ongoing, "seen": int(counts[stretch]), "cited": cited.get(stretch, end)}
        own = groups.setdefault(end["identity"], [])
        if own and any(_overlap(other, end) for other in own[-1]):
            own[-1].append(end)
        else:
            own.append([end])
    for group in (group for own in groups.values() for group in own):
        since, ongoing = group[0]["since"], any(end["ongoing"] for end in group)
        ends = [end for end in group if end["ongoing"] == ongoing]
        ends = [end | {"source": not _source(end, ends), "since": since} for end in ends]
        yield sorted(ends, key=_urgency, reverse=True)


def _overlap(earlier: Row, later: Row) -> bool:
    if earlier["renewals"] != later["renewals"]:
        return False
    return bool(earlier["ongoing"] or later["since"] <= earlier["at"])


def _urgency(end: Row) -> tuple[Any, ...]:
    return end["source"], end["state"] == DANGER, bool(end["shown"]), end["excess"], end["at"]


def _source(row: Row, others: list[Row]) -> Row | None:
    """Where the same fault is strongest, or a worse symptom beside a rise that has no name."""

    def accounts(other: Row) -> bool:
        if other["point"] == row["point"]:
            return False
        if not row["shown"]:
            return other["excess"] > row["excess"] and other["state"] in (row["state"], DANGER)
        orders = row["order"], other["order"]
        one_line = not all(orders) or math.isclose(*orders, rel_tol=SAME_ORDER)
        same = _kinds(row["shown"]) & _kinds(other["shown"] or "")
        return bool(same) and one_line and other["amplitude"] > row["amplitude"]

    return max(
        filter(accounts, others),
        key=lambda o: (bool(o["shown"]), o["amplitude"] if o["shown"] else o["excess"]),
        default=None,
    )


def _kinds(name: str) -> set[str]:
    """Like bearings on one shaft share their lines, so each point takes them for its own."""
    return {cause.rpartition(".")[2] for cause in name.split(" or ")}

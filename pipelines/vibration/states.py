"""Each assessment's state. A row saves its state, so only what follows a change is redone.

Dated recordings of one sensor form a series. An undated one can follow only the earlier contents
of its own file, as nothing else says which came first.
"""

import numpy as np
import pandas as pd

from data_contracts import tables
from ml_core.vibration.condition.state import HOLD, SPARSE, PointState, Sighting, step, unseen
from pipelines.vibration import data, points

UNDATED = "undated "
STATE = list(tables.POINT_STATE)


def in_series(assessments: pd.DataFrame, unnamed: str, renewals: pd.DataFrame) -> pd.DataFrame:
    """Oldest first within each `series`, with what `points.placed` adds, and `renewals` before.

    `renewed` flags those that a repair or an acceptance has followed.
    `identity` is that of the finding: a machine's points share one, and so do its undated files.
    """
    rows = points.placed(assessments, unnamed)
    dated = rows.time.notna()
    rows["series"] = rows.place.where(dated, rows.place + points.APART + rows.file)
    rows["identity"] = ("machine " + rows.name).where(
        dated, (UNDATED + rows.name).where(rows.machine.notna(), "file " + rows.file)
    )
    rows["renewals"] = 0
    for renewal in renewals.itertuples():
        # An undated recording is taken as made when it arrived, and so as before or after the deed.
        after = (rows.time > renewal.since) | (~dated & (rows.arrived_at > renewal.at))
        rows["renewals"] += (rows.name == renewal.subject) & after
    counts = renewals.subject.value_counts().reindex(rows.name, fill_value=0)
    rows["renewed"] = rows.renewals < counts.to_numpy()
    # Of those at one time the worst comes first, so that the order of their files changes nothing.
    order = ["series", "at", "grade", "file", "content_hash"]
    return rows.sort_values(order, ascending=[True, True, False, True, True], kind="stable")


def advanced(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` are from `in_series`. Returns them with their states brought up to date."""
    inputs = rows[["series", "at", "grade", "proven", "known", "running", "renewals"]].assign(
        lone=_lone(rows)
    )
    chain = points.chained(data.numbers_of(inputs), rows.series)
    due, first = (
        np.flatnonzero(chain != rows.chain.to_numpy()),
        ~rows.series.duplicated().to_numpy(),
    )
    if not len(due):
        return rows
    places = np.union1d(due, due[~first[due]] - 1)
    involved = pd.concat([inputs, rows[[*STATE, "time"]]], axis=1).iloc[places]
    state, renewals, states = PointState(), 0, []
    for row in tables.records(involved.assign(due=np.isin(places, due), first=first[places])):
        if not row["due"]:
            state = PointState(**{name: row[name] for name in STATE})
        else:
            state = PointState() if row["first"] or row["renewals"] != renewals else state
            if row["grade"] is not None:
                seen = Sighting(
                    row["at"], int(row["grade"]), row["lone"], row["proven"], row["known"]
                )
                state = step(state, seen, HOLD if row["time"] else 0 * HOLD)
            elif row["running"] is not False:
                state = unseen(state)
        renewals = row["renewals"]
        states.append(vars(state))
    types = {name: tables.VERDICTS.types[name] for name in STATE}
    rows = rows.assign(chain=chain)
    rows.loc[involved.index, STATE] = pd.DataFrame(states, involved.index).astype(types)
    return rows


def _lone(rows: pd.DataFrame) -> pd.Series:
    """The first, the undated, and those of a route. One after a long stop is none of these."""
    near = rows["at"].groupby(rows.series).diff() < SPARSE
    return ~(near | near.groupby(rows.series).shift(fill_value=False)) | rows.time.isna()

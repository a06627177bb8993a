"""Each assessment's machine state. A row saves its state, so only what follows a change is redone.

Dated recordings of one machine form a series. An undated one can follow only the earlier contents
of its own file, as nothing else says which came first.
"""

import numpy as np
import pandas as pd

from data_contracts import tables
from ml_core.vibration.condition.state import MachineState, step
from ml_core.vibration.diagnosis import UNUSABLE

HOLD = pd.Timedelta(days=1)  # within it, a healthy recording may be of another point or load
UNDATED = "undated "
STATE = list(tables.MACHINE_STATE)


def in_series(assessments: pd.DataFrame, unnamed: str, repairs: pd.DataFrame) -> pd.DataFrame:
    """Oldest first within each `series`, with the machine's `name`, `at`, and `repairs` before.

    `repaired` flags those that a repair has followed.
    `identity` is that of the finding: a named machine's undated recordings share one.
    """
    rows = assessments.assign(
        name=assessments.machine.fillna(unnamed), at=assessments.time.fillna(assessments.arrived_at)
    )
    rows["series"] = ("machine " + rows.name).where(rows.time.notna(), "file " + rows.file)
    rows["identity"] = rows.series.mask(
        rows.time.isna() & rows.machine.notna(), UNDATED + rows.name
    )
    rows["repairs"] = 0
    for repair in repairs.itertuples():
        # An undated recording is taken as made when it arrived, and so as before or after the deed.
        after = (rows.time > repair.since) | (rows.time.isna() & (rows.arrived_at > repair.at))
        rows["repairs"] += (rows.name == repair.subject) & after
    counts = repairs.subject.value_counts().reindex(rows.name, fill_value=0)
    rows["repaired"] = rows.repairs < counts.to_numpy()
    # Of those at one time the faulty come first, so that the order of their files changes nothing.
    order = ["series", "at", "faulty", "file", "content_hash"]
    return rows.sort_values(order, ascending=[True, True, False, True, True], kind="stable")


def advanced(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` are from `in_series`. Returns them with their states brought up to date."""
    inputs = rows[["series", "at", "faulty", "rms", "repairs"]].assign(
        usable=rows.verdict != UNUSABLE
    )
    own = pd.util.hash_pandas_object(inputs, index=False).to_numpy().view(np.int64)
    first = ~rows.series.duplicated().to_numpy()
    total = np.cumsum(own)
    chain = total - (total - own)[first][np.cumsum(first) - 1]
    due = np.flatnonzero(chain != rows.chain.to_numpy())
    if not len(due):
        return rows
    places = np.union1d(due, due[~first[due]] - 1)
    involved = rows.iloc[places].assign(due=np.isin(places, due), first=first[places])
    state, repairs, states = MachineState(), 0, []
    for row in tables.records(
        involved[[*STATE, *inputs.columns[:-1], "verdict", "time", "due", "first"]]
    ):
        if not row["due"]:
            state = MachineState(**{name: row[name] for name in STATE})
        else:
            state = MachineState() if row["first"] or row["repairs"] != repairs else state
            if row["verdict"] != UNUSABLE:
                hold = HOLD if row["time"] else 0 * HOLD
                state = step(state, row["at"], row["faulty"], row["rms"], hold)
        repairs = row["repairs"]
        states.append(vars(state))
    types = {name: tables.VERDICTS.types[name] for name in STATE}
    rows = rows.assign(chain=chain)
    rows.loc[involved.index, STATE] = pd.DataFrame(states, involved.index).astype(types)
    return rows

"""What was known at the time of each recording, with its indicators."""

import pandas as pd

from data_contracts import tables
from ml_core.vibration.condition.indicators import Indicators
from ml_core.vibration.diagnosis import UNKNOWN
from pipelines.vibration import blame
from pipelines.vibration.measuring import Measurements


def table(rows: pd.DataFrame, measurements: Measurements) -> pd.DataFrame:
    """`rows` are from `states.in_series`. A fault is named only where it is strongest."""
    sources, seen = blame.sources(rows), measurements.read(rows.recording)
    carried = sources.notna()
    own = tables.records(rows[["recording", "health_index"]])
    found = pd.DataFrame(
        {
            "machine": rows.name,
            "point": rows.point,
            "file": rows.file,
            "recorded_at": rows.time,
            "running": rows.running,
            "state": rows.state,
            "fault": blame.alarmed(rows).fault.reindex(rows.index).mask(carried),
            "indicators": [_leading(seen.get(r.pop("recording"))) | r for r in own],
            "channel": rows.channel,
            "verdict": rows.verdict.mask(carried & rows.grade.ge(2), UNKNOWN),
            "confidence": rows.confidence,
            "evidence": rows.evidence.fillna(rows.reason),
            "strongest_at": sources,
            "model_version": rows.model_version,
        }
    )
    return found.loc[rows.sort_values(["name", "at"], kind="stable").index].reset_index(drop=True)


def by_channel(rows: pd.DataFrame, measurements: Measurements) -> pd.DataFrame:
    """A row per recording and channel, with a column for each indicator."""
    seen, found = measurements.read(rows.recording), []
    facts = rows.sort_values(["name", "at"], kind="stable").assign(
        machine=rows.name, recorded_at=rows.time
    )
    shown = ["recording", "machine", "point", "channel", "file", "recorded_at", "running", "state"]
    for row in tables.records(facts[shown]):
        if own := seen.get(row.pop("recording")):
            names = row["channel"].split("+", len(own.channels) - 1)
            row |= {"rpm": own.rpm, "load": own.load}
            found += [row | {"channel": n} | v for n, v in zip(names, own.shown(), strict=True)]
    return pd.DataFrame(found, columns=None if found else shown[1:])


def _leading(seen: Indicators | None) -> dict[str, float]:
    """Of several channels, the highest of each."""
    channels = seen.shown() if seen else []
    names = dict.fromkeys(name for values in channels for name in values)
    return {name: max(values[name] for values in channels if name in values) for name in names}

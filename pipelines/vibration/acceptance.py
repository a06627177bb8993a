"""A machine's new baseline: its recordings since a repair take the place of its healthy ones."""

import pandas as pd

from data_contracts.errors import listing, suggestion
from data_contracts.lake.recordings import RecordingStore, recorded_or_saved
from data_contracts.lake.screening import in_use, labelled
from ml_core.vibration.diagnosis import healthy_label
from pipelines.errors import SiteError
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor


def applied(catalogue: pd.DataFrame, baselines: pd.DataFrame, healthy: str | None) -> pd.DataFrame:
    """The recordings to learn from. A baseline that is forgotten, or now labelled, lapses."""
    known, usable = labelled(catalogue), in_use(catalogue[catalogue.kept])
    unlabelled = usable[~usable.signal.isin(known.signal)].drop_duplicates("signal")
    for baseline in baselines.dropna(subset="signals").itertuples() if healthy else ():
        accepted = unlabelled[unlabelled.signal.isin(baseline.signals)].assign(label=healthy)
        if len(accepted):
            retired = known.signal.isin(baseline.retired) & (known.label == healthy)
            known = pd.concat([known[~retired], accepted]).drop_duplicates("signal")
    return known


def accept(
    monitor: Monitor, named: str | None, machine: str | None, since: pd.Timestamp | None, note: str
) -> tuple[str, str]:
    """`named` is the monitor's setting `healthy`."""
    catalogue, baselines = RecordingStore(monitor.folder).catalogue(), Baselines(monitor.folder)
    catalogue["name"] = catalogue.machine.fillna(monitor.name)
    healthy = healthy_label(list(labelled(catalogue).label.unique()), named)
    if not healthy:
        raise SiteError(f'"{monitor.name}" has no healthy label for a baseline to take.')
    fresh = in_use(catalogue[catalogue.kept & catalogue.label.isna()])
    names = list(fresh.name.unique())
    if not names:
        raise SiteError(
            "No usable recording lacks a label. Add one from after the repair, and run."
        )
    machine = machine or (names[0] if len(names) == 1 else None)
    if machine not in names:
        problem = f'"{machine}" has no usable new recording' if machine else "Name the machine"
        raise SiteError(f"{problem}. {suggestion(machine or '', names)}")
    times = recorded_or_saved(fresh)[fresh.name == machine]
    start = since or times.max()
    fresh = fresh.loc[times.index[times >= start]]
    if fresh.empty:
        raise SiteError(f'"{machine}" has no recording since {start:%Y-%m-%d %H:%M} UTC.')
    known = applied(catalogue, baselines.read(), healthy)
    retired = known.signal[(known.name == machine) & (known.label == healthy)]
    baselines.add(
        subject=machine,
        since=start,
        until=times.max(),
        note=note,
        signals=list(fresh.signal),
        retired=list(retired),
    )
    return str(machine), (
        f"{machine} is {healthy} in {listing(fresh.file, 5)}. That takes the place of its "
        f"{len(retired)} earlier {healthy} recordings."
    )

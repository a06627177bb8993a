"""A machine's new baseline: from the recordings that a person names, or from those to come."""

import pandas as pd

from data_contracts.errors import listing, suggestion
from data_contracts.lake.recordings import RecordingStore, recorded_or_saved
from data_contracts.lake.screening import in_use, labelled
from data_contracts.lake.spelling import spellings
from ml_core.vibration.diagnosis import healthy_label
from pipelines.errors import SiteError
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor
from pipelines.vibration.watching import Watches


def applied(catalogue: pd.DataFrame, baselines: pd.DataFrame, healthy: str | None) -> pd.DataFrame:
    """The recordings to learn from. A baseline that is forgotten, or now labelled, lapses."""
    known, usable = labelled(catalogue), in_use(catalogue[catalogue.kept])
    unlabelled = usable[~usable.signal.isin(known.signal)].drop_duplicates("signal")
    unlabelled = unlabelled[unlabelled.channels.isin(known.channels)]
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
    fresh = in_use(catalogue[catalogue.label.isna()])
    names = list(fresh.name.unique())
    if not names:
        raise SiteError("No usable recording lacks a label. Add one, and run.")
    typed = machine or (names[0] if len(names) == 1 else "")
    if not (machine := spellings(names).get(typed.casefold())):
        problem = f'"{typed}" has no usable new recording' if typed else "Name the machine"
        raise SiteError(f"{problem}. {suggestion(typed, names)}")
    fresh = fresh[fresh.name == machine]
    until = fresh.time.fillna(fresh.arrived_at).max()
    entry = {"subject": machine, "since": since or until, "until": until, "note": note}
    if not since:
        baselines.add(**entry, signals=[], retired=[])
        return machine, (
            f"The baseline of {machine} forms anew from its next recordings. To take it from those "
            "that are here, say since when."
        )
    fresh = _sound(monitor, fresh[recorded_or_saved(fresh) >= since])
    if fresh.empty:
        raise SiteError(f'"{machine}" has no running recording since {since:%Y-%m-%d %H:%M} UTC.')
    healthy = healthy_label(list(labelled(catalogue).label.unique()), named)
    known = applied(catalogue, baselines.read(), healthy)
    retired = known.signal[(known.name == machine) & (known.label == healthy)]
    baselines.add(**entry, signals=list(fresh.signal), retired=list(retired))
    return machine, f"The baseline of {machine} is now {listing(fresh.file, 5)}."


def _sound(monitor: Monitor, rows: pd.DataFrame) -> pd.DataFrame:
    """Those that ran, less any that show a fault which has gone by their point's latest."""
    found = Watches(monitor).assessments(rows.recording)
    rows = rows[rows.recording.isin([r for r, own in found.items() if own.running])]
    faults = rows.recording.map(lambda recording: set(found[recording].faults))
    in_order = faults[recorded_or_saved(rows).sort_values(kind="stable").index]
    latest = in_order.groupby(rows.point.fillna("")).transform("last")[rows.index]
    return rows.loc[[own <= last for own, last in zip(faults, latest, strict=True)]]

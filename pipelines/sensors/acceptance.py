"""A new baseline for a tag, as an offset; or for the whole plant, as a stretch to learn from."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import pandas as pd

from data_contracts.errors import suggestion
from data_contracts.lake.history import History
from pipelines.errors import SiteError
from pipelines.registry.version import Version
from pipelines.sensors.alarm_table import stored_alarms
from pipelines.sensors.legend import Legend
from pipelines.sensors.screening import Screening
from pipelines.sensors.settings import MOST_TRAINING_VALUES, SensorsSettings
from pipelines.sensors.wording import OF_THE_PLANT
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor

if TYPE_CHECKING:
    from ml_core.sensors.validator import SensorValidator

FEWEST_READINGS = 12


def accept(
    monitor: Monitor,
    settings: SensorsSettings,
    champion: Version,
    tag: str | None,
    since: pd.Timestamp | None,
    note: str,
) -> str:
    model = cast("SensorValidator", champion.load())
    if tag and tag not in model.tags:
        raise SiteError(f'"{tag}" is no tag that is monitored. {suggestion(tag, model.tags)}')
    start = since or _onset(monitor, tag)
    later = History(monitor.folder).between(start, most_values=MOST_TRAINING_VALUES // 4)
    when = f"since {start:%Y-%m-%d %H:%M} UTC"
    count = later.reindex(columns=[tag]).count().sum() if tag else len(later)
    if count < FEWEST_READINGS:
        raise SiteError(
            f"There are {count} readings {when}, and a baseline needs {FEWEST_READINGS}. "
            "Accept it once more have come in and been run."
        )
    offset = None
    if tag:
        table = replace(model, offsets=Screening(monitor).offsets()).validate(later).table()
        offset = (table.measured - table.estimate)[table.tag == tag].median()
        if pd.isna(offset):
            raise SiteError(f'"{tag}" is not among `targets`, so it has no estimate to go by.')
    elif later.index[0] > settings.last_trained_on:
        raise SiteError(f"Nothing {when} is learned from. Move `train_until` later, or remove it.")
    Baselines(monitor.folder).add(
        subject=tag, since=start, until=later.index[-1], note=note, offset=offset
    )
    said = f"The plant as it has run {when} is normal, and is to be learned."
    if tag:
        amount = f"{offset:+.4g} {Legend(monitor).unit(tag) or ''}".rstrip()
        said = f"{tag} is right {when}, though it reads {amount} against what was learned."
    now = f"To have that now: plantwatch run {monitor.name}"
    return f"{said}\nIt takes effect with the next training. {now}"


def _onset(monitor: Monitor, tag: str | None) -> pd.Timestamp:
    """A step, or a change of the process, says by itself when it was."""
    alarms = stored_alarms(monitor)
    own = (alarms.tag == tag) & (alarms.kind == "bias") if tag else alarms.kind.isin(OF_THE_PLANT)
    if not (own & alarms.ongoing).any():
        what = (
            f'"{tag}" has no bias alarm on'
            if tag
            else "No tag is named, and no process alarm is on"
        )
        raise SiteError(f"{what}. Say when the change was made, with --since.")
    return alarms.start[own & alarms.ongoing].iloc[-1]

"""The judged history as a wide table of cleaned readings, segment by segment."""

from collections.abc import Iterator, Sequence

import pandas as pd

from data_contracts.lake.history import History
from data_contracts.readers.text.units import split_unit
from ml_core.sensors.detection.alarms import STATUSES, Alarm
from ml_core.sensors.replacement import FLAGS, cleaned
from pipelines.errors import SiteError
from pipelines.sensors import readings
from pipelines.sensors.alarm_table import alarm_of, stored_alarms
from pipelines.sensors.legend import Legend
from pipelines.sensors.segments import Judged
from pipelines.site.monitor import Monitor

READ = ["measured", "estimate", "low", "high", "sound_estimate", "status"]


def pieces(
    monitor: Monitor, first: pd.Timestamp, last: pd.Timestamp, only: Sequence[str] = ()
) -> Iterator[pd.DataFrame]:
    """Each has `time`, and for every tag of the history, or `only` some, its value and its flag."""
    judged, history, legend = Judged(monitor.folder), History(monitor.folder), Legend(monitor)
    wanted = readings.known(only, history) or history.tags
    segments = judged.with_rows.query("last >= @first and start <= @last")
    if segments.empty:
        raise SiteError(
            f"{monitor.name} has judged no readings then. It judges those after `train_until`."
        )
    alarms = list(map(alarm_of, stored_alarms(monitor).itertuples()))
    for number in range(len(segments)):
        values, flags = of_segment(judged, history, segments.iloc[[number]], alarms, only)
        table = {}
        for tag in wanted:
            unit = legend.unit(tag)
            table[f"{tag} [{unit}]" if unit and not split_unit(tag)[1] else tag] = values[tag]
            table[f"{tag} flag"] = pd.array(FLAGS, "str").take(flags[tag].to_numpy())
        yield pd.DataFrame(table, values.index)[first:last].reset_index()


def of_segment(
    judged: Judged,
    history: History,
    segment: pd.DataFrame,
    alarms: Sequence[Alarm],
    only: Sequence[str] = (),
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By time and tag, the values, and the flags as places in `FLAGS`."""
    wanted, columns_read = list(dict.fromkeys(only)) or history.tags, ["time", "tag", *READ]
    rows = judged.read(segment, columns_read, **{"tag": only} if only else {})
    rows = rows if len(rows) else judged.read(segment, columns_read)  # for its times
    tags = rows.tag[rows.time == rows.time.iloc[0]].tolist()
    times = pd.DatetimeIndex(rows.time[:: len(tags)])
    rows["status"] = pd.Categorical(rows.status, STATUSES).codes
    columns = {name: rows[name].to_numpy().reshape(-1, len(tags)) for name in READ}
    values, flags = (pd.DataFrame(a, times, tags) for a in cleaned(times, tags, columns, alarms))
    if unread := [tag for tag in wanted if tag not in tags]:
        values = values.join(history.between(times[0], times[-1])[unread])
    return values[wanted], flags.reindex(columns=wanted, fill_value=FLAGS.index("unmonitored"))

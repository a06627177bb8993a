"""Which recordings are of one sensor, and so follow one another."""

import numpy as np
import pandas as pd

APART = "\x1f"


def placed(rows: pd.DataFrame, unnamed: str, only_machine: str = "") -> pd.DataFrame:
    """Adds the machine's `name`, the sensor's `place`, and the time `at`.

    `owner` is the machine whose geometry and baseline apply. A channel's name tells sensors apart
    only if it has come beside another, since some loggers name theirs anew in each file.
    """
    owner, point = rows.machine.fillna(only_machine), rows.point.fillna("")
    site, channel = owner + APART + point, rows.channel.fillna("")
    own_channel = pd.Series("", rows.index, "str")
    if channel.nunique() > 1:
        pairs = pd.DataFrame(
            {"site": site, "channel": channel, "file": rows.file, "time": rows.time}
        )
        pairs = pairs[channel != ""]
        beside = pairs.groupby(["site", "file"]).channel.transform("nunique") > 1
        beside |= pairs.groupby(["site", "time"]).channel.transform("nunique") > 1
        named = site + APART + channel
        own_channel = channel.where(named.isin(named[beside.index[beside]]), "")
    return rows.assign(
        name=rows.machine.fillna(unnamed),
        owner=owner,
        own_channel=own_channel,
        place=site + APART + own_channel,
        at=rows.time.fillna(rows.arrived_at),
    )


def chained(numbers: np.ndarray, series: pd.Series) -> np.ndarray:
    """For each row, a hash of its own number and all before it. A series' rows lie together."""
    first, total = ~series.duplicated().to_numpy(), np.cumsum(numbers)
    return np.asarray(total - (total - numbers)[first][np.cumsum(first) - 1])

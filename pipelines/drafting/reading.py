"""Any file that `inspect` reads, as a DataFrame."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from data_contracts.errors import DataError
from data_contracts.readers import read_signals
from data_contracts.readers.historian.files import read_export
from data_contracts.readers.layout import Layout
from data_contracts.readers.text import units
from data_contracts.readers.text.times import Clock
from pipelines.drafting.inspection import holds_history
from pipelines.sensors.settings import SensorsSettings
from pipelines.site.tables import parse


def clock_of(**given: object) -> Clock:
    """Checked as a sensor monitor's settings of the same names are."""
    settings = {key: value for key, value in given.items() if value is not None}
    return parse(SensorsSettings, {"kind": "sensors", "files": "*", **settings}).clock()


def read(
    path: str | os.PathLike[str],
    *,
    channel: str | None = None,
    timezone: str = "UTC",
    day_first: bool | None = None,
    missing: float | Sequence[float] = (),
    good_quality: str | int | Sequence[str | int] = (),
    interval: str | None = None,
    find_markers: bool = True,
    **layout: str | int | Sequence[str | int],
) -> pd.DataFrame:
    """A historian's export or a recording. The options mean what they do in the site file.

    `layout` takes `encoding`, `separator`, `decimal`, `skip_rows`, `time_column`, `time_format`,
    `tag_column`, `value_column` and `quality_column`.

    An export has a row per UTC time and a column per tag, with NaN for a bad value. Rows with an
    impossible time are left out with a warning. A recording has a row per sample and a column per
    channel, and `attrs` holds the `rate_hz`, `rpm` and `unit` that the file states.
    """
    file = Path(path)
    lists = {"missing": missing, "good_quality": good_quality}
    lists = {k: list(v) if isinstance(v, tuple) else v for k, v in lists.items()}
    clock = clock_of(timezone=timezone, day_first=day_first, interval=interval, **lists, **layout)
    try:
        if not holds_history(file, clock.layout):
            return _recording(file, channel, clock.layout)
        readings, left_out = read_export(file, clock, find_markers)
    except DataError as error:
        raise DataError(f"{file}: {error}.") from error
    if left_out:
        warnings.warn(f"{file}: left out {'; '.join(left_out)}", stacklevel=2)
    return readings


def _recording(file: Path, channel: str | None, layout: Layout) -> pd.DataFrame:
    signals = read_signals(file, layout)
    picked = signals.pick(channel or "+".join(signals.candidates))
    first = next(iter(picked.values()))
    frame = pd.DataFrame({name: each.samples[:] for name, each in picked.items()})
    unit = units.joined(each.unit for each in picked.values())
    rate_hz = first.rate.hz if first.rate else None
    frame.attrs = {"rate_hz": rate_hz, "rpm": first.rpm, "unit": unit}
    return frame

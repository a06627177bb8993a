"""Recordings as LabVIEW Measurement files."""

import math
import re
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from data_contracts import limits
from data_contracts.errors import DataError, parsing
from data_contracts.readers.layout import Layout
from data_contracts.readers.recording.columns import SPECTRUM, as_signals
from data_contracts.readers.recording.signals import Channel, Signals
from data_contracts.readers.table import require_distinct
from data_contracts.readers.text.decoding import decoded
from data_contracts.readers.text.stated import Rate
from data_contracts.sources import filesystem

MOST_BYTES = 250_000_000
CLOCK = "X_Value"
Segment = dict[str, Any]


def read(path: Path, layout: Layout) -> Signals:
    limits.check(filesystem.size_of(path), MOST_BYTES, "bytes", "save it as TDMS")
    text = re.sub(r"\r\n?", "\n", str(decoded(path.read_bytes(), layout.encoding)))
    if not text.startswith("LabVIEW Measurement"):
        raise DataError("it is no LabVIEW Measurement file; if it is a plain table, name it .txt")
    if not text.endswith("\n"):
        raise DataError("it is cut short in the middle of its last line")
    if "\t" in text[:30]:  # older writers use a decimal comma without declaring it
        text = re.sub(r"(?<=\d),(?=\d)|(?<=Decimal_Separator\t),", ".", text)
    with parsing("LVM"):
        file = lvm_read.read_str(text.rstrip("\n") + "\n")  # `read` would load and write pickles
        runs: list[list[Segment]] = []
        for segment in (file[number] for number in range(file["Segments"])):
            if len(segment["data"]) < np.nanmax(segment["Samples"]):
                raise DataError("it is cut short: it has fewer samples than its header says")
            if runs and _continues(runs[-1][-1], segment):
                runs[-1].append(segment)
            else:
                runs.append([segment])
        return Signals.joined({f"segment {n}": _signals(run) for n, run in enumerate(runs, 1)})


def _continues(before: Segment, segment: Segment) -> bool:
    """Whether `segment` starts where the one before it ends, by either of its clocks."""
    if any(before[key] != segment[key] for key in ("Channel names", "Channels")):
        return False
    step = before["Delta_X"][0]
    length = len(before["data"]) * step
    slack = 2 * step + length * _step_error(step)
    apart = (
        segment["X0"][0] - before["X0"][0],
        (_seconds(segment) - _seconds(before)) % 86_400,
    )
    return step == segment["Delta_X"][0] and any(abs(gap - length) <= slack for gap in apart)


def _seconds(segment: Segment) -> float:
    match = re.fullmatch(r"(\d+):(\d+):([\d.]+)", segment.get("Time", [""])[0])
    return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3]) if match else math.nan


def _step_error(step: float) -> float:
    """LabVIEW writes six decimals, or seven digits."""
    return 5e-7 / step if round(step, 6) == step > 0 else 1e-6


def _signals(run: list[Segment]) -> Signals:
    first, columns = run[0], {}
    names = first["Channel names"]
    require_distinct([name for name in names if name != CLOCK])
    # The header's lists are laid out over the file's columns, less the first.
    offset = names[0] == CLOCK
    for number, name in enumerate(names):
        if name == "Comment" or number >= first["data"].shape[1]:
            continue
        samples = np.concatenate([segment["data"][:, number] for segment in run])
        samples = samples[: len(samples) - np.argmax(~np.isnan(samples[::-1]))]
        if name == CLOCK:
            columns[f"{CLOCK} {number + 1}" if number else CLOCK] = Channel(samples, unit="s")
            continue
        about = {
            key: values[number - offset]
            for key, values in first.items()
            if key in ("Delta_X", "Y_Unit_Label", "X_Dimension") and len(values) > number - offset
        }
        if about.get("X_Dimension") == "Frequency":
            raise DataError(SPECTRUM)
        step = about.get("Delta_X", 0)
        rate = Rate.of_step(step, _step_error(step)) if 1e-12 < step < 1 else None
        columns[name] = Channel(samples, rate, about.get("Y_Unit_Label") or None)
    if not any(column.rate for column in columns.values()):  # then X may be a mere count
        return as_signals({k: v for k, v in columns.items() if not k.startswith(CLOCK)})
    return as_signals(columns, [name for name in columns if name.startswith(CLOCK)])

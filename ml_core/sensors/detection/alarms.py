"""What a person reads: one alarm per event, with its kind, onset and size."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ml_core.sensors.detection.episodes import Episode
from ml_core.sensors.detection.evidence import sketch
from ml_core.sensors.detection.settings import DetectionSettings

STATUSES = ("ok", "missing", "suspect", "faulty", "process", "unmonitored")
OK, MISSING, SUSPECT, FAULTY, PROCESS, UNMONITORED = range(len(STATUSES))


@dataclass(frozen=True)
class Alarm:
    """`tag` is None for the process. `size` is in the tag's units; `also` cannot be ruled out."""

    tag: str | None
    kind: str
    start: pd.Timestamp
    end: pd.Timestamp
    size: float | None
    also: list[str]
    ongoing: bool

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        times = {k: pd.Timestamp(record[k]).tz_convert("UTC") for k in ("start", "end")}
        return cls(**record | times)


def as_json(alarm: Alarm) -> dict[str, Any]:
    """Of any object with an alarm's attributes, whose missing values may be pandas's."""
    return {
        "tag": None if pd.isna(alarm.tag) else str(alarm.tag),
        "kind": str(alarm.kind),
        "start": alarm.start.isoformat(),
        "end": alarm.end.isoformat(),
        "size": None if alarm.size is None or pd.isna(alarm.size) else float(alarm.size),
        "also": [str(tag) for tag in alarm.also],
        "ongoing": bool(alarm.ongoing),
    }


def characterise(
    event: Episode, samples: np.ndarray, settings: DetectionSettings
) -> tuple[str, int, float | None]:
    """The kind, the onset row and the size, from the evidence of the event's rows."""
    if event.cause == "dropout" or not len(samples):
        return event.cause if event.cause in ("dropout", "stuck") else "spike", event.start, None
    peak = float(samples["residual"][np.abs(samples["residual"]).argmax()])
    if event.cause == "spike" or len(samples) <= settings.most_spike_rows:
        return "spike", event.start, peak
    samples = sketch(samples, settings.sketch_rows)
    if event.cause == "stuck" or samples["repeated"][1:].mean() > settings.flat_share:
        return "stuck", event.start, peak
    noise, bias = float(np.diff(samples["residual"]).std(dtype=float) / 2**0.5), _median(samples)
    if event.cause == "noise" or noise > settings.least_noise_to_bias * abs(bias):
        return "noise", event.start, noise

    thirds = np.array_split(samples, 3)
    first, middle, last = map(_median, thirds)
    if (
        middle * last > 0
        and abs(last) > settings.drift_growth * abs(first)
        and abs(first) < abs(middle) < abs(last)
    ):
        # A drift began before it could be seen: where the line through it meets zero.
        early, late = thirds[0]["row"].mean(), thirds[2]["row"].mean()
        slope = (last - first) / (late - early)
        onset = int(min(early - first / slope, event.start))
        return "drift", onset, float(last + slope * (samples["row"][-1] - late))
    return "bias", event.start, bias


def _median(samples: np.ndarray) -> float:
    weights = samples["unit"].astype(float) ** -2
    return float(np.quantile(samples["residual"], 0.5, weights=weights, method="inverted_cdf"))

"""What an episode's residuals say of it: its kind, its onset and its size."""

import numpy as np

from ml_core.sensors.detection.episodes import Episode
from ml_core.sensors.detection.evidence import sketch
from ml_core.sensors.detection.settings import DetectionSettings

KINDS = {"dropout": "dropout", "stuck": "stuck", "limit": "limit", "ageing": "drift"}


def characterise(
    event: Episode, samples: np.ndarray, usual: float, settings: DetectionSettings
) -> tuple[str, int, float | None]:
    """The kind, the onset row and the size, from the evidence of the event's rows.

    `usual` is the deviation that the tag's tests let pass, in its own units.
    """
    brief = event.stop - event.start <= settings.most_spike_rows
    if event.test == "dropout" or not len(samples):
        return KINDS.get(event.test, "spike" if brief else "limit"), event.start, None
    peak = float(samples["residual"][np.abs(samples["residual"]).argmax()])
    if event.test == "limit":
        return "limit", event.start, peak
    if event.test == "spike" or len(samples) <= settings.most_spike_rows:
        return "spike", event.start, peak
    samples = sketch(samples, settings.sketch_rows)
    if event.test == "stuck" or samples["repeated"][1:].mean() > settings.flat_share:
        return "stuck", event.start, peak
    # By the median, as the peaks of a machine that goes on and off are not noise.
    noise, bias = float(np.median(np.abs(np.diff(samples["residual"]))) / 0.954), _median(samples)
    if noise > (1 if event.test == "noise" else settings.least_noise_to_bias) * abs(bias):
        return "noise", event.start, noise

    # A fault that shows only at some loads is sized where it shows.
    if np.count_nonzero(showing := np.abs(samples["residual"]) > usual / 2) >= 3:
        samples = samples[showing]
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
    # One that has lately grown much is as large as it is now.
    whole, latest = _median(samples), _median(samples[-settings.latest_rows :])
    grown = event.ongoing and abs(latest) > settings.late_growth * abs(whole)
    return "bias", event.start, latest if grown else whole


def _median(samples: np.ndarray) -> float:
    weights = samples["unit"].astype(float) ** -2
    return float(np.quantile(samples["residual"], 0.5, weights=weights, method="inverted_cdf"))

"""Fits the default model's parameters to labelled recordings, and calibrates them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral.discriminant import Discriminant
from ml_core.vibration.spectral.parameters import (
    CLEAR_DB,
    Parameters,
    line_probabilities,
    line_thresholds_of,
    posterior,
)
from ml_core.vibration.spectral.signature import nuisance
from ml_core.vibration.spectral.views import NO_SPEED_HZ, View, clips_of

CLIPS_PER_RECORDING = 12
CLIPS_PER_CLASS = 240
JITTERS = 3
JITTER = 0.04  # of a nominal speed
CLEAR_ANYWHERE_DB = 20.0  # a line this strong is no noise, even where any order will do
ABOVE_HEALTHY_DB = 5.0
FAR = 3.3  # a distance beyond what speed and load explain
LONE_FAR = 1.6  # times that, where no second label can speak for a recording
SHARPNESS = 10.0  # until held-out recordings say otherwise
FOLDS = 3


def fit_parameters(
    recordings: Sequence[Recording],
    top_hz: float,
    gear_size: int,
    machines: Mapping[str, Kinematics],
    healthy: str | None,
    rng: np.random.Generator,
) -> Parameters:
    clips, signatures = _clips(recordings, top_hz, gear_size, machines, rng)
    healthy_clips, grouped = clips[clips.label == healthy], clips.groupby(["label", "machine"])
    groups, prior = (
        grouped.ngroup().to_numpy(),
        nuisance(recordings[0].samples[:1].shape[1], gear_size),
    )

    def fit(chosen: np.ndarray) -> Discriminant:
        rows = np.vstack(list(signatures[chosen]))
        return Discriminant.fit(rows, groups[chosen].repeat(JITTERS), len(grouped), prior)

    by_machine = {
        str(machine): _line_thresholds(own) for machine, own in healthy_clips.groupby("machine")
    }
    clips["probabilities"] = [
        line_probabilities(c.lines, line_thresholds_of(by_machine, c.machine))
        for c in clips.itertuples()
    ]
    looked = pd.DataFrame(list(clips.probabilities))[clips.lines.map(bool)].fillna(0)
    parameters = Parameters(
        top_hz=top_hz,
        gear_size=gear_size,
        groups=[list(key) for key in grouped.size().index],
        line_thresholds_db=by_machine,
        any_line_threshold_db=float(
            np.fmax(CLEAR_ANYWHERE_DB, healthy_clips.any_line.quantile(0.9) + ABOVE_HEALTHY_DB)
        ),
        line_rates=looked.groupby(clips.label).mean().to_dict("index"),
        inverse_temperature=SHARPNESS,
        novelty_threshold=FAR * (LONE_FAR if clips.label.nunique() == 1 else 1),
        discriminant=fit(np.ones(len(clips), bool)),
    )
    return _calibrated(parameters, clips, signatures[:, 0], fit)


def _clips(
    recordings: Sequence[Recording],
    top_hz: float,
    gear_size: int,
    machines: Mapping[str, Kinematics],
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, np.ndarray]:
    """A row per clip, and its signatures at jittered speeds: (clips, JITTERS, features)."""
    counts, rows, signatures = Counter(r.label for r in recordings), [], []
    for number, recording in enumerate(recordings):
        count = np.clip(CLIPS_PER_CLASS // counts[recording.label], 1, CLIPS_PER_RECORDING)
        machine = recording.machine or ""
        facts = (recording.label, machine, recording.specimen, number)
        clips = list(clips_of(recording, int(count)))
        for view in View.of_each(clips, recording, top_hz, machines.get(machine, Kinematics())):
            jitter = 1 + rng.uniform(-JITTER, JITTER, JITTERS) / (10 if view.refined else 1)
            speeds = list((view.shaft_hz or NO_SPEED_HZ) * jitter)
            signatures.append(view.signatures(speeds, gear_size))
            rows.append((*facts, view.lines(), view.any_line().strength))
    columns = ["label", "machine", "specimen", "recording", "lines", "any_line"]
    return pd.DataFrame(rows, columns=columns), np.stack(signatures)


def _line_thresholds(healthy_clips: pd.DataFrame) -> dict[str, float]:
    """Some lines are there in health too, such as the planets passing the sensor."""
    strengths = pd.DataFrame(
        {f: line.strength for f, line in own.items()} for own in healthy_clips.lines
    )
    return (strengths.quantile(0.9) + ABOVE_HEALTHY_DB).clip(lower=CLEAR_DB).to_dict()


def _calibrated(
    parameters: Parameters,
    clips: pd.DataFrame,
    signatures: np.ndarray,
    fit: Callable[[np.ndarray], Discriminant],
) -> Parameters:
    """On specimens, or failing that recordings, that a fit has not seen."""
    by_specimen = bool((clips.groupby("label").specimen.nunique() > 1).all())
    unit = clips.specimen.fillna("") if by_specimen else clips.recording
    places = unit.groupby(clips.label).rank(method="dense")
    folds = (places % FOLDS).where(places.groupby(clips.label).transform("max") > 1).to_numpy()
    tested = np.isfinite(folds)
    if not tested.any():
        return parameters
    distances = np.empty((len(clips), len(parameters.labels)))
    for fold in np.unique(folds[tested]):
        held = folds == fold
        distances[held] = parameters.by_label(fit(~held).distances(signatures[held]))

    distances, clips = distances[tested], clips[tested]
    truth, recordings = np.searchsorted(parameters.labels, clips.label), clips.recording.nunique()
    usual = float(np.quantile(distances[np.arange(len(truth)), truth], 0.95))
    if len(parameters.labels) == 1:  # the more recordings, the less is left to assume
        return replace(
            parameters,
            novelty_threshold=max(FAR * max(0.75, LONE_FAR / recordings**0.25), 1.5 * usual),
        )

    # The likeliest temperature, under a prior that a few easy recordings cannot override.
    candidates = np.geomspace(0.2, 60, 40)
    from_lines = np.array(
        [parameters.line_logits(probabilities) for probabilities in clips.probabilities]
    )
    probabilities = posterior(from_lines - candidates[:, None, None] * np.log(distances))
    fits = recordings * np.log(probabilities[:, np.arange(len(truth)), truth] + 1e-6).mean(axis=1)
    inverse_temperature = candidates[np.argmax(fits - np.log(candidates / SHARPNESS) ** 2 / 2)]
    return replace(
        parameters,
        inverse_temperature=float(inverse_temperature),
        novelty_threshold=max(FAR, usual) if by_specimen else FAR,
    )

"""Fits the default model's parameters to labelled recordings, and calibrates them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral.discriminant import Discriminant
from ml_core.vibration.spectral.parameters import Parameters, line_probabilities
from ml_core.vibration.spectral.signature import nuisance
from ml_core.vibration.spectral.views import NO_SPEED_HZ, View, clips_of
from ml_core.vibration.thresholds import Thresholds

CLIPS_PER_RECORDING = 12
CLIPS_PER_CLASS = 240
JITTERS = 3
JITTER = 0.04  # of a nominal speed
FOLDS = 3


def fit_parameters(
    recordings: Sequence[Recording],
    top_hz: float,
    gear_size: int,
    machines: Mapping[str, Kinematics],
    healthy: str | None,
    thresholds: Thresholds,
    rng: np.random.Generator,
) -> Parameters:
    clips, signatures = _clips(recordings, top_hz, gear_size, machines, thresholds, rng)
    healthy_clips, grouped = clips[clips.label == healthy], clips.groupby(["label", "machine"])
    groups, prior = (
        grouped.ngroup().to_numpy(),
        nuisance(recordings[0].samples[:1].shape[1], gear_size),
    )

    def fit(chosen: np.ndarray) -> Discriminant:
        rows = np.vstack(list(signatures[chosen]))
        return Discriminant.fit(rows, groups[chosen].repeat(JITTERS), len(grouped), prior)

    by_machine = {
        str(machine): _line_thresholds(own, thresholds)
        for machine, own in healthy_clips.groupby("machine")
    }
    any_line_db = healthy_clips.any_line.quantile(thresholds.healthy_quantile)
    any_line_db = np.fmax(thresholds.any_line_db, any_line_db + thresholds.above_healthy_db)
    factor = thresholds.single_label_factor if clips.label.nunique() == 1 else 1
    clips["probabilities"] = [
        line_probabilities(c.lines, c.machine, by_machine, thresholds) for c in clips.itertuples()
    ]
    looked = pd.DataFrame(list(clips.probabilities))[clips.lines.map(bool)].fillna(0)
    parameters = Parameters(
        top_hz=top_hz,
        gear_size=gear_size,
        groups=[list(key) for key in grouped.size().index],
        line_thresholds_db=by_machine,
        any_line_threshold_db=float(any_line_db),
        line_rates=looked.groupby(clips.label).mean().to_dict("index"),
        inverse_temperature=thresholds.inverse_temperature,
        novelty_threshold=thresholds.novelty_distance * factor,
        discriminant=fit(np.ones(len(clips), bool)),
        thresholds=thresholds,
    )
    return _calibrated(parameters, clips, signatures[:, 0], fit)


def _clips(
    recordings: Sequence[Recording],
    top_hz: float,
    gear_size: int,
    machines: Mapping[str, Kinematics],
    thresholds: Thresholds,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, np.ndarray]:
    """A row per clip, and its signatures at jittered speeds: (clips, JITTERS, features)."""
    counts, rows, signatures = Counter(r.label for r in recordings), [], []
    for number, recording in enumerate(recordings):
        count = np.clip(CLIPS_PER_CLASS // counts[recording.label], 1, CLIPS_PER_RECORDING)
        machine = recording.machine or ""
        facts = (recording.label, machine, recording.specimen, number)
        clips = list(clips_of(recording, int(count)))
        geometry = machines.get(machine, Kinematics())
        for view in View.of_each(clips, recording, top_hz, geometry, thresholds):
            jitter = 1 + rng.uniform(-JITTER, JITTER, JITTERS) / (10 if view.refined else 1)
            speeds = list((view.shaft_hz or NO_SPEED_HZ) * jitter)
            signatures.append(view.signatures(speeds, gear_size))
            rows.append((*facts, view.lines(), view.any_line().strength))
    columns = ["label", "machine", "specimen", "recording", "lines", "any_line"]
    return pd.DataFrame(rows, columns=columns), np.stack(signatures)


def _line_thresholds(healthy_clips: pd.DataFrame, thresholds: Thresholds) -> dict[str, float]:
    """Some lines are there in health too, such as the planets passing the sensor."""
    strengths = pd.DataFrame(
        {f: line.strength for f, line in own.items()} for own in healthy_clips.lines
    )
    above = strengths.quantile(thresholds.healthy_quantile) + thresholds.above_healthy_db
    return above.clip(lower=thresholds.line_db).to_dict()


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
    thresholds, novelty = parameters.thresholds, parameters.thresholds.novelty_distance
    own_distances = distances[np.arange(len(truth)), truth]
    usual = float(np.quantile(own_distances, thresholds.held_out_quantile))
    if len(parameters.labels) == 1:  # the more recordings, the less is left to assume
        factor = thresholds.single_label_factor / recordings**0.25
        novelty *= max(thresholds.least_single_label_factor, factor)
        novelty = max(novelty, thresholds.single_label_margin * usual)
        return replace(parameters, novelty_threshold=novelty)

    # The likeliest temperature, under a prior that a few easy recordings cannot override.
    candidates = np.geomspace(0.2, 60, 40)
    from_lines = np.array([parameters.line_logits(own) for own in clips.probabilities])
    posterior = softmax(from_lines - candidates[:, None, None] * np.log(distances), axis=-1)
    fits = recordings * np.log(posterior[:, np.arange(len(truth)), truth] + 1e-6).mean(axis=1)
    log_prior = -(np.log(candidates / thresholds.inverse_temperature) ** 2) / 2
    return replace(
        parameters,
        inverse_temperature=float(candidates[np.argmax(fits + log_prior)]),
        novelty_threshold=max(novelty, usual) if by_specimen else novelty,
    )

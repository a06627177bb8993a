"""Fits the default model's parameters to labelled recordings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral.calibration import calibrated
from ml_core.vibration.spectral.discriminant import Discriminant
from ml_core.vibration.spectral.parameters import Parameters, line_probabilities
from ml_core.vibration.spectral.signature import nuisance, weights
from ml_core.vibration.spectral.views import NO_SPEED_HZ, View, clips_of
from ml_core.vibration.thresholds import Thresholds

CLIPS_PER_RECORDING = 12
CLIPS_PER_CLASS = 240
JITTERS = 3
JITTER = 0.04  # of a nominal speed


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
    groups, alone = grouped.ngroup().to_numpy(), clips.label.nunique() == 1
    resonance = thresholds.single_label_resonance_error if alone else thresholds.resonance_error
    channels = recordings[0].samples[:1].shape[1]
    prior = nuisance(channels, gear_size, resonance)
    weight = weights(channels, gear_size, thresholds.gear_weight)

    def fit(chosen: np.ndarray) -> Discriminant:
        rows = np.vstack(list(signatures[chosen]))
        return Discriminant.fit(rows, groups[chosen].repeat(JITTERS), len(grouped), prior, weight)

    by_machine = {
        str(machine): _line_thresholds(own, thresholds)
        for machine, own in healthy_clips.groupby("machine")
    }
    any_line_db = healthy_clips.any_line.quantile(thresholds.healthy_quantile)
    any_line_db = np.fmax(thresholds.any_line_db, any_line_db + thresholds.above_healthy_db)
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
        limits={},
        conditions=[_conditions(own) for _, own in grouped],
        discriminant=fit(np.ones(len(clips), bool)),
        thresholds=thresholds,
    )
    return calibrated(parameters, clips, signatures[:, 0], fit)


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
        facts = (
            recording.label,
            machine,
            recording.specimen,
            recording.rpm or np.nan,
            recording.load or None,
            number,
        )
        clips = list(clips_of(recording, int(count)))
        geometry = machines.get(machine, Kinematics())
        for view in View.of_each(clips, recording, top_hz, geometry, thresholds):
            jitter = 1 + rng.uniform(-JITTER, JITTER, JITTERS) / (10 if view.refined else 1)
            speeds = list((view.shaft_hz or NO_SPEED_HZ) * jitter)
            signatures.append(view.signatures(speeds, gear_size))
            rows.append((*facts, view.lines(), view.any_line().strength))
    columns = ["label", "machine", "specimen", "rpm", "load", "recording", "lines", "any_line"]
    return pd.DataFrame(rows, columns=columns), np.stack(signatures)


def _conditions(clips: pd.DataFrame) -> dict[str, list[Any]]:
    rpm = clips.rpm.agg(["min", "max"]).dropna()
    return {"rpm": rpm.tolist(), "loads": sorted(clips.load.dropna().unique())}


def _line_thresholds(healthy_clips: pd.DataFrame, thresholds: Thresholds) -> dict[str, float]:
    """Some lines are there in health too, such as the planets passing the sensor."""
    strengths = pd.DataFrame(
        {f: line.strength for f, line in own.items()} for own in healthy_clips.lines
    )
    above = strengths.quantile(thresholds.healthy_quantile) + thresholds.above_healthy_db
    return above.clip(lower=thresholds.line_db).to_dict()

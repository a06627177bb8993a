"""Sets the default model's temperature and novelty limits on clips that a fit has not seen."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from ml_core.vibration.spectral.discriminant import Discriminant
from ml_core.vibration.spectral.novelty import limits_from
from ml_core.vibration.spectral.parameters import Parameters
from ml_core.vibration.spectral.temperature import fit_inverse_temperature
from ml_core.vibration.thresholds import Thresholds

FOLDS = 3


def calibrated(
    parameters: Parameters,
    clips: pd.DataFrame,
    signatures: np.ndarray,
    fit: Callable[[np.ndarray], Discriminant],
) -> Parameters:
    """`fit` takes a mask of the clips."""
    thresholds, labels = parameters.thresholds, parameters.labels

    def held_out(units: pd.Series, within: list[str]) -> pd.DataFrame:
        """The clips that can be left out with their unit, and their distances to the labels."""
        keys = [clips[column] for column in within]
        places = units.groupby(keys).rank(method="dense")
        folds = (places % FOLDS).where(places.groupby(keys).transform("max") > 1).to_numpy()
        distances, tested = np.zeros((len(clips), len(labels))), np.isfinite(folds)
        for fold in np.unique(folds[tested]):
            held = folds == fold
            distances[held] = parameters.by_label(fit(~held).distances(signatures[held]))
        own = distances[np.arange(len(clips)), np.searchsorted(labels, clips.label)]
        return clips.assign(distances=list(distances), distance=own)[tested]

    by_recording = held_out(clips.recording, ["label"])
    if len(labels) == 1:
        usual = by_recording.distance.quantile(thresholds.held_out_quantile)
        limit = np.fmax(thresholds.single_label_distance, thresholds.single_label_margin * usual)
        return replace(parameters, limits={labels[0]: [float(limit)] * 2})

    by_specimen = held_out(clips.specimen, ["label"])
    by_condition = held_out(_speeds(clips.rpm, thresholds), ["label", "machine"])
    if by_condition.empty:
        by_condition = held_out(clips.load, ["label", "machine"])
    every_label = by_specimen.label.nunique() == len(labels)
    return replace(
        parameters,
        inverse_temperature=_inverse_temperature(
            parameters, by_specimen if every_label else by_recording
        ),
        limits={
            label: _limits(label, by_recording, by_condition, by_specimen, thresholds)
            for label in labels
        },
    )


def _speeds(rpm: pd.Series, thresholds: Thresholds) -> pd.Series:
    """Numbers the speeds. Only a gap makes a new one, so that no held-out speed has a twin."""
    distinct = np.unique(rpm.dropna())
    firsts = distinct[np.diff(np.log(distinct), prepend=-np.inf) > thresholds.same_speed]
    return rpm.map(lambda own: firsts.searchsorted(own, "right"), na_action="ignore")


def _limits(
    label: str,
    by_recording: pd.DataFrame,
    by_condition: pd.DataFrame,
    by_specimen: pd.DataFrame,
    thresholds: Thresholds,
) -> list[float]:
    """As far as held-out clips lay from their own label, by whichever unit says the farthest."""

    def usual(held: pd.DataFrame) -> float:
        return float(np.fmax(held.distance.median(), held.distance[held.label == label].median()))

    shares = np.array([thresholds.tied_share, 1])
    if by_condition.empty:  # one operating condition cannot show how far another would lie
        outright = limits_from(thresholds.novelty_distance, thresholds)[1]
        limits = [np.array([thresholds.one_condition_distance, outright])]
    else:
        outright = thresholds.held_out_factor * usual(by_condition)
        limits = [shares * max(outright, thresholds.least_novelty_distance)]
    if len(own := by_recording[by_recording.label == label]):
        # Of a few recordings, one that is held out lies much farther than one will from them all.
        farthest = own.distance.quantile(thresholds.held_out_quantile)
        limits.append(shares * farthest * (1 - 1 / own.recording.nunique()))
    if (by_specimen.label == label).any():
        limits.append(np.full(2, thresholds.specimen_factor * usual(by_specimen)))
    return list(map(float, np.max(limits, axis=0)))


def _inverse_temperature(parameters: Parameters, tested: pd.DataFrame) -> float:
    usual = parameters.thresholds.inverse_temperature
    if tested.empty:
        return usual
    return fit_inverse_temperature(
        -np.log(np.stack(list(tested.distances))),
        np.searchsorted(parameters.labels, tested.label),
        tested.recording.nunique(),
        usual,
        np.array([parameters.line_logits(own) for own in tested.probabilities]),
    )

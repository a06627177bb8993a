"""Learns a sensor model from a history: the estimator, the plant, and the limits of the tests."""

import copy
import pkgutil
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ml_core.sensors import ESTIMATORS
from ml_core.sensors.cleaning import cleaned
from ml_core.sensors.detection.screening import dropouts
from ml_core.sensors.detection.sequential import Limits
from ml_core.sensors.detection.settings import DetectionSettings
from ml_core.sensors.estimators.base import Estimator, Rows, Settings
from ml_core.sensors.evaluation.splits import chronological
from ml_core.sensors.grid import Grid, rows_per_day
from ml_core.sensors.plant import Plant
from ml_core.sensors.profile import Profile
from ml_core.sensors.tags import Declared
from ml_core.training.device import pick_device
from ml_core.training.progress import OnEpoch

MONTH_S = 30 * 86_400
Fit = tuple[Plant, Estimator, Limits]


def estimator_for(settings: Settings, tags: list[str]) -> Estimator:
    targets = [tags.index(tag) for tag in settings.targets or tags if tag in tags]
    estimator: Estimator = pkgutil.resolve_name(ESTIMATORS[settings.model])(
        settings, len(tags), targets
    )
    return estimator


@dataclass(frozen=True)
class Fitting:
    """`types` has the tags to be read."""

    types: dict[str, str]
    interval_s: float
    settings: Settings
    declared: Declared
    detection: DetectionSettings
    on_epoch: OnEpoch

    def run(self, history: pd.DataFrame) -> tuple[Fit, Fit]:
        """The held-out fit, which has seen nothing of the test period, and the final one."""
        grid = Grid.of(history[list(self.types)], self.interval_s)
        split, end = grid.row_of[list(chronological(len(history)))]
        plant, seen = self._sound(grid.values[:end], grid.times[:end])
        wider, rows = self._sound(grid.values, grid.times, plant.profile)
        del grid
        estimator = self._new(self.settings)
        estimator.fit(seen[:split], seen[split:], self.on_epoch)
        unseen = self._cross_validated(seen, estimator.epochs)
        held_out = plant, estimator, self._limits(plant, seen, unseen)
        del seen
        unseen = np.concatenate([unseen, estimator.estimate(rows, end)], axis=1)
        limits, final = self._limits(wider, rows, unseen), copy.deepcopy(estimator)
        final.refit(rows, self.on_epoch)
        return held_out, (wider, final, self._tolerating(limits, wider, final, rows))

    def _new(self, settings: Settings) -> Estimator:
        estimator = estimator_for(settings, list(self.types))
        estimator.network.to(pick_device(settings.device))
        return estimator

    def _sound(
        self, values: np.ndarray, times: np.ndarray, scaling: Profile | None = None
    ) -> tuple[Plant, Rows]:
        """The network's `scaling` stays; what the tags have since shown of themselves is added."""
        vouched = self.declared.sound(times, list(self.types))
        sound = cleaned(values, rows_per_day(self.interval_s), vouched)
        profile = Profile.learn(sound, dropouts(values))
        if scaling:
            profile = replace(profile, mean=scaling.mean, scale=scaling.scale)
        plant = Plant.learn(sound, profile, self.types, self.declared)
        return plant, Rows(profile.standardised(sound), times)

    def _cross_validated(self, rows: Rows, epochs: int) -> np.ndarray:
        """Estimates and spreads (2, rows, tags), each by a fit that has not seen its block.

        The blocks are long, as a residual wanders with the season, and the next row tells nothing.
        """
        folds, blocks = self.detection.folds, self.detection.blocks
        logged = np.cumsum(np.isfinite(rows.values).any(axis=1))
        block_of = (logged - 1).clip(min=0) * blocks // logged[-1]
        unseen = np.empty((2, *rows.values.shape), np.float32)
        for fold in range(folds):
            own = block_of % folds == fold
            rest, held = (
                Rows(np.where(left_out[:, None], np.nan, rows.values), rows.times)
                for left_out in (own, ~own)
            )
            estimator = self._new(replace(self.settings, epochs=max(1, epochs // folds)))
            estimator.fit(rest, held, self.on_epoch, f"fold {fold + 1}")
            for block in range(fold, blocks, folds):
                start, stop = np.searchsorted(block_of, [block, block + 1]).tolist()
                lead = min(start, estimator.memory)
                unseen[:, start:stop] = estimator.estimate(rows[start - lead : stop], lead)
        return unseen

    def _limits(self, plant: Plant, rows: Rows, unseen: np.ndarray) -> Limits:
        profile, tolerance = plant.profile, plant.roles.tolerance
        # Shutdowns swell the standard deviation; these quantiles tell how a tag moves in service.
        low, high = pd.DataFrame(rows.values).quantile([0.1, 0.9]).to_numpy()
        least = np.fmax((high - low) / 2.56, 0.1).clip(max=1) * self.detection.least_deviation
        least = np.maximum(
            least * profile.scale, profile.resolution * self.detection.least_allowance
        )
        least = np.where(np.isnan(tolerance), least, tolerance)
        # The floor must not hide what a person has said matters.
        floor = np.fmin(profile.resolution, tolerance) / 2
        budget = self.settings.false_alarms
        return Limits.learn(
            plant.residuals(rows.values, rows.values, *unseen),
            floor / profile.scale,
            least / profile.scale,
            budget * self.interval_s / MONTH_S,
            rows_per_day(self.interval_s) * (Settings.false_alarms / budget) ** 0.25,
            self.detection,
        )

    def _tolerating(self, limits: Limits, plant: Plant, final: Estimator, rows: Rows) -> Limits:
        """So that what people have called sound raises no alarm if it happens again."""
        for stretch in self.declared.vouched:
            flags = Declared(vouched=[stretch]).sound(rows.times, list(self.types))
            if len(places := np.flatnonzero(flags.any(axis=1))):
                span = slice(max(0, places[0] - final.memory), places[-1] + 2)
                part = rows[span]
                found = plant.residuals(part.values, part.values, *final.estimate(part))
                limits = limits.tolerating(found, flags[span])
        return limits

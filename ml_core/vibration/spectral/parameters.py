"""The default model's fitted parameters, within one band of frequencies."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from ml_core.vibration.dsp.lines import Line
from ml_core.vibration.recording import load_number
from ml_core.vibration.spectral.discriminant import Discriminant
from ml_core.vibration.spectral.novelty import Limits, limits_from
from ml_core.vibration.thresholds import Thresholds

NO_LINE = ""
# The fields that a bundle stores under another key.
STORED_AS = {
    "line_thresholds_db": "bars",
    "any_line_threshold_db": "any_bar",
    "line_rates": "shown",
    "inverse_temperature": "sharpness",
}


def line_probabilities(
    lines: Mapping[str, Line],
    machine: str,
    line_thresholds_db: Mapping[str, dict[str, float]],
    thresholds: Thresholds,
) -> dict[str, float]:
    """The probability that each fault's line, or none, is the one showing.

    A machine with no healthy recording borrows the highest threshold that any has.
    """
    sources = [machine] if machine in line_thresholds_db else list(line_thresholds_db)
    margins_db = []
    for fault, line in lines.items():
        fitted = [line_thresholds_db[name].get(fault, thresholds.line_db) for name in sources]
        margins_db.append(line.strength - max(fitted, default=thresholds.line_db))
    logits = np.clip(np.array([*margins_db, 0]) / thresholds.line_softness_db, -30, 30)
    return dict(zip([*lines, NO_LINE], scipy.special.softmax(logits).tolist(), strict=True))


def _among(load: str, loads: list[str]) -> bool:
    """One of them, or a number between theirs."""
    own, known = load_number(load), [n for n in map(load_number, loads) if n is not None]
    return load in loads or bool(known and own is not None and min(known) <= own <= max(known))


@dataclass(frozen=True)
class Parameters:
    """`groups` gives each centre's label and machine, as each machine has a signature of its own.

    `line_thresholds_db` is, by machine, how strong each fault's line must be to count, and
    `any_line_threshold_db` the same for a line at any order. `line_rates` is how often each label
    shows each line. `inverse_temperature` turns distances into odds. `limits` are each label's
    novelty limits under its trained conditions, and `conditions` has each group's `rpm` (lowest and
    highest) and `loads`.
    """

    top_hz: float
    gear_size: int
    groups: list[list[str]]
    line_thresholds_db: dict[str, dict[str, float]]
    any_line_threshold_db: float
    line_rates: dict[str, dict[str, float]]
    inverse_temperature: float
    limits: dict[str, list[float]]
    conditions: list[dict[str, list[Any]]]
    discriminant: Discriminant
    thresholds: Thresholds

    def config(self) -> dict[str, Any]:
        """What a bundle stores as JSON. The model stores the discriminant and the thresholds."""
        stored = {STORED_AS.get(name, name): value for name, value in vars(self).items()}
        del stored["thresholds"]
        return stored | {"discriminant": None}

    @classmethod
    def restore(
        cls, config: dict[str, Any], discriminant: Discriminant, thresholds: Thresholds
    ) -> Self:
        names = {key: name for name, key in STORED_AS.items()}
        stored: dict[str, Any] = {"limits": {}, "conditions": []}
        stored |= {names.get(key, key): value for key, value in config.items()}
        stored.pop("far", None)  # the one novelty threshold of earlier bundles
        stored.update(discriminant=discriminant, thresholds=thresholds)
        return cls(**stored)

    @property
    def labels(self) -> list[str]:
        return sorted({label for label, _ in self.groups})

    def by_label(self, distances: np.ndarray) -> np.ndarray:
        """Distances (signatures, centres) to each label's nearest, (signatures, labels)."""
        of = np.array([label for label, _ in self.groups])
        return np.column_stack([distances[:, of == label].min(axis=1) for label in self.labels])

    def covering(self, machine: str, rpm: float | None, load: str | None) -> set[str]:
        """The labels that were recorded on this machine around this speed, and at this load."""
        slack, labels = 1 + self.thresholds.same_speed, set()
        for (label, own), trained in zip(self.groups, self.conditions, strict=False):
            speeds, loads = trained["rpm"], trained["loads"]
            at_speed = not speeds or (rpm and speeds[0] / slack <= rpm <= speeds[-1] * slack)
            # A load that is not given may be new to a label recorded at just one.
            at_load = _among(load, loads) if load and loads else len(loads) != 1
            # A lone label's prior allows for a new load already.
            if own == machine and at_speed and (at_load or len(self.labels) == 1):
                labels.add(label)
        return labels

    def limits_for(self, label: str, covered: bool) -> Limits:
        """Beyond the conditions `covered` by training, they allow for what it could not show."""
        beyond = limits_from(self.thresholds.novelty_distance, self.thresholds)
        fitted = self.limits.get(label, beyond)
        if covered:
            return fitted
        if len(self.labels) == 1:
            return [limit * self.thresholds.new_condition_factor for limit in fitted]
        return list(map(max, fitted, beyond))

    def shows(self, label: str, fault: str) -> float:
        """The probability that a label shows a line. One with the fault's name means that fault."""
        rate = self.line_rates.get(label, {NO_LINE: 1}).get(fault, 0)
        named = label.casefold() == fault.casefold()
        return max(rate, self.thresholds.covering_rate) if named else rate

    def line_logits(self, probabilities: Mapping[str, float]) -> np.ndarray:
        """How well each label accounts for the lines. With none looked for, all do alike."""
        if len(probabilities) == 1:
            return np.zeros(len(self.labels))
        fits = [
            sum(p * self.shows(label, fault) for fault, p in probabilities.items())
            for label in self.labels
        ]
        return np.log(np.array(fits) + 0.01)

"""The default model's fitted parameters, within one band of frequencies."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ml_core.vibration.dsp.lines import Line
from ml_core.vibration.spectral.discriminant import Discriminant

CLEAR_DB = 15.0  # a line this strong is no noise
SOFTNESS_DB = 1.5
NO_LINE = ""
# The fields that a bundle stores under another key.
STORED_AS = {
    "line_thresholds_db": "bars",
    "any_line_threshold_db": "any_bar",
    "line_rates": "shown",
    "inverse_temperature": "sharpness",
    "novelty_threshold": "far",
}


def line_probabilities(
    lines: Mapping[str, Line], thresholds_db: Mapping[str, float]
) -> dict[str, float]:
    """The probability that each fault's line, or none, is the one showing."""
    margins = {
        fault: line.strength - thresholds_db.get(fault, CLEAR_DB) for fault, line in lines.items()
    }
    odds = {
        fault: np.exp(np.clip(margin / SOFTNESS_DB, -30, 30)) for fault, margin in margins.items()
    }
    total = 1 + sum(odds.values())
    return {fault: float(value / total) for fault, value in (odds | {NO_LINE: 1}).items()}


@dataclass(frozen=True)
class Parameters:
    """`groups` gives each centre's label and machine, as each machine has a sound of its own.

    `line_thresholds_db` is, by machine, how strong each fault's line must be to count, and
    `any_line_threshold_db` the same for a line at any order. `line_rates` is how often each label
    shows each line. `inverse_temperature` turns distances into odds.
    """

    top_hz: float
    gear_size: int
    groups: list[list[str]]
    line_thresholds_db: dict[str, dict[str, float]]
    any_line_threshold_db: float
    line_rates: dict[str, dict[str, float]]
    inverse_temperature: float
    novelty_threshold: float
    discriminant: Discriminant

    def config(self) -> dict[str, Any]:
        """What a bundle stores as JSON. The discriminant goes with its arrays."""
        stored = {STORED_AS.get(name, name): value for name, value in vars(self).items()}
        return stored | {"discriminant": None}

    @classmethod
    def restore(cls, config: dict[str, Any], discriminant: Discriminant) -> Self:
        names = {key: name for name, key in STORED_AS.items()}
        stored = {names.get(key, key): value for key, value in config.items()}
        return cls(**stored | {"discriminant": discriminant})

    @property
    def labels(self) -> list[str]:
        return sorted({label for label, _ in self.groups})

    def by_label(self, distances: np.ndarray) -> np.ndarray:
        """Distances (signatures, centres) to each label's nearest, (signatures, labels)."""
        of = np.array([label for label, _ in self.groups])
        return np.column_stack([distances[:, of == label].min(axis=1) for label in self.labels])

    def shows(self, label: str, fault: str) -> float:
        """The probability that a label shows a line. One with the fault's name means that fault."""
        seen = self.line_rates.get(label, {NO_LINE: 1}).get(fault, 0)
        return max(seen, 0.5) if label.casefold() == fault.casefold() else seen

    def line_logits(self, probabilities: Mapping[str, float]) -> np.ndarray:
        """How well each label accounts for the lines. With none looked for, all do alike."""
        if len(probabilities) == 1:
            return np.zeros(len(self.labels))
        fits = [
            sum(p * self.shows(label, fault) for fault, p in probabilities.items())
            for label in self.labels
        ]
        return np.log(np.array(fits) + 0.01)


def line_thresholds_of(
    thresholds_db: Mapping[str, dict[str, float]], machine: str
) -> dict[str, float]:
    """A machine with no healthy recording borrows the highest threshold that any has."""
    if machine in thresholds_db:
        return thresholds_db[machine]
    return {
        f: max(b.get(f, CLEAR_DB) for b in thresholds_db.values())
        for own in thresholds_db.values()
        for f in own
    }


def posterior(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)

"""What the default model knows of a monitor's labels, within one band of frequencies."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ml_core.vibration.dsp.lines import Line
from ml_core.vibration.spectral.discriminant import Discriminant

CLEAR_DB = 15.0  # a line this strong is no noise
SOFTNESS_DB = 1.5
NO_LINE = ""


def line_chances(lines: Mapping[str, Line], bars: Mapping[str, float]) -> dict[str, float]:
    """The chance that each fault's line, or none, is the one showing."""
    margins = {fault: line.strength - bars.get(fault, CLEAR_DB) for fault, line in lines.items()}
    odds = {
        fault: np.exp(np.clip(margin / SOFTNESS_DB, -30, 30)) for fault, margin in margins.items()
    }
    total = 1 + sum(odds.values())
    return {fault: float(value / total) for fault, value in (odds | {NO_LINE: 1}).items()}


@dataclass(frozen=True)
class Knowledge:
    """`groups` gives each centre's label and machine, as each machine has a sound of its own.

    `bars` is, by machine, how strong each line must be to count, and `any_bar` the same
    for a line at any order. `shown` is how often each label shows each line. `sharpness` turns
    distances into odds, and `far` is the distance of a stranger.
    """

    top_hz: float
    gear_size: int
    groups: list[list[str]]
    bars: dict[str, dict[str, float]]
    any_bar: float
    shown: dict[str, dict[str, float]]
    sharpness: float
    far: float
    discriminant: Discriminant

    @property
    def labels(self) -> list[str]:
        return sorted({label for label, _ in self.groups})

    def by_label(self, distances: np.ndarray) -> np.ndarray:
        """Distances (signatures, centres) to each label's nearest, (signatures, labels)."""
        of = np.array([label for label, _ in self.groups])
        return np.column_stack([distances[:, of == label].min(axis=1) for label in self.labels])

    def shows(self, label: str, fault: str) -> float:
        """The chance that a label shows a line. One with the fault's name means that fault."""
        seen = self.shown.get(label, {NO_LINE: 1}).get(fault, 0)
        return max(seen, 0.5) if label.casefold() == fault.casefold() else seen

    def line_logits(self, chances: Mapping[str, float]) -> np.ndarray:
        """How well each label accounts for the lines. With none looked for, all do alike."""
        if len(chances) == 1:
            return np.zeros(len(self.labels))
        fits = [
            sum(p * self.shows(label, fault) for fault, p in chances.items())
            for label in self.labels
        ]
        return np.log(np.array(fits) + 0.01)


def bars_of(bars: Mapping[str, dict[str, float]], machine: str) -> dict[str, float]:
    """A machine with no healthy recording borrows the highest bar that any has."""
    if machine in bars:
        return bars[machine]
    return {f: max(b.get(f, CLEAR_DB) for b in bars.values()) for own in bars.values() for f in own}


def posterior(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)

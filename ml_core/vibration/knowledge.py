"""What the default model learns from labelled recordings, within one band of frequencies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ml_core.vibration.discriminant import Discriminant
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.lines import Line
from ml_core.vibration.recording import Recording
from ml_core.vibration.signature import nuisance
from ml_core.vibration.views import NO_SPEED_HZ, View, clips_of

CLIPS_PER_RECORDING = 12
CLIPS_PER_CLASS = 240
JITTERS = 3
JITTER = 0.04  # of a nominal speed
CLEAR_DB = 15.0  # a line this strong is no noise
CLEAR_ANYWHERE_DB = 20.0  # the same, where any order will do
ABOVE_HEALTHY_DB = 5.0
SOFTNESS_DB = 1.5
FAR = 3.3  # a distance beyond what speed and load explain
LONE_FAR = 1.6  # times that, where no second label can speak for a recording
FOLDS = 3
SHARPNESS = 10.0  # until held-out recordings say otherwise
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

    @classmethod
    def learn(
        cls,
        recordings: Sequence[Recording],
        top_hz: float,
        gear_size: int,
        machines: Mapping[str, Kinematics],
        healthy: str | None,
        rng: np.random.Generator,
    ) -> Self:
        counts, rows, signatures = Counter(r.label for r in recordings), [], []
        for number, recording in enumerate(recordings):
            clips = np.clip(CLIPS_PER_CLASS // counts[recording.label], 1, CLIPS_PER_RECORDING)
            machine = recording.machine or ""
            for clip in clips_of(recording, int(clips)):
                view = View.of(clip, recording, top_hz, machines.get(machine, Kinematics()))
                jitter = 1 + rng.uniform(-JITTER, JITTER, JITTERS) / (10 if view.refined else 1)
                signatures.append(
                    view.signatures(list((view.shaft_hz or NO_SPEED_HZ) * jitter), gear_size)
                )
                rows.append(
                    (
                        recording.label,
                        machine,
                        recording.specimen,
                        number,
                        view.lines(),
                        view.any_line().strength,
                    )
                )
        table = pd.DataFrame(
            rows, columns=["label", "machine", "specimen", "recording", "lines", "any_line"]
        )

        bars = _bars(table[table.label == healthy])
        in_health = table.any_line[table.label == healthy].quantile(0.9) + ABOVE_HEALTHY_DB
        any_bar = float(np.fmax(CLEAR_ANYWHERE_DB, in_health))
        chances = pd.DataFrame(
            line_chances(r.lines, bars_of(bars, r.machine)) for r in table.itertuples()
        )
        looked = chances[table.lines.map(bool)].fillna(0).groupby(table.label).mean()
        grouped = table.groupby(["label", "machine"])
        groups, stack = grouped.ngroup().to_numpy(), np.stack(signatures)
        prior = nuisance(len(view.channels), gear_size)

        def fit(clips: np.ndarray) -> Discriminant:
            return Discriminant.fit(
                np.vstack(stack[clips]), groups[clips].repeat(JITTERS), len(grouped), prior
            )

        names = [list(key) for key in grouped.size().index]
        everything = fit(np.ones(len(table), bool))
        learned = cls(
            top_hz,
            gear_size,
            names,
            bars,
            any_bar,
            looked.to_dict("index"),
            SHARPNESS,
            FAR,
            everything,
        )

        # Calibrate on specimens, or failing that recordings, that a fit has not seen.
        by_specimen = bool((table.groupby("label").specimen.nunique() > 1).all())
        unit = table.specimen.fillna("") if by_specimen else table.recording
        places = unit.groupby(table.label).rank(method="dense")
        folds = (places % FOLDS).where(places.groupby(table.label).transform("max") > 1).to_numpy()
        unseen = np.full((len(table), len(learned.labels)), np.nan)
        for fold in np.unique(folds[np.isfinite(folds)]):
            unseen[folds == fold] = learned.by_label(
                fit(folds != fold).distances(stack[folds == fold, 0])
            )
        tested = np.isfinite(folds)
        if not tested.any():
            return replace(learned, far=FAR * LONE_FAR) if len(learned.labels) == 1 else learned
        truth = np.searchsorted(learned.labels, table.label[tested])
        from_lines = [
            learned.line_logits(c.dropna().to_dict()) for _, c in chances[tested].iterrows()
        ]
        sharpness = _sharpness(
            unseen[tested], np.array(from_lines), truth, table.recording[tested].nunique()
        )
        own = unseen[tested][np.arange(len(truth)), truth]
        if len(learned.labels) == 1:  # the more recordings, the less is left to assume
            assumed = FAR * max(0.75, LONE_FAR / table.recording.nunique() ** 0.25)
            far = max(assumed, 1.5 * float(np.quantile(own, 0.95)))
        else:
            far = max(FAR, float(np.quantile(own, 0.95))) if by_specimen else FAR
        return replace(learned, sharpness=sharpness, far=far)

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


def _bars(healthy: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Some lines are there in health too, such as the planets passing the sensor."""
    bars = {}
    for machine, clips in healthy.groupby("machine"):
        strengths = pd.DataFrame(
            {f: line.strength for f, line in lines.items()} for lines in clips.lines
        )
        bars[str(machine)] = (
            (strengths.quantile(0.9) + ABOVE_HEALTHY_DB).clip(lower=CLEAR_DB).to_dict()
        )
    return bars


def posterior(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _sharpness(
    distances: np.ndarray, from_lines: np.ndarray, truth: np.ndarray, recordings: int
) -> float:
    """The likeliest on held-out clips, with a prior that a few easy recordings cannot override."""
    candidates = np.geomspace(0.2, 60, 40)
    chances = posterior(from_lines - candidates[:, None, None] * np.log(distances))
    fit = recordings * np.log(chances[:, np.arange(len(truth)), truth] + 1e-6).mean(axis=1)
    return float(candidates[np.argmax(fit - np.log(candidates / SHARPNESS) ** 2 / 2)])

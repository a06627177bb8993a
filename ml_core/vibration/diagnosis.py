"""The answer for one recording, and what every vibration model shares in giving it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ml_core.bundle import Model
from ml_core.errors import ModelError
from ml_core.vibration.dsp import quality
from ml_core.vibration.recording import Recording
from ml_core.vibration.thresholds import Thresholds

UNUSABLE = "unusable"
UNKNOWN = "unknown"
FACTS = ("rpm", "machine", "point", "load", "unit", "file")
NUMBERS = ("confidence", "health_index", "velocity_rms_mm_s")


@dataclass(frozen=True)
class Diagnosis:
    verdict: str
    best_guess: str
    confidence: float
    reason: str | None = None
    evidence: str | None = None
    health_index: float | None = None
    velocity_rms_mm_s: float | None = None


class Diagnoser(Model, ABC):
    """A vibration model."""

    labels: list[str]
    channels: int

    @abstractmethod
    def diagnose(self, recording: Recording) -> Diagnosis: ...

    @abstractmethod
    def clip_length(self, recording: Recording) -> int:
        """How many of the recording's samples evaluation shows the model at a time."""

    def attended(self, recording: Recording) -> np.ndarray | None:
        """A weight for each sample, from a model that reads the waveform itself."""
        return None

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A row per recording: `samples`, `rate_hz`, and any of FACTS."""
        answers = []
        for number, row in enumerate(frame.to_dict("records"), start=1):
            try:
                diagnosis = self.diagnose(recording_in(row))
            except ModelError as error:
                raise ModelError(f"Row {number}: {error}.") from error
            answers.append({"file": _given(row, "file"), **asdict(diagnosis)})
        columns = ["file", *(field.name for field in fields(Diagnosis))]
        return pd.DataFrame(answers, frame.index, columns).astype(dict.fromkeys(NUMBERS, float))


class Classifier(Diagnoser, ABC):
    """Names what labels have taught it. A broken sensor is caught before it can pass for a fault.

    One that works `by_order` gains from a recording that is resampled to a steady speed.
    """

    by_order: ClassVar[bool] = False
    machines_seen: list[str]
    thresholds: Thresholds

    @abstractmethod
    def misfit(self, recording: Recording) -> str | None:
        """Why this model cannot judge a sound recording, if it cannot."""

    @abstractmethod
    def judge(self, recording: Recording) -> Diagnosis:
        """The answer for finite samples. It must give a best guess even for a misfit."""

    def diagnose(self, recording: Recording) -> Diagnosis:
        samples = recording.samples[:]
        if samples.shape[1] != self.channels:
            raise ModelError(
                f"the model takes {self.channels} channel(s) and was given {samples.shape[1]}"
            )
        reason = quality.flaw(samples) or self.misfit(recording)
        if not reason:
            return self.judge(replace(recording, samples=samples))
        finite = np.nan_to_num(samples, posinf=0, neginf=0)
        stand_in = finite if len(finite) else np.zeros((1, self.channels))
        guess = self.judge(replace(recording, samples=stand_in)).best_guess
        return Diagnosis(UNUSABLE, guess, 0.0, reason)


def healthy_label(labels: Sequence[str], named: str | None) -> str | None:
    """The label that the settings name, else `normal` or `healthy`, in any letter case."""
    wanted = (named.casefold(),) if named else ("normal", "healthy")
    return next((label for label in labels if label.casefold() in wanted), None)


def _given(row: dict[Hashable, Any], key: str) -> Any:
    return None if pd.isna(row.get(key)) else row[key]


def recording_in(row: dict[Any, Any]) -> Recording:
    try:
        samples = np.asarray(row["samples"], dtype=np.float64)
        rate_hz, rpm = float(row["rate_hz"]), _given(row, "rpm")
        rpm = None if rpm is None else float(rpm)
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(
            "`samples` must be an array of numbers, `rate_hz` and `rpm` numbers"
        ) from error
    if samples.ndim not in (1, 2):
        raise ModelError("`samples` must have the shape (time) or (time, channels)")
    if not 1 <= rate_hz < 1e9:
        raise ModelError(f"`rate_hz` is {rate_hz:g}, which is no sampling rate")
    if not 0 <= (rpm or 0) < 1e9:
        raise ModelError(f"`rpm` is {rpm:g}, which is no speed")
    if samples.ndim == 1:
        samples = samples[:, None]
    elif 0 < len(samples) < samples.shape[1]:
        samples = samples.T
    given = {name: _given(row, name) for name in ("machine", "point", "load", "unit")}
    named: dict[str, Any] = {name: str(fact) for name, fact in given.items() if fact is not None}
    return Recording(samples, rate_hz, rpm, **named)

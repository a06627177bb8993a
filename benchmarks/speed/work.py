"""What each side of a benchmark is asked for, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    """`folder` holds the inputs that a row has prepared for both sides."""

    large: bool
    folder: Path
    device: str

    @property
    def steps_factor(self) -> int:
        """A GPU records its step once in a training, so it needs more to show its pace."""
        return 1 if self.device == "cpu" else 48


@dataclass(frozen=True)
class Work:
    """Only `run` is timed. It gets through `amount`, in the row's unit, and can be repeated."""

    run: Callable[[], object]
    amount: float

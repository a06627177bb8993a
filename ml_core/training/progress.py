"""What a training reports and keeps as it goes. Free of torch, for any caller."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Epoch:
    """`stage` names the fit, `number` counts from 1, and `of` is the most there will be.

    One that is `restored` ran before a checkpoint, so the network is not as it was then.
    """

    stage: str
    number: int
    of: int
    figures: dict[str, float]
    restored: bool = False


OnEpoch = Callable[[Epoch], None]


def ignore(epoch: Epoch) -> None:
    """The listener of a training that nobody watches."""


@dataclass
class Keeping:
    """Where the trainings of one fit keep their checkpoints. They are numbered as they start."""

    folder: Path
    every_s: float
    on_saved: Callable[[Path], None] | None
    saved_at: float
    started: int = 0


KEEPING: ContextVar[Keeping | None] = ContextVar("keeping", default=None)


@contextmanager
def checkpoints_in(
    folder: Path, every_s: float = 60, on_saved: Callable[[Path], None] | None = None
) -> Iterator[None]:
    """Trainings within save their state this often, and go on from any that they find there.

    The folder must be for one fit alone: the same data, settings and seed.
    """
    token = KEEPING.set(Keeping(folder, every_s, on_saved, time.monotonic()))
    try:
        yield
    finally:
        KEEPING.reset(token)

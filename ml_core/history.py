"""What a training reports as it goes. Free of torch, so that any caller can listen."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    """`stage` names the fit, `number` counts from 1, and `of` is the most there will be."""

    stage: str
    number: int
    of: int
    figures: dict[str, float]


OnEpoch = Callable[[Epoch], None]


def ignore(epoch: Epoch) -> None:
    """The listener of a training that nobody watches."""

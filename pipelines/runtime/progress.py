"""Shows long work's progress on standard error: a bar at a terminal, a few lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)

from ml_core.training.progress import Epoch, OnEpoch

LINE_S = 5


def progress_in_time(doing: str) -> Callable[[datetime], None]:
    """For work that goes through a history. What is done in seconds says nothing."""
    said = time.monotonic()

    def show(reached: datetime) -> None:
        nonlocal said
        if time.monotonic() - said > LINE_S:
            print(f"{doing} up to {reached:%Y-%m-%d %H:%M %Z}", file=sys.stderr, flush=True)
            said = time.monotonic()

    return show


@contextmanager
def training_progress(name: str) -> Iterator[OnEpoch]:
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    tasks: dict[str | None, TaskID] = {}
    bar = Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=600,
    )

    def show(epoch: Epoch) -> None:
        text = f"{name}: {epoch.stage}, loss {epoch.figures['loss']:.3g}"
        if epoch.stage not in tasks:
            for finished in tasks.values():
                bar.update(finished, visible=False)
            tasks[epoch.stage] = bar.add_task(text, total=epoch.of, completed=epoch.number)
        bar.update(tasks[epoch.stage], description=text, completed=epoch.number)
        if not console.is_terminal and (epoch.number == 1 or epoch.number % 10 == 0):
            console.print(f"{text}, epoch {epoch.number} of at most {epoch.of}")

    with bar:
        tasks[None] = bar.add_task(f"{name}: starting to train", total=None)
        yield show

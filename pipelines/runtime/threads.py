"""Works on several recordings at once. Their FFTs leave Python's lock to the other threads."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

MOST_THREADS = 4  # each holds a recording's spectra, and more would only wait for the lock


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`. Little is begun ahead, so that an error or Ctrl-C ends it soon."""
    count = min(MOST_THREADS, os.process_cpu_count() or 1)
    with ThreadPoolExecutor(count) as pool:
        yield from pool.map(work, items, buffersize=2 * count)

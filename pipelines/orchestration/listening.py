"""Keeps a listener on each monitor whose server says some values only once."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipelines.errors import USER_ERRORS
from pipelines.roles import Inbox
from pipelines.site.file import load_site
from pipelines.site.monitor import Monitor

RETRY_S = 5
IDLE_S = 600  # after which a server that needed no listener is asked again


@contextmanager
def listening(root: Path) -> Iterator[None]:
    stop = threading.Event()
    threads: dict[str, threading.Thread] = {}

    def keep_up() -> None:
        while not stop.is_set():
            with suppress(*USER_ERRORS):  # the daemon reports a mistake in the site file
                for name, monitor in load_site(root).monitors.items():
                    is_on = name in threads and threads[name].is_alive()
                    if getattr(monitor.settings, "opcua", None) and not is_on:
                        thread = threading.Thread(target=_listen, args=(monitor, stop), daemon=True)
                        thread.start()
                        threads[name] = thread
            stop.wait(RETRY_S)

    threading.Thread(target=keep_up, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
        for thread in list(threads.values()):
            thread.join(RETRY_S)


def _listen(monitor: Monitor, stop: threading.Event) -> None:
    """Until it is stopped, or the monitor's source is changed."""

    def goes_on(seconds: float) -> bool:
        if stop.wait(seconds):
            return False
        with suppress(*USER_ERRORS):
            present = load_site(monitor.root).monitors.get(monitor.name)
            return bool(present and _source(present) == _source(monitor))
        return True

    said, turns = None, 0
    while all(goes_on(RETRY_S) for _ in range(turns)) and goes_on(0):
        try:
            said, turns = None, 1 if Inbox.of(monitor).listen(goes_on) else IDLE_S // RETRY_S
        except (*USER_ERRORS, OSError) as error:
            if str(error) != said:
                print(f"{monitor.name}: cannot listen ({error}); trying again", file=sys.stderr)
            said, turns = str(error), 1


def _source(monitor: Monitor) -> object:
    return getattr(monitor.settings, "opcua", None)

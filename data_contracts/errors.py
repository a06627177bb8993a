"""The exceptions that a user's data can cause, and how they are worded."""

import difflib
import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class DataError(ValueError):
    """A file cannot be used as it is. The message gives the cause, and any remedy."""


class UnavailableError(DataError):
    """The system, not the file's content, stands in the way. The next try may succeed."""


class SettingNeededError(DataError):
    """The file can be read in two ways, and `setting` would say which."""

    def __init__(self, message: str, setting: str) -> None:
        super().__init__(message)
        self.setting = setting


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, cut short if there are many."""
    shown = list(names)
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def suggestion(typed: str, valid: Iterable[str]) -> str:
    """The end of a message about a mistyped name."""
    names = {name.casefold(): name for name in valid}
    nearest = difflib.get_close_matches(typed.casefold(), list(names), n=1, cutoff=0.4)
    if nearest:
        return f'Did you mean "{names[nearest[0]]}"?'
    return f"Valid are: {listing(names.values(), 20)}."


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """On damaged input a format's library raises whatever it runs into."""
    try:
        yield
    except DataError, MemoryError:
        raise
    except BaseException as error:
        # A library written in Rust panics with an exception that is no Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        detail = " ".join(str(error).split())[:120]
        raise DataError(f"it is cut short or is no {kind} file ({detail})") from error

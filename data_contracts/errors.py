"""The one exception that a user's data can cause."""

import difflib
from collections.abc import Iterable


class DataError(ValueError):
    """A file cannot be used as it is. The message gives the cause, and any remedy."""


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

"""Keeps credentials out of messages."""

import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus, unquote

KEYED = r"(?i)\b(?:password|passwd|pwd|pass|secret|token|key|sig)=(\{[^}]*\}|[^;&\s]+)"
LONGEST_CAUSE = 300


def without_secrets(text: str) -> str:
    """Takes the user and password out of any address."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def secrets_in(address: str) -> list[str]:
    """Its password, and what its parameters give as one, also within an ODBC string."""
    return [*re.findall(r"://[^/:@]*:(.+)@", address), *re.findall(KEYED, unquote(address))]


def cause_of(error: BaseException, secrets: Iterable[str]) -> str:
    """A library's message, on one line and fit to be stored."""
    text = " ".join(str(error).split()) or type(error).__name__
    forms = {form(s) for s in secrets if s for form in (str, quote, quote_plus, unquote)}
    for secret in sorted(forms, key=len, reverse=True):
        text = text.replace(secret, "***")
    return without_secrets(text)[:LONGEST_CAUSE].rstrip(".")

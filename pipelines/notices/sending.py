"""Hands one notice to a service. An address often holds a secret, so no message repeats it."""

import logging
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from pipelines.notices.messages import Message

TIMEOUT_S = 10
KINDS = {"danger": "failure", "alert": "warning", "info": "info", None: "success"}
# These take no plain JSON: Teams reports success and shows nothing, and Google Chat refuses it.
CHAT = re.compile(
    r"https://([^/]+\.(logic\.azure|api\.powerplatform)\.com|chat\.googleapis\.com)(:\d+)?/"
)


class NotSentError(Exception):
    """`wait_s` is what the service asked for in `Retry-After`."""

    def __init__(self, problem: str, wait_s: float = 0) -> None:
        super().__init__(problem)
        self.wait_s = wait_s


def post(address: str, body: dict[str, Any]) -> None:
    import requests  # slow to import, and seldom needed

    try:
        answer = requests.post(address, json=body, timeout=TIMEOUT_S, allow_redirects=False)
    except requests.RequestException as error:
        raise NotSentError(f"it cannot be reached ({type(error).__name__})") from None
    if not 200 <= answer.status_code < 300:
        raise _refusal(answer)


def send(address: str, message: Message) -> None:
    """Through Apprise, which turns the text into each service's own format."""
    from unittest.mock import patch

    import apprise
    import requests

    logging.getLogger("apprise").propagate = False  # its warnings may quote the address
    asset = apprise.AppriseAsset(
        app_id="plantwatch", app_desc="plantwatch", image_url_mask="", image_url_logo=""
    )
    if not (sender := apprise.Apprise(asset=asset)).add(address):
        raise NotSentError("Apprise does not know this form of address")
    service: Any = sender[0]
    is_marked = service.notify_format == apprise.NotifyFormat.MARKDOWN  # and takes nothing else
    text, form = (message.markdown, "markdown") if is_marked else (message.text, "text")
    answers = []
    hooks = {"response": [lambda answer, **_: answers.append(answer)]}
    # Apprise keeps a service's answer to itself, and with it `Retry-After`.
    with patch.object(requests.sessions, "default_hooks", lambda: hooks):
        result = sender.notify(
            text, message.title, KINDS[message.severity], form, timeout=3 * TIMEOUT_S
        )
    if not result:
        refused = [answer for answer in answers if not answer.ok]
        raise _refusal(refused[-1]) if refused else NotSentError("it cannot be reached, or refuses")


def _refusal(answer: Any) -> NotSentError:
    asked, wait_s = answer.headers.get("Retry-After", "").strip(), 0.0
    with suppress(ValueError, OverflowError):
        is_date = not asked.isdigit()
        wait_s = parsedate_to_datetime(asked).timestamp() - time.time() if is_date else float(asked)
    return NotSentError(f"it answered {answer.status_code}", wait_s)

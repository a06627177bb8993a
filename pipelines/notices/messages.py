"""What a notice says: to people in plain text, and to programs as JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from data_contracts.errors import listing
from pipelines.findings.conditions import ranked

MOST_CHARACTERS = 2800  # the chat services take more, even with their escapes
MARKUP = r"[][<>*`~\\]|(?<![^\W_])_|_(?![^\W_])"  # within a word, _ is none
POSTED = ["id", "category", "subject", "severity", "state", "start", "end", "file", "sentence"]
POSTED += ["action", "event", "monitor", "simulated", "link"]


@dataclass(frozen=True)
class Message:
    """`severity` is the worst that stands, if any does."""

    title: str
    text: str
    severity: str | None = None

    @property
    def markdown(self) -> str:
        """With no more escapes than it needs, as Google Chat shows them."""

        def marked(line: str) -> str:
            if re.fullmatch(r"https?://[^\s()<>]+", line):
                return f"[Open in plantwatch]({line})"
            return re.sub(MARKUP, r"\\\g<0>", line)

        return "  \n".join(map(marked, self.text.splitlines()))


def posted(notice: pd.Series) -> dict[str, Any]:
    body: dict[str, Any] = json.loads(notice[POSTED].to_json(date_format="iso"))
    if notice.event == "closed":
        body["category"] = "ended"
    # Slack shows this key, and reads what is in angle brackets as links and mentions.
    return body | {"text": _headline(notice).replace("<", "&lt;").replace(">", "&gt;")}


def message(notices: pd.DataFrame, app: str) -> Message:
    """One for them all, the most urgent first."""
    notices = ranked(notices)
    first = notices.iloc[0]
    if len(notices) == 1:
        title = f"{_grade(first).capitalize()}: {_source(first)}"
    else:
        title = f"{_counted(notices)} in {listing(notices.monitor.unique(), 3)}"
    return Message(_line(re.sub(MARKUP, " ", title)), _paragraphs(notices, app), _worst(notices))


def digest(notices: pd.DataFrame, standing: pd.DataFrame, app: str) -> Message:
    """The news, and all that still stands. It is sent with neither too, as a sign of life."""
    older = standing[~standing.id.isin(notices.id)].assign(event="stands")
    listed = ranked(pd.concat([notices, older]))
    title = f"Daily digest: {_counted(listed) or 'no findings'}"
    return Message(title, _paragraphs(listed, app) or f"No finding stands.\n{app}", _worst(listed))


def _paragraphs(notices: pd.DataFrame, app: str) -> str:
    def fitting() -> Iterator[str]:
        room = MOST_CHARACTERS
        for count, (_, notice) in enumerate(notices.iterrows()):
            lines = [_headline(notice)[: MOST_CHARACTERS // 2], notice.link]
            if notice.event != "closed":
                lines[:1] = f"{notice.severity.upper()}, {lines[0]}", notice.action
            text = "\n".join(map(_line, filter(None, lines)))
            if (room := room - len(text)) < 0 and count:
                yield f"And {len(notices) - count} more:\n{app}"
                return
            yield text

    return "\n\n".join(fitting())


def _headline(notice: pd.Series) -> str:
    prefixes = {
        "closed": "Closed. ",
        "worsened": f"Worse, now {notice.severity}. ",
        "stands": f"Still {notice.state}. ",
    }
    return f"{_source(notice)}: {prefixes.get(notice.event, '')}{notice.sentence}"


def _source(notice: pd.Series) -> str:
    return f"{notice.monitor}{' (simulated data)' * bool(notice.simulated)}, {notice.subject}"


def _grade(notice: Any) -> str:
    return str("closed" if notice.state == "closed" else notice.severity)


def _counted(notices: pd.DataFrame) -> str:
    return ", ".join(f"{n} {g}" for g, n in Counter(map(_grade, notices.itertuples())).items())


def _worst(ranked_notices: pd.DataFrame) -> str | None:
    return next(iter(ranked_notices.severity[ranked_notices.state != "closed"]), None)


def _line(text: str) -> str:
    """A name with a line break in it must not start a header or a paragraph."""
    return " ".join(text.split())

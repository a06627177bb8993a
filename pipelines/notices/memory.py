"""What a route has been told, and when it is to be tried again."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from data_contracts.storage import atomically

CLOSED = "closed"
UNRATED = "unrated"  # a release without severities sent its notice
FIRST_WAIT_S, LONGEST_WAIT_S = 30, 900
LONGEST_ASKED_S = 86_400


@dataclass
class Memory:
    """`told` has, by monitor and finding, a severity or `CLOSED`. Times are seconds since 1970.

    `begun` are the monitors whose past it has passed over. `address` is a fingerprint.
    """

    told: dict[str, dict[str, str]] = field(default_factory=dict)
    begun: list[str] = field(default_factory=list)
    failures: int = 0
    problem: str | None = None
    retry_at: float = 0
    address: str = ""
    digested_at: float | None = None

    @classmethod
    def load(cls, root: Path, key: str) -> Self:
        path = _path(root, key)
        return cls(**json.loads(path.read_bytes())) if path.exists() else cls()

    def save(self, root: Path, key: str) -> None:
        with atomically(_path(root, key)) as partial:
            partial.write_text(json.dumps(vars(self)), encoding="utf-8")

    def due(self, monitor: str, findings: pd.DataFrame, judged: bool) -> pd.DataFrame:
        """With `news`, and the `event` that it is. `judged`: the monitor has been through its data.

        What had ended by then is no news.
        """
        told = self.told.setdefault(monitor, {})
        news = findings.severity.mask(findings.state == CLOSED, CLOSED)
        for id, now in zip(findings.id, news, strict=True):
            passed = now == CLOSED and id not in told and monitor not in self.begun
            if passed or (judged and now != CLOSED and told.get(id) == UNRATED):
                told[id] = now
        self.begun += [monitor] * (judged and monitor not in self.begun)
        before = findings.id.map(told).astype("str").fillna("")
        event = pd.Series("worsened", findings.index).mask(before.isin(["", CLOSED]), "opened")
        due = (before != news) & ((before != UNRATED) | (news == CLOSED))
        return findings.assign(news=news, event=event.mask(news == CLOSED, CLOSED))[due]

    def sent(self, notices: pd.DataFrame) -> None:
        for notice in notices.itertuples():
            self.told[notice.monitor][notice.id] = notice.news
        self.failures, self.problem, self.retry_at = 0, None, 0

    def failed(self, problem: str, asked_s: float) -> None:
        """The first try again is at once, and then the waits double."""
        wait_s = min(FIRST_WAIT_S * (2 ** min(self.failures, 10) - 1), LONGEST_WAIT_S)
        self.retry_at = time.time() + max(wait_s, min(asked_s, LONGEST_ASKED_S))
        self.failures, self.problem = self.failures + 1, problem


def _path(root: Path, key: str) -> Path:
    return root / "state" / "notices" / f"{key}.json"

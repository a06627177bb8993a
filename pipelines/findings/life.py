"""A finding's life: opened by a condition, and closed by the evidence or by a person.

Nothing else closes one. Its id and its onset never change, and its severity never falls.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from data_contracts.fingerprints import fingerprint
from data_contracts.tables import FINDINGS, SEVERITIES
from pipelines.findings.conditions import Condition, Finding

EVIDENCE = "evidence"
ID_LENGTH = 10
WORDS = ("category", "subject", "sentence", "action", "weight", "page", "owner", "fault", "file")


def reconcile(
    findings: list[Finding],
    conditions: Iterable[Condition],
    is_over: Callable[[Finding], bool],
    names: tuple[str, str],
    now: pd.Timestamp,
) -> list[Finding]:
    """Changes one scope's `findings` in place, and returns the new ones.

    `names` are the monitor's and the scope's. `is_over` is asked where no condition stands.
    """
    known: dict[str, list[Finding]] = {}
    for finding in findings:
        known.setdefault(finding["identity"], []).append(finding)
    opened, ended, standing = [], set[str](), set[str]()
    for condition in sorted(conditions, key=lambda c: (c.ongoing, c.start or now)):
        own = known.setdefault(condition.identity, [])
        found = _match(own, condition, ended)
        if found and _outgrows(condition, found):
            found["ongoing"], found = False, None
        if found:
            _follow(found, condition, now)
        else:
            own.append(found := _opened(condition, names, len(own), now))
            opened.append(found)
        (standing if condition.ongoing else ended).add(found["id"])
    for finding in findings:
        if finding["ongoing"] and finding["id"] not in standing and is_over(finding):
            _end(finding, now)
    return opened


def apply(finding: Finding, entry: Mapping[str, Any]) -> None:
    """What a person did, from the journal."""
    deed, closed = entry["deed"], finding["state"] == "closed"
    finding["entries"] += 1
    if deed in ("dismiss", "repaired", "accept"):
        _close(finding, deed, finding["closed_at"] or entry["at"])
    elif not closed or (deed == "confirm" and finding["ongoing"]):
        finding |= {"state": "acknowledged", "closed_at": None, "closed_by": None}
    elif deed == "confirm" and finding["closed_by"] == "dismiss":
        finding["closed_by"] = EVIDENCE
    if deed == "accept" and finding["recording"]:  # a machine's baseline begins anew
        finding["ongoing"] = False
    if deed == "repaired":  # what shows after the repair is another fault
        finding |= {"ongoing": False, "end": min(finding["end"] or entry["since"], entry["since"])}


def _match(own: list[Finding], condition: Condition, ended: set[str]) -> Finding | None:
    """An alarm's own onset moves as more is seen of it, so any overlap makes it the same."""
    start, end = condition.start, condition.end

    def fits(finding: Finding) -> bool:
        if finding["ongoing"]:
            return condition.ongoing or end >= finding["start"]
        timed = start and end and finding["end"]
        taken = condition.ongoing and finding["id"] in ended
        return bool(timed and not taken and finding["start"] <= end and start <= finding["end"])

    def distance(finding: Finding) -> tuple[Any, ...]:
        apart = abs(finding["start"] - (start or finding["start"]))
        return condition.ongoing and not finding["ongoing"], apart, not finding["ongoing"]

    return min(filter(fits, reversed(own)), key=distance, default=None)


def _outgrows(condition: Condition, finding: Finding) -> bool:
    """What a person has set aside comes back only if new data shows it worse, or another fault."""
    if finding["closed_by"] not in ("dismiss", "accept") or not condition.ongoing:
        return False
    if condition.category == "source_absent":
        return bool(condition.sentence != finding["sentence"])
    newer = condition.end and finding["end"] and condition.end > finding["end"]
    renamed = condition.fault and finding["fault"] and condition.fault != finding["fault"]
    return bool(newer and (_is_worse(condition, finding) or renamed))


def _is_worse(condition: Condition, finding: Finding) -> bool:
    return SEVERITIES.index(condition.severity) > SEVERITIES.index(finding["severity"])


def _follow(finding: Finding, condition: Condition, now: pd.Timestamp) -> None:
    behind = condition.end and finding["end"] and condition.end < finding["end"]
    if finding["closed_by"] == "repaired" or (behind and not condition.ongoing):
        return
    finding["end"] = finding["end"] if behind else condition.end
    if finding["closed_by"] == EVIDENCE and condition.ongoing:
        finding |= {"state": "open", "closed_at": None, "closed_by": None}
    if finding["state"] != "closed":
        finding |= {name: getattr(condition, name) for name in (*WORDS, "recording")}
        if _is_worse(condition, finding):
            finding |= {"severity": condition.severity, "state": "open"}
    finding["ongoing"] = True
    if not condition.ongoing:
        _end(finding, now)


def _opened(
    condition: Condition, names: tuple[str, str], number: int, now: pd.Timestamp
) -> Finding:
    finding = dict.fromkeys(FINDINGS.columns) | vars(condition)
    finding |= {
        "id": fingerprint(names, condition.identity, condition.start, number)[:ID_LENGTH],
        "scope": names[1],
        "state": "open",
        "start": condition.start or now,
        "opened_at": now,
        "entries": 0,
    }
    if not condition.ongoing:
        _end(finding, now)
    return finding


def _end(finding: Finding, now: pd.Timestamp) -> None:
    finding["ongoing"] = False
    if finding["state"] != "closed":
        _close(finding, EVIDENCE, now)


def _close(finding: Finding, by: str, at: pd.Timestamp) -> None:
    finding |= {"state": "closed", "closed_by": by, "closed_at": at}

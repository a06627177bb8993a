"""A verdict in words, for the terminal, a finding and a page."""

from collections.abc import Mapping
from typing import Any

from ml_core.vibration.condition.state import DANGER
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE
from pipelines.findings.conditions import Condition
from pipelines.reports.pages import page_name

FAULTS = {
    "outer": "Outer race damage",
    "inner": "Inner race damage",
    "ball": "Rolling element damage",
    UNKNOWN: "Neither healthy nor like a known fault",
}


def confidence(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{share:.0%}"


def describe(answer: Mapping[str, Any]) -> str:
    if answer["verdict"] == UNUSABLE:
        return f"{answer['file']}: {UNUSABLE} ({answer['reason']})"
    guess = f"best guess {answer['best_guess']}, " * (answer["best_guess"] != answer["verdict"])
    sure = f"{guess}confidence {answer['confidence']:.2f}"
    return f"{answer['file']}: {answer['verdict']} ({sure}): {answer['evidence']}"


def condition_of(row: Mapping[str, Any]) -> Condition:
    """`row` is the last faulty assessment of a stretch, with how many were `seen` in it."""
    novel, dated, danger = row["verdict"] == UNKNOWN, row["time"], row["state"] == DANGER
    what = FAULTS.get(row["verdict"], f"Diagnosed as {row['verdict']}")
    sure = "" if novel else f" (confidence {confidence(row['confidence'])})"
    count = f"{row['seen']} recording{'s' * (row['seen'] > 1)}"
    if dated:
        seen = f"Seen since {row['since']:%Y-%m-%d}, in {count}."
    elif row["seen"] > 1:
        seen = f"Seen in {count} without a date, such as {row['file']}."
    else:
        seen = f"Seen in {row['file']}, which has no date."
    if danger and row["rms"]:
        seen += f" Its RMS is {row['rms'] / row['baseline_rms']:.1f} times its baseline."
    return Condition(
        "unknown_condition" if novel else "machine_fault",
        row["identity"],
        row["name"] if dated or row["machine"] else row["file"],
        f"{what}{sure}: {row['evidence']}. {seen}",
        "Inspect the machine now." if danger else "Plan an inspection.",
        row["state"],
        row["since"],
        row["at"],
        row["ongoing"],
        row["confidence"],
        page_name("machine", row["name"]),
        owner=row["name"],
        fault=row["verdict"],
        file=row["file"],
        recording=row["recording"],
    )

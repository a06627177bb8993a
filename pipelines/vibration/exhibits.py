"""One recording's verdict with its evidence, as the report, the app and `score` show it."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ml_core.vibration.condition.assessment import EITHER
from ml_core.vibration.condition.indicators import steadied
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE, Diagnoser
from ml_core.vibration.evidence import evidence_of
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from pipelines.reports import subjects
from pipelines.reports.pages import Badge, Block, Facts, Heading, Noted, Table, Text
from pipelines.vibration import spectrum_charts, terms
from pipelines.vibration.by_machine import column_of
from pipelines.vibration.wording import confidence, spelt_out

# The few that an analyst reads first. `export` has them all.
INDICATORS = ["acceleration_rms_g", "peak_g", "crest_factor", "kurtosis"]
INDICATORS += ["1x_mm_s", "2x_mm_s", "measured_rpm"]
MOST_LINES = 2**14  # of a spectrum in a file


def badge(verdict: str, faulty: bool) -> Badge:
    if verdict in (subjects.AT_REST, subjects.LEARNING) or (verdict == UNKNOWN and not faulty):
        return Badge(verdict, "plain")
    return Badge(verdict, "warn" if verdict == UNUSABLE else "bad" if faulty else "good")


def summary(answer: Mapping[str, Any]) -> list[Block]:
    level, guess = answer["health_index"], answer["verdict"] == UNKNOWN and answer["best_guess"]
    facts = {
        "Verdict": badge(answer.get("words") or spelt_out(answer["verdict"]), answer["faulty"]),
        "Best guess": spelt_out(guess) if guess else None,
        "Confidence": confidence(answer["confidence"]),
        terms.HEALTH_INDEX: None if level is None else Noted(level, ["over 1 is a symptom"]),
        "Velocity RMS, mm/s": answer["velocity_rms_mm_s"],
        "Point": answer.get("point"),
        "Recorded": answer.get("time"),
        "Nominal speed, rpm": answer["rpm"],
    }
    why = answer["reason"] if answer["verdict"] == UNUSABLE else answer["evidence"]
    return [Heading(answer["file"]), Facts(facts), Text(f"Why: {why}.")]


def indicators(row: Mapping[str, Any]) -> list[Block]:
    """`row` is from `ByMachine.read`, with INDICATORS."""
    count, calibrated = int(row["channels"] or 0), bool(row["calibrated"])
    table = pd.DataFrame(
        {
            terms.title(name, calibrated): [row.get(column_of(name, n)) for n in range(count)]
            for name in INDICATORS
            if calibrated or not name.endswith("_mm_s")
        }
    )
    table.insert(0, "Channel", channel_names(row))
    return [Table(table.dropna(axis=1, how="all"))] if count else []


def channel_names(row: Mapping[str, Any]) -> list[str]:
    count = int(row["channels"] or 0)
    return list(row["channel"].split("+", count - 1)) if count else []


def diagnosed(answer: Mapping[str, Any], machine: Kinematics, clear: str | None) -> list[str]:
    """The faults with a line that the verdict names. Or else the one whose line is `clear`."""
    named = re.split(f";|{EITHER}", f"{answer['verdict']};{answer.get('faults')}")
    found = [fault for fault in machine.faults if fault in named] or filter(None, [clear])
    return list(found) if answer["faulty"] else []


def evidence(
    answer: Mapping[str, Any], model: Diagnoser | None, recording: Recording, machine: Kinematics
) -> list[Block]:
    if answer["verdict"] == UNUSABLE:
        return []
    seen = evidence_of(recording := steadied(recording), machine)
    spectra = spectrum_charts.Spectra(seen, machine, diagnosed(answer, machine, seen.fault))
    return [spectrum_charts.attended(recording, seen, model), *spectra.charts(MOST_LINES)]

"""One recording's verdict with its evidence, as the report and `score --report` show it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ml_core.vibration.condition.indicators import Indicators, steadied
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE, Diagnoser
from ml_core.vibration.dsp.lines import HARMONICS
from ml_core.vibration.evidence import Evidence, evidence_of
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from pipelines.reports import charts
from pipelines.reports.pages import Badge, Block, Chart, Facts, Heading, Table, Text
from pipelines.site.monitor import Monitor
from pipelines.vibration.wording import confidence

# The share of the samples that lie below each shade of attention, and its colour.
SHADES = (("more attention", 0.75, "#f0a030"), ("most", 0.93, charts.RED))
INDICATORS = {
    "acceleration_rms_g": "RMS, g",
    "acceleration_rms": "RMS",
    "peak_g": "Peak, g",
    "peak": "Peak",
    "crest_factor": "Crest factor",
    "kurtosis": "Kurtosis",
    "1x_mm_s": "1×, mm/s",
    "2x_mm_s": "2×, mm/s",
    "measured_rpm": "Measured rpm",
}
WAVEFORM_BUCKETS = 1500
SPECTRUM_BUCKETS = 4000


def badge(verdict: str, faulty: bool) -> Badge:
    if verdict in ("at rest", "learning") or (verdict == UNKNOWN and not faulty):
        return Badge(verdict, "plain")
    return Badge(verdict, "warn" if verdict == UNUSABLE else "bad" if faulty else "good")


def summary(answer: Mapping[str, Any]) -> list[Block]:
    facts = {
        "Verdict": badge(answer["verdict"], answer["faulty"]),
        "Best guess": answer["best_guess"] if answer["verdict"] == UNKNOWN else None,
        "Confidence": confidence(answer["confidence"]),
        "Health index": answer["health_index"],
        "Velocity RMS, mm/s": answer["velocity_rms_mm_s"],
        "Point": answer.get("point"),
        "Recorded": answer.get("time"),
        "Nominal rpm": answer["rpm"],
    }
    why = answer["reason"] if answer["verdict"] == UNUSABLE else answer["evidence"]
    return [Heading(answer["file"]), Facts(facts), Text(f"Why: {why}.")]


def indicators(seen: Indicators, channel: str) -> Table:
    """The few that an analyst reads first. `export` has them all."""
    shown = pd.DataFrame(seen.shown(), channel.split("+", len(seen.channels) - 1))
    table = shown.filter(INDICATORS).rename(columns=INDICATORS)
    return Table(table.rename_axis("Channel").reset_index())


def evidence(
    answer: Mapping[str, Any],
    model: Diagnoser,
    recording: Recording,
    monitor: Monitor,
) -> list[Block]:
    if answer["verdict"] == UNUSABLE:
        return []
    name = recording.machine or (model.plant.only_machine if hasattr(model, "plant") else None)
    machine, recording = monitor.machine(name).kinematics(), steadied(recording)
    seen = evidence_of(model, recording, machine)
    return [_waveform(seen, recording), _spectrum(seen, machine), _envelope(seen, machine)]


def _waveform(seen: Evidence, recording: Recording) -> Chart:
    milliseconds = np.arange(len(seen.waveform)) * 1000 / recording.rate_hz
    traces = [charts.line(milliseconds, seen.waveform, "signal", "#9db1c9", WAVEFORM_BUCKETS)]
    for name, share, colour in SHADES:
        chosen = seen.attention > np.quantile(seen.attention, share)
        chosen[1:] |= chosen[:-1]  # a lone sample would draw nothing
        part = np.where(chosen, seen.waveform, np.nan)
        traces.append(charts.line(milliseconds, part, name, colour, WAVEFORM_BUCKETS))
    low, high = seen.band_hz
    what = (
        "how much each sample moves the network's answer"
        if seen.by_network
        else f"the envelope from {low:.0f} to {high:.0f} Hz, in which the model looks for impacts"
    )
    return charts.chart(traces, "ms", "signal", f"The waveform, coloured by {what}.")


def _spectrum(seen: Evidence, machine: Kinematics) -> Chart:
    floor = np.quantile(seen.amplitude, 0.1) or 1e-12
    decibels, traces = 20 * np.log10(np.maximum(seen.amplitude, floor)), []
    if shaft_hz := seen.shaft_hz:
        lines = {"shaft": [shaft_hz]} | {f: [o * shaft_hz] for f, o in machine.faults.items()}
        if machine.mesh:
            lines["gear mesh"] = list(HARMONICS * machine.mesh * shaft_hz)
        traces += _marks(lines, seen.hz[-1], decibels, machine)
    traces.append(charts.line(seen.hz, decibels, "spectrum", charts.INK, SPECTRUM_BUCKETS))
    return charts.chart(traces, "Hz", "amplitude, dB", "The spectrum. Drag to zoom in.")


def _envelope(seen: Evidence, machine: Kinematics) -> Chart:
    x = seen.envelope_hz / (seen.shaft_hz or 1)
    traces = [charts.line(x, seen.depth, "envelope spectrum", charts.INK, SPECTRUM_BUCKETS)]
    caption = "The envelope spectrum from {:.0f} to {:.0f} Hz".format(*seen.band_hz)
    if not seen.shaft_hz:
        return charts.chart(traces, "Hz", "depth", f"{caption}. With an rpm, it is in orders.")
    lines = {fault: (HARMONICS * order).tolist() for fault, order in machine.faults.items()}
    traces[:0] = _marks(lines, x[-1], seen.depth, machine)
    marked = (
        "A fault shows as peaks on its dotted lines" if lines else "A geometry would mark faults"
    )
    caption += f", at {60 * seen.shaft_hz:.0f} rpm. {marked}."
    return charts.chart(traces, "events per shaft turn", "depth of modulation", caption)


def _marks(
    lines: dict[str, list[float]], end: float, over: np.ndarray, machine: Kinematics
) -> list[charts.Part]:
    """A fault has the same colour in both spectra."""
    names = list(dict.fromkeys([*machine.faults, *lines]))
    return [
        charts.marks([place for place in places if place <= end], over, name, names.index(name))
        for name, places in lines.items()
    ]

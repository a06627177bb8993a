"""A recording's waveform and spectra, with the lines at which its machine's faults would show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml_core.vibration.diagnosis import Diagnoser
from ml_core.vibration.dsp.lines import HARMONICS
from ml_core.vibration.evidence import Evidence, attention
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from pipelines.reports import charts
from pipelines.reports.charts import Part
from pipelines.reports.pages import Chart, Cursors
from pipelines.vibration import terms

# The share of the samples that lie below each shade of attention, and its colour.
SHADES = (("more attention", 0.75, "#f0a030"), ("most", 0.93, charts.RED))
BASELINE, HIGHLIGHT = "#4fb57c", "rgba(200,48,31,0.28)"
OVER_IT = "rgba(28,36,48,0.8)"  # through which the baseline shows
NO_UNIT = "sensor's units"
MOST_ATTENDED, MOST_SAMPLES, MOST_DRAWN, MOST_STACKED = 2**12, 2**20, 2**16, 1600
HEADROOM = 1.25  # times the highest peak, for the labels


def waveform(recording: Recording, seen: Evidence) -> Chart:
    part, step_s = recording.middle(MOST_SAMPLES), 1 / recording.rate_hz
    left_out = len(recording.samples) - len(part.samples)
    samples = part.samples[:][:, seen.channel]
    trace = charts.even_line(
        left_out // 2 * step_s, step_s, samples, "signal", charts.INK, MOST_DRAWN
    )
    caption = "The middle of the waveform." if left_out else "The waveform."
    return charts.chart([trace], "seconds", seen.unit or NO_UNIT, caption)


def attended(recording: Recording, seen: Evidence, model: Diagnoser | None) -> Chart:
    samples, weights, by_network = attention(recording, seen, model)
    parts = {"signal": (samples, "#9db1c9")}
    for name, share, colour in SHADES:
        chosen = weights > np.quantile(weights, share)
        chosen[1:] |= chosen[:-1]  # a lone sample would draw nothing
        parts[name] = np.where(chosen, samples, np.nan), colour
    traces = [
        charts.even_line(0, 1000 / recording.rate_hz, values, name, colour, MOST_ATTENDED)
        for name, (values, colour) in parts.items()
    ]
    low, high = seen.band_hz
    what = (
        "how much each sample moves the network's answer"
        if by_network
        else f"the envelope from {low:.0f} to {high:.0f} Hz, in which the model looks for impacts"
    )
    return charts.chart(traces, "ms", seen.unit or NO_UNIT, f"The waveform, coloured by {what}.")


@dataclass(frozen=True)
class Spectra:
    """`baseline` is a healthy recording's evidence, with its name, of the same channel and band."""

    seen: Evidence
    machine: Kinematics
    diagnosed: Sequence[str]
    baseline: tuple[Evidence, str] | None = None

    def charts(self, most: int) -> list[Chart]:
        return [self.chart(kind, most) for kind in ("velocity", "acceleration", "envelope")]

    def chart(self, kind: str, most: int) -> Chart:
        drawn = [(self.seen, f"{kind} spectrum", OVER_IT)]
        drawn[:0] = [(*self.baseline, BASELINE)] if self.baseline else []
        series = [_scaled(kind, own) for own, *_ in drawn]
        traces = [
            charts.even_line(*own, name, colour, most)
            for own, (_, name, colour) in zip(series, drawn, strict=True)
        ]
        (first, step, values), unit = series[-1], _x_unit(kind, self.seen)
        top = max(own.max(initial=1e-12) for *_, own in series) * HEADROOM
        bottom = max(np.quantile(values, 0.1), top * 1e-6) if kind == "acceleration" else 0.0
        top *= 3 if bottom else 1
        end = first + step * len(values)
        marks, labels = self._marks(kind, end, bottom, top)
        shaft = self.seen.shaft_hz and (1 if kind == "envelope" else self.seen.shaft_hz)
        scale: Part = {"yaxis_type": "log", "yaxis_dtick": 1} if bottom else {}
        return charts.chart(
            [*marks, *traces],
            unit,
            _y_unit(kind, self.seen),
            self._caption(kind),
            Cursors(unit.split()[0], shaft),
            annotations=labels,
            height=330,
            xaxis_range=[0, end],
            yaxis_range=np.log10([bottom, top]).tolist() if bottom else [0, top],
            **scale,
        )

    def _marks(
        self, kind: str, end: float, bottom: float, top: float
    ) -> tuple[list[Part], list[Part]]:
        """A diagnosed fault's are wide bands with labels, so that its peaks do not hide them."""
        if not (shaft_hz := self.seen.shaft_hz):
            return [], []
        faults, in_envelope = self.machine.faults, kind == "envelope"
        orders = {f: o * (HARMONICS if in_envelope else HARMONICS[:1]) for f, o in faults.items()}
        if not in_envelope:
            orders["shaft"] = HARMONICS[:1]
            orders |= {"gear mesh": HARMONICS * self.machine.mesh} if self.machine.mesh else {}
        traces, labels = [], list[Part]()
        for number, (fault, own) in enumerate(orders.items()):
            if kind == "acceleration" and fault in faults and fault not in self.diagnosed:
                continue  # they would crowd at its lower end
            places = [x for x in own * (1 if in_envelope else shaft_hz) if x <= end]
            colour = charts.COLOURS[number % len(charts.COLOURS)]
            traces.append(charts.marks(places, top, terms.line_name(fault), colour, bottom))
            if fault in self.diagnosed:
                traces[-1] |= {"line_color": HIGHLIGHT, "line_width": 9, "line_dash": "solid"}
                traces[-1] |= {"name": f"{traces[-1]['name']}: diagnosed", "legendrank": 1}
                labels += map(_label, places, _names(terms.line_symbol(fault)), strict=False)
        return traces, labels

    def _caption(self, kind: str) -> str:
        seen = self.seen
        if kind != "envelope":
            unknown = " No `unit` is set, so only its shape counts." * (not seen.unit)
            return f"The {kind} spectrum.{unknown}"
        caption = "The envelope spectrum from {:,.0f} to {:,.0f} Hz".format(*seen.band_hz)
        if not seen.shaft_hz:
            return f"{caption}. With an rpm, it is in orders."
        caption += f", at {60 * seen.shaft_hz:,.0f} rpm."
        if not self.machine.faults:
            return f"{caption} A geometry would mark faults."
        return f"{caption} A fault shows as peaks on its lines."


def waterfall(kind: str, spectra: Sequence[tuple[Evidence, str, str]], leads_to: str) -> Chart:
    """Oldest first, each with its name and its recording's id. All are to one scale."""
    series = [_scaled(kind, seen) for seen, *_ in spectra]
    highest = max(values.max(initial=1e-12) for *_, values in series)
    rise, traces, last = highest / 5, [], spectra[-1][0]
    for number, ((first, step, values), (_, name, id)) in enumerate(
        zip(series, spectra, strict=True)
    ):
        colour = charts.INK if number == len(series) - 1 else charts.BLUE
        x = (first + step * np.arange(len(values))).astype(np.float32)
        trace = charts.line(x, values.astype(np.float32), name, colour, MOST_STACKED, uid=id)
        shown = {"text": trace["y"], "hovertemplate": "%{text:.4~g} at %{x:.5~g}"}
        traces.append(trace | shown | {"y": trace["y"] + np.float32(number * rise)})
    peak = f"{highest:.3g} ({_y_unit(kind, last)})"
    return charts.chart(
        traces,
        _x_unit(kind, last),
        "",
        f"The {kind} spectrum over time. The highest peak is {peak}.",
        leads_to=leads_to,
        height=620,
        showlegend=False,
        yaxis_showgrid=False,
        yaxis_tickvals=(rise * np.arange(len(traces))).tolist(),
        yaxis_ticktext=[trace["name"] for trace in traces],
    )


def _scaled(kind: str, seen: Evidence) -> tuple[float, float, np.ndarray]:
    """Its first place, its step and its heights, in the units of the axes."""
    own = getattr(seen, kind)
    per, times = (seen.shaft_hz or 1, 100) if kind == "envelope" else (1, 1)
    return own.first_hz / per, own.step_hz / per, own.amplitude * times


def _x_unit(kind: str, seen: Evidence) -> str:
    return "orders (events per shaft turn)" if kind == "envelope" and seen.shaft_hz else "Hz"


def _y_unit(kind: str, seen: Evidence) -> str:
    if kind == "envelope":
        return "modulation, %"
    units = ("mm/s RMS", "relative") if kind == "velocity" else ("g RMS", NO_UNIT)
    return units[not seen.unit]


def _names(symbol: str) -> list[str]:
    return [symbol, *(f"{n}×" for n in HARMONICS[1:])]


def _label(x: float, text: str) -> Part:
    font = {"color": charts.RED, "weight": "bold"}
    place = {"x": x, "y": 1, "yref": "paper", "yanchor": "top", "xanchor": "left", "xshift": 4}
    return {"text": charts.label(text), "font": font, "showarrow": False, **place}

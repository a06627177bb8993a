"""A machine's course over time: a line for each sensor, the limits, and what people did."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from data_contracts import tables
from ml_core.vibration.condition.baseline import Baseline, Reference
from ml_core.vibration.condition.indicators import VELOCITY, Indicators
from ml_core.vibration.condition.state import ALERT, DANGER
from ml_core.vibration.condition.symptoms import Channel, limits_of
from ml_core.vibration.thresholds import DEFAULTS
from pipelines.reports import charts, journal
from pipelines.reports.pages import Chart
from pipelines.site.baselines import Baselines
from pipelines.site.monitor import Monitor
from pipelines.vibration import terms
from pipelines.vibration.by_machine import DUTY, column_of
from pipelines.vibration.exhibits import channel_names
from pipelines.vibration.watching import Watches

MARKED = {ALERT: charts.AMBER, DANGER: charts.RED}
USUAL = ("health_index", "rise_db", VELOCITY)
# Of a whole recording, where the others are of a channel: the level to mark, and what it shows.
OVERALL = {
    "health_index": (1.0, "threshold", "The worst symptom against its threshold. Higher is worse."),
    "rise_db": (0.0, "baseline", "The overall level against the baseline."),
}
JUDGED_BY_RISE = re.compile(r"median_kurtosis|.*_mm_s|.*(_hz|envelope|mesh|sidebands|residual)_g")
DRAWN = ["time", "state", "recording", "point", "channel", "own_channel", "geometry"]
MOST_DOTTED = 60  # recordings, each of which gets a dot


def reference_of(baseline: Baseline | None, seen: Indicators) -> Reference | None:
    """Of the healthy modes: a dismissed one excuses only recordings that resemble it."""
    modes = [mode for mode in baseline.modes if mode.origin != "dismissed"] if baseline else []
    return Baseline(modes).reference(seen, DEFAULTS)


def duty_of(rate_hz: float, rpm: Any, load: Any, calibrated: float, channels: float) -> Indicators:
    """Indicators with no values, which is enough to find a baseline by."""
    rpm, load = (None if pd.isna(fact) else fact for fact in (rpm, load))
    return Indicators(rate_hz, rpm, load, bool(calibrated), [{}] * int(channels))


@dataclass(frozen=True)
class Trends:
    """`rows` are one machine's, from `ByMachine.read`. A click on a point `leads_to` an address."""

    monitor: Monitor
    rows: pd.DataFrame
    leads_to: str | None = None

    @cached_property
    def baselines(self) -> dict[tuple[str, str], Baseline]:
        return Watches(self.monitor).baselines_of(self.rows.geometry.iloc[-1])

    @cached_property
    def _events(self) -> list[charts.Part]:
        said = journal.about(self.monitor, self.rows.name.iloc[-1])
        return charts.events(said, self._dated.time, self.monitor.zone)

    @cached_property
    def _dated(self) -> pd.DataFrame:
        """Those that ran. `baselined` flags those since the baseline was last begun anew."""
        # The indicators are the columns with a channel's number.
        columns = self.rows.columns[self.rows.columns.str.contains(" ")]
        columns = [*DRAWN, *OVERALL, *DUTY, *columns]
        rows = self.rows.loc[self.rows.grade.notna() & self.rows.time.notna(), columns]
        accepted = Baselines(self.monitor.folder).read()
        since = accepted.since[accepted.subject == self.rows.name.iloc[-1]].max()
        return rows.assign(point=rows.point.fillna(""), baselined=~(rows.time < since))

    def chart(self, indicator: str) -> Chart | None:
        """None where there is no course to show."""
        calibrated = bool(self.rows.calibrated.max() == 1)
        rows = self._dated[self._dated.calibrated == 1] if "_mm_s" in indicator else self._dated
        lines = list(self._lines(rows, indicator))
        if not any(len(own) > 1 for own, *_ in lines):
            return None
        traces, levels = [], dict[float, tuple[str, str]]()
        title = terms.title(indicator, calibrated)
        for number, (own, values, name, channel) in enumerate(lines):
            colour = charts.COLOURS[number % len(charts.COLOURS)]
            mode = "lines+markers" if len(own) <= MOST_DOTTED else "lines"
            traces.append(self._trace(own, values, name or "running", colour, mode=mode))
            if indicator not in OVERALL:
                traces += self._thresholds(own, indicator, channel, colour, bool(number))
                levels |= self._limits(own, indicator, channel)
        caption = f"{title}. Dotted is each sensor's baseline"
        caption += ", and dashed the rise that is a symptom." if _rises(indicator) else "."
        if indicator in OVERALL:
            level, name, caption = OVERALL[indicator]
            levels = {level: (name, charts.GREY)}
        every = pd.concat([own[["time", "state", "recording"]].assign(y=y) for own, y, *_ in lines])
        for state, own in every[every.state.isin(MARKED)].sort_values("time").groupby("state"):
            traces.append(self._trace(own, own.y, str(state), MARKED[str(state)], mode="markers"))
        # A limit far above would flatten the trend, so it is only named.
        near = {y: words for y, words in levels.items() if y <= max(4 * every.y.max(), 1)}
        caption += "".join(f" Off the chart: {levels[y][0]}." for y in sorted({*levels} - {*near}))
        return charts.chart(
            traces,
            "",
            terms.unit_of(indicator, calibrated) or title,
            caption,
            leads_to=self.leads_to,
            shapes=[charts.level(y, *words) for y, words in near.items()],
            annotations=self._events,
        )

    def _lines(
        self, rows: pd.DataFrame, indicator: str
    ) -> Iterator[tuple[pd.DataFrame, pd.Series, str, int]]:
        """For each sensor and channel: the rows, their values, a name and the channel's number."""
        for (point, sensor), own in rows.groupby(["point", "own_channel"]):
            names = [""] if indicator in OVERALL else channel_names(own.iloc[-1])
            for number, name in enumerate(names):
                column = indicator if indicator in OVERALL else column_of(indicator, number)
                if column in own and len(known := own.dropna(subset=column)):
                    title = f"{point} {name if len(names) > 1 else sensor}".strip()
                    yield known, known[column], title, number

    def _trace(
        self, rows: pd.DataFrame, y: Any, name: str, colour: str, **style: Any
    ) -> charts.Part:
        times = charts.on_the_clock(rows.time, self.monitor.zone)
        about = rows.recording.to_numpy() if self.leads_to else None
        style |= {"connectgaps": True, "marker": {"color": colour, "size": 5}}
        return charts.line(times, np.asarray(y), name, colour, about=about, **style)

    def _reference(self, row: Mapping[str, Any], seen: Indicators) -> Reference | None:
        return reference_of(self.baselines.get((row["point"], row["own_channel"])), seen)

    def _thresholds(
        self, rows: pd.DataFrame, indicator: str, channel: int, colour: str, more: bool
    ) -> list[charts.Part]:
        """They follow the speed and the load of each recording."""
        rows = rows[rows.baselined]
        rows = rows[:: -(-len(rows) // (charts.MOST_POINTS // 4)) or 1]

        @cache
        def levels(*duty: Any) -> tuple[float, float]:
            seen = duty_of(*duty)
            seen = replace(seen, channels=[{indicator: 1.0}] * len(seen.channels))
            reference = self._reference(last, seen)
            if not reference or not (rise := reference.rise(channel, indicator)):
                return np.nan, np.nan
            usual = reference.usual(channel, indicator) or 0.0
            least = DEFAULTS.impact_kurtosis if indicator == "median_kurtosis" else 0
            return usual, max(usual * 10 ** (rise[1] / 20), least)

        if rows.empty:
            return []
        last = rows.iloc[-1]
        usual, raised = np.array([levels(*row.values()) for row in tables.records(rows[DUTY])]).T
        parts = [(usual, "baseline", "dot")] + [(raised, "threshold", "dash")] * _rises(indicator)
        style = {"showlegend": not more, "line_shape": "hvh", "hovertemplate": "%{y:.4~g}"}
        return [
            self._trace(rows, y, name, colour, legendgroup=name, line_dash=dash, **style)
            for y, name, dash in parts
        ]

    def _limits(
        self, rows: pd.DataFrame, indicator: str, channel: int
    ) -> dict[float, tuple[str, str]]:
        """The fixed ones that apply to the sensor now, each with its words and its colour."""
        last = rows.iloc[-1]
        seen = duty_of(*last[DUTY])
        seen = replace(seen, channels=[{VELOCITY: 0.0}] * len(seen.channels))
        train, found = self.monitor.machine(last.geometry).train(), {}
        own = Channel(
            seen, channel, self._reference(last, seen), train, train.point(last.point), DEFAULTS
        )
        if terms.unit_of(indicator, True) and not seen.calibrated:
            return {}
        for limit in (limit for limit in limits_of(own) if limit.indicator == indicator):
            for state in (ALERT, DANGER):
                if y := getattr(limit, state):
                    found[y] = f"{state} at {y:g}", MARKED[state]
        for zone, y in zip("BCD", train.zones_mm_s or (), strict=False):
            if indicator == VELOCITY:
                found[y] = f"ISO 20816-3 zone {zone} at {y:g}", found.get(y, ("", charts.GREY))[1]
        return found


def _rises(indicator: str) -> bool:
    return bool(JUDGED_BY_RISE.fullmatch(indicator))

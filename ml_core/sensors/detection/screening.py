"""What needs no estimate: a dropout, a frozen reading, and a value where none should be."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ml_core.sensors.detection.episodes import NEVER, Episode
from ml_core.sensors.detection.settings import DetectionSettings
from ml_core.sensors.plant import Plant
from ml_core.sensors.profile import Profile, reach
from ml_core.sensors.runs import stretches


def dropouts(values: np.ndarray) -> np.ndarray:
    """Where a tag is missing while others are there. A gap in all of them is no tag's fault."""
    absent = np.isnan(values)
    return absent & ~absent.all(axis=1, keepdims=True)


@dataclass(frozen=True)
class Screened:
    """One screen's answer, each (rows, tags).

    `telling` flags the rows that can show the fault or its end, and `failed` those of them that
    show it. `since` is the row at which it would have begun.
    """

    telling: np.ndarray
    failed: np.ndarray
    since: np.ndarray


@dataclass
class Screens:
    """Each tag's runs so far: of one reading (a rest), of none (a gap), and beyond its reach."""

    reading: np.ndarray
    steps: np.ndarray  # (tags, steps recalled), the latest last
    rest_rows: np.ndarray
    rest_start: np.ndarray
    rest_limit: np.ndarray
    gap_rows: np.ndarray
    gap_start: np.ndarray
    leapt: np.ndarray

    @classmethod
    def empty(cls, tags: int, settings: DetectionSettings) -> Self:
        rest_rows, rest_start, gap_rows, gap_start = np.zeros((4, tags), np.int64)
        steps = np.full((tags, settings.steps_recalled), np.inf)
        rest = rest_rows, rest_start, np.full(tags, np.inf)
        return cls(np.full(tags, np.nan), steps, *rest, gap_rows, gap_start, np.zeros(tags, bool))

    def restart(self, tag: int) -> None:
        self.reading[tag], self.rest_limit[tag], self.leapt[tag] = np.nan, np.inf, False
        self.rest_rows[tag] = self.gap_rows[tag] = 0

    def earliest_start(self, profile: Profile) -> np.ndarray:
        """For each tag, the start of any run that has yet to fail its screen, and still may."""
        resting = np.isfinite(self.rest_limit) & (self.rest_rows <= self.rest_limit)
        missing = (self.gap_rows > 0) & (self.gap_rows < profile.gap_limit)
        starts = np.where([resting, missing], [self.rest_start, self.gap_start], NEVER)
        return starts.min(axis=0)

    def advance(
        self, values: np.ndarray, first: int, plant: Plant, settings: DetectionSettings
    ) -> tuple[dict[str, Screened], np.ndarray]:
        """Each screen's answer, and where a reading repeats the one before.

        `values` is (rows, tags), in the tags' own units, from row `first` on.
        """
        rows = np.broadcast_to(first + np.arange(len(values))[:, None], values.shape)
        known, held = np.isfinite(values), np.vstack([self.reading, values])
        if not known.all():
            latest = _latest(known, rows - first + 1, 0)
            held[1:] = np.take_along_axis(held, latest, axis=0)
        steps, self.reading = np.abs(np.diff(held, axis=0)), held[-1].copy()
        profile, (low, high), limits = plant.profile, plant.experience, plant.roles.limits.T
        leapt = self._unreachable(values, steps, rows, profile, settings)
        zeroed = _zeroed(values, plant, settings) & ~leapt.failed
        rest = ~(leapt.failed | zeroed | plant.modes.stopped(values))
        moving = np.where(plant.modes.resting(values) | plant.roles.commanded, np.nan, values)
        answers = {
            "dropout": self._missing(known, rows, profile),
            "unreachable": leapt,
            "zeroed": Screened(known, zeroed, rows),
            "outside": Screened(known, rest & ((values < low) | (values > high)), rows),
            "limit": Screened(known, rest & ((values < limits[0]) | (values > limits[1])), rows),
            "stuck": self._frozen(moving, known & (steps != 0), steps, rows, profile, settings),
        }
        return answers, known & (steps == 0)

    def _missing(self, known: np.ndarray, rows: np.ndarray, profile: Profile) -> Screened:
        logged = np.broadcast_to(known.any(axis=1, keepdims=True), known.shape)
        missing = logged & ~known
        if not (missing.any() or self.gap_rows.any()):
            return Screened(logged, missing, rows)
        lengths = _run_lengths(missing, known, self.gap_rows)
        since = _latest(missing & (lengths == 1), rows, self.gap_start)
        self.gap_rows, self.gap_start = lengths[-1].copy(), since[-1].copy()
        return Screened(logged, missing & (lengths >= profile.gap_limit), since)

    def _unreachable(
        self,
        values: np.ndarray,
        steps: np.ndarray,
        rows: np.ndarray,
        profile: Profile,
        settings: DetectionSettings,
    ) -> Screened:
        """A process can ramp anywhere, but only a sensor leaps beyond reach in one row."""
        floor, ceiling = reach(profile.low, profile.high)
        beyond, width = np.maximum(floor - values, values - ceiling), ceiling - floor
        known, outside = np.isfinite(values), beyond > 0
        if not (outside.any() or self.leapt.any()):
            return Screened(known, outside, rows)
        ramped = (steps <= settings.leap_widths * width) & (
            beyond <= settings.absurd_widths * width
        )
        leapt = _run_lengths(outside & ~ramped, beyond <= 0, self.leapt.astype(int)) > 0
        self.leapt = leapt[-1].copy()
        return Screened(known, known & leapt, rows)

    def _frozen(
        self,
        values: np.ndarray,
        moved: np.ndarray,
        steps: np.ndarray,
        rows: np.ndarray,
        profile: Profile,
        settings: DetectionSettings,
    ) -> Screened:
        """Flat for far longer than ever before at that level. Zero is left to the other tags."""

        def limits(tags: np.ndarray | int, levels: np.ndarray, recalled: np.ndarray) -> np.ndarray:
            # A sensor that now moves in coarser steps than it did will also rest for longer.
            coarseness = recalled.min(axis=1) / profile.usual_step[tags]
            coarseness[np.isinf(coarseness)] = settings.unseen_coarseness
            limit = profile.rest_limit(tags, np.nan_to_num(levels)) * np.maximum(1, coarseness)
            return np.where(np.abs(levels) > 0, limit, np.inf)

        known, stepped = np.isfinite(values), steps > 0
        lengths = _run_lengths(known, moved, self.rest_rows)
        since = _latest(moved, rows, self.rest_start)
        long = known & (lengths * settings.lone_rests > profile.flat_limit.min(axis=1))
        overdue = np.zeros(values.shape)
        for tag in np.flatnonzero(long.any(axis=0)).tolist():
            own, every_step = long[:, tag], np.append(self.steps[tag], steps[stepped[:, tag], tag])
            recalled = sliding_window_view(every_step, settings.steps_recalled)
            recalled = recalled[np.cumsum(stepped[:, tag])[own]]
            overdue[own, tag] = lengths[own, tag] / limits(tag, values[own, tag], recalled)
        # Tags that froze in one and the same row need not wait so long.
        failed, long = overdue > 1, overdue * settings.lone_rests > 1
        for row in np.flatnonzero(long.sum(axis=1) >= settings.link_tags).tolist():
            starts = since[row, long[row]]
            failed[row, long[row]] |= (starts[:, None] == starts).sum(axis=1) >= settings.link_tags

        self._recall(steps, stepped)
        self.rest_rows, self.rest_start = lengths[-1].copy(), since[-1].copy()
        self.rest_limit = limits(np.arange(len(self.reading)), self.reading, self.steps)
        return Screened(known | moved, failed, since)

    def _recall(self, steps: np.ndarray, stepped: np.ndarray) -> None:
        count = self.steps.shape[1]
        if len(steps) >= count and stepped[-count:].all():
            self.steps = steps[-count:].T.copy()
            return
        steps = np.hstack([self.steps, steps.T])
        stepped = np.hstack([np.ones(self.steps.shape, bool), stepped.T])
        latest = np.cumsum(stepped[:, ::-1], axis=1, dtype=np.int32)[:, ::-1] <= count
        self.steps = steps[stepped & latest].reshape(-1, count)


def _zeroed(values: np.ndarray, plant: Plant, settings: DetectionSettings) -> np.ndarray:
    """Several tags at exactly zero, which is far from where some of them have ever been."""
    zero, profile = values == 0, plant.profile
    if not zero.any():
        return zero
    zero[:, plant.modes.leads] = False
    zero &= ~(plant.roles.commanded | plant.modes.stopped(values))
    strange = zero & (np.maximum(profile.low, -profile.high) > profile.scale / 2)
    return zero & (strange.sum(axis=1, keepdims=True) >= settings.link_tags - 1)


def follow(
    answers: dict[str, Screened],
    scores: np.ndarray,
    first: int,
    episodes: list[Episode],
    most_kept: int,
) -> dict[str, np.ndarray]:
    """Extends, ends and adds to the screened `episodes`. Flags the rows in which each has one.

    `scores` are the standardised readings.
    """
    flags = {test: np.zeros(answer.failed.shape, bool) for test, answer in answers.items()}
    for test, answer in answers.items():
        ongoing = {e.tag: e for e in episodes if e.screened and e.ongoing and e.test == test}
        for tag in sorted({*ongoing, *np.flatnonzero(answer.failed.any(axis=0)).tolist()}):
            rows, on = np.flatnonzero(answer.telling[:, tag]), flags[test][:, tag]
            failed, edges = answer.failed[rows, tag], [*rows.tolist(), len(on)]
            if episode := ongoing.get(tag):
                on[: edges[0]] = True
                episode.closed = NEVER if failed[:1].all() else first + edges[0]
            for begin, end in stretches(failed):
                raised, stop = first + edges[begin], first + edges[end - 1] + 1
                if begin or not episode:
                    start = int(answer.since[edges[begin], tag])
                    kept_from = max(start, raised - most_kept)
                    episode = Episode(tag, test, start, raised, stop, start, kept_from)
                    episode.screened = True
                    episode.reading = float(np.nan_to_num(scores[edges[begin], tag]))
                    episodes.append(episode)
                episode.stop, episode.closed = (
                    stop,
                    first + edges[end] if end < len(rows) else NEVER,
                )
                on[edges[begin] : edges[end]] = True
    return flags


def _latest(flags: np.ndarray, rising: np.ndarray, before: np.ndarray | int) -> np.ndarray:
    """For each row, `rising` at the latest flag so far."""
    return np.maximum.accumulate(np.where(flags, rising, before), axis=0)


def _run_lengths(counted: np.ndarray, restarts: np.ndarray, before: np.ndarray) -> np.ndarray:
    """For each row, how many are counted from the latest restart up to it, both included."""
    total = np.cumsum(counted, axis=0)
    return total - _latest(restarts, total - counted, -before)

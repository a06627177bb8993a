"""The constants that decide a vibration verdict."""

from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class Thresholds:
    """A bundle stores these. One that lacks a field gets its default."""

    # Speed
    speed_error: float = 1 / 0.95 - 1  # a nominal speed can be 5% off
    refined_speed_error: float = 0.01
    mesh_prominence: float = 30.0  # times the median power around it, to be trusted for the speed

    # A line's strength: its dB above the noise, less penalties
    fewest_turns: float = 6.0  # with fewer, neighbouring faults' lines run together
    noise_orders: float = 1.5  # each side of a line, from which the noise is taken
    harmonics_excess_db: float = 3.0  # the most that harmonics add to their fundamental
    off_speed_penalty_db: float = 2.0  # at the very edge of the speeds searched
    full_depth: float = 0.2  # of modulation
    shallow_penalty_db: float = 30.0  # for a tenth of `full_depth`
    impact_log_kurtosis: float = 1.0  # of an envelope; noise has 0.7
    smooth_penalty_db: float = 15.0  # per unit below `impact_log_kurtosis`
    any_line_lowest_order: float = 0.3
    any_line_highest_order: float = 20.0
    any_line_saturation_db: float = 25.0  # beyond this, only its depth makes a line stronger

    # When a line counts
    line_db: float = 15.0
    any_line_db: float = 20.0  # higher, as noise has more orders at which to peak
    healthy_quantile: float = 0.9  # of the line's strength in the healthy clips
    above_healthy_db: float = 5.0
    line_softness_db: float = 1.5  # the margin that multiplies a line's odds by e
    certain_line: float = 0.95  # a line this likely overrules a familiar signature
    covering_rate: float = 0.5  # a label that shows a line this often covers its fault

    # Novelty, by the signature's mean squared distance to the nearest class
    novelty_distance: float = 3.3  # beyond what speed and load explain
    network_novelty_distance: float = 1.8  # less, as a network holds only at trained conditions
    single_label_factor: float = 1.6  # where no second label can speak for a recording
    least_single_label_factor: float = 0.75  # which many recordings bring it down to
    held_out_quantile: float = 0.95  # of held-out clips' distances to their own label
    single_label_margin: float = 1.5  # times that distance
    new_speed_factor: float = 1.4  # for the health index at a speed that training has not seen
    outright_novelty_factor: float = 2.2  # novel, even if one class is nearer than the rest
    tie_ratio: float = 0.85  # nearest distance over second nearest: above it, no class stands out
    tie_margin: float = 0.2  # of the two classes' own distance

    # A machine that training has not seen
    impulsive_log_kurtosis: float = 1.6
    smooth_healthy_logit: float = 2.0
    impulsive_healthy_logit: float = -3.0

    # Confidence
    inverse_temperature: float = 10.0  # until held-out recordings say otherwise
    most_line_confidence: float = 0.9  # in a name that rests on lines alone
    most_new_machine_confidence: float = 0.6
    most_novel_confidence: float = 0.5
    most_any_line_confidence: float = 0.2  # in health, beside a line that health lacks

    @classmethod
    def restore(cls, config: dict[str, Any]) -> Self:
        """From a bundle's `config`, which may hold thresholds that have since been dropped."""
        stored = config.get("thresholds", {})
        return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})


DEFAULTS = Thresholds()

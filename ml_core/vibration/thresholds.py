"""The constants that decide a vibration verdict."""

from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class Thresholds:
    """A bundle stores these. One that lacks a field gets its default."""

    # The shaft's speed and its tones
    speed_prominence_db: float = 15.0
    tone_prominence_db: float = 10.0
    synchronous_lines: float = 0.5  # from a shaft harmonic, in lines of the spectrum
    synchronous_error: float = 0.002  # and as a share of the order
    standing_out_db: float = 3.0  # above the shaft harmonics each side of it

    # A baseline
    baseline_recordings: int = 20
    least_baseline_recordings: int = 3
    baseline_days: float = 14.0  # after which it takes in no more, once it has the least
    mode_speed: float = 0.07  # within which speeds share a mode
    mode_load: float = 0.2

    # A rise over the baseline
    rise_db: float = 6.0
    octave_rise_db: float = 7.0  # more, as any of a dozen may wander
    scatter_quantile: float = 0.9
    above_scatter_db: float = 3.0
    young_baseline_db: float = 3.0  # more, while it has fewer than the least recordings
    new_speed_db: float = 3.0  # more, at a speed that it has not seen
    new_load_db: float = 6.0  # and at such a load
    speed_slope_db: float = 25.0  # per tenfold speed, and as much again for the doubt
    resemblance_db: float = 4.0  # within which a recording repeats a dismissed one
    raised_share: float = 0.5  # of the rise allowed: an alert holds down to this

    # Naming from physics
    day_one_line_db: float = 22.0  # a bearing's line that counts with no baseline
    day_one_other_line_db: float = 30.0  # for a gear's, or one of unknown geometry
    impact_kurtosis: float = 4.5  # which such a line needs as well
    line_rise_db: float = 3.0
    slip: float = 0.025  # of a bearing's order, beside a measured speed
    slip_penalty_db: float = 6.0
    sideband_orders: float = 0.04  # how near a line must be to pass for another's sideband
    lesser_line_db: float = 10.0  # this far below another, a line is that one's by-product
    bearing_band_hz: float = 2000.0  # from here up, a rise suggests a bearing
    tone_share: float = 0.3  # of the velocity, for a shaft's tone to matter
    least_tone_mm_s: float = 0.5
    dominant_share: float = 0.7
    looseness_harmonics: int = 4

    # Severity
    alert_mm_s: float = 11.0  # the highest boundary of zone D in ISO 20816-3
    danger_mm_s: float = 18.0  # and that of the older ISO 10816-1
    least_danger_mm_s: float = 4.5  # the lowest boundary of zone D
    danger_rise_db: float = 12.0
    uncalibrated_danger_db: float = 18.0  # of the velocity, where its size is not known
    proven_excess: float = 2.0  # from which a shaft's tone needs no second recording
    running_in_db: float = 6.0  # the most by which a quieter spell lowers the mark for danger
    sudden_rise_db: float = 8.0  # within a day

    # A machine at rest shows no tones of its shaft
    stopped_fall_db: float = 12.0
    certain_fall_db: float = 30.0  # even with tones, which a neighbour may lend it
    stopped_g: float = 0.02  # with no baseline: at `stopped_rpm`, and less in proportion below
    stopped_rpm: float = 1500.0
    start_rise_db: float = 20.0  # over a baseline with no tones, which was thus at rest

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
    resonance_error: float = 0.15  # how far a load or a mounting moves the log spectrum locally
    gear_weight: float = 0.5  # of the gears' features together, where all the others weigh 1
    same_speed: float = 0.01  # an induction motor's slip: beyond it, the load has changed
    held_out_factor: float = 1.05  # times the median distance of a held-out speed or load
    specimen_factor: float = 1.3  # times that of a held-out specimen
    held_out_quantile: float = 0.95  # of held-out recordings' distances
    least_novelty_distance: float = 1.0  # what the prior expects of any signature
    tied_share: float = 0.7  # of those limits, midway between two labels
    one_condition_distance: float = 1.5  # midway between two, if training had one speed and load
    novelty_distance: float = 3.0  # midway between two, beyond the trained speeds and loads
    network_novelty_distance: float = 1.8  # less, as a network holds only at trained conditions
    outright_novelty_factor: float = 2.2  # times those two, where one label stands out
    clear_margin: float = 0.7  # from which a label stands out
    new_condition_clear_margin: float = 0.2  # for a fault; the healthy label gets no such benefit

    # Novelty where no second label can speak for a recording
    single_label_resonance_error: float = 0.3
    single_label_distance: float = 3.0
    single_label_margin: float = 1.5  # times the held-out recordings' distance, where that is more
    new_condition_factor: float = 1.6  # beyond the trained speeds

    # A machine that training has not seen
    smooth_log_kurtosis: float = 1.25  # the most at which it passes for healthy
    impulsive_log_kurtosis: float = 1.6
    smooth_healthy_logit: float = 2.0
    impulsive_healthy_logit: float = -3.0

    # Confidence
    inverse_temperature: float = 10.0  # until held-out recordings say otherwise
    network_inverse_temperature: float = 1.5  # over 1, as networks learn smoothed labels
    novelty_steepness: float = 10.0  # the power of novelty by which a label's odds fall
    most_line_confidence: float = 0.9  # in a name that rests on lines alone
    most_new_machine_confidence: float = 0.6
    least_healthy_confidence: float = 0.5  # with less it is `unknown`, which alone is no alert
    most_guess_confidence: float = 0.5
    most_any_line_confidence: float = 0.2  # in health, beside a line that health lacks

    @classmethod
    def restore(cls, config: dict[str, Any]) -> Self:
        """From a bundle's `config`, which may hold thresholds that have since been dropped."""
        stored = config.get("thresholds", {})
        return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})


DEFAULTS = Thresholds()

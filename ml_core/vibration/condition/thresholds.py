from dataclasses import dataclass

from ml_core.vibration.thresholds import Thresholds


@dataclass(frozen=True)
class ConditionThresholds(Thresholds):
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
    same_speed: float = 0.07
    same_load: float = 0.2

    # A rise over the baseline
    rise_db: float = 6.0
    scatter_quantile: float = 0.9
    above_scatter_db: float = 3.0
    young_baseline_db: float = 3.0  # more, while it has fewer than the least recordings
    new_speed_db: float = 3.0  # more, at a speed that it has not seen
    new_load_db: float = 6.0  # and at such a load
    speed_slope_db: float = 25.0  # per tenfold speed, and as much again for the doubt
    resemblance_db: float = 4.0  # within which a recording repeats a dismissed one
    raised_share: float = 0.5  # of the rise allowed: an alert holds down to this

    # Rules
    day_one_line_db: float = 22.0  # a bearing's line that counts with no baseline
    impact_kurtosis: float = 4.5  # which any other line needs as well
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
    alert_mm_s: float = 11.0  # the highest boundary of zone D in ISO 20816-3
    danger_mm_s: float = 18.0
    least_danger_mm_s: float = 4.5  # the lowest boundary of zone D
    danger_rise_db: float = 12.0
    running_in_db: float = 6.0  # the most by which a quieter spell lowers the mark for danger
    sudden_rise_db: float = 8.0  # within a day

    # A machine at rest shows no tones of its shaft
    stopped_fall_db: float = 12.0
    certain_fall_db: float = 30.0  # even with tones, which a neighbour may lend it
    stopped_g: float = 0.02  # with no baseline: at `stopped_rpm`, and less in proportion below
    stopped_rpm: float = 1500.0
    start_rise_db: float = 20.0  # over a young baseline with no tones, which was thus at rest


CONDITION = ConditionThresholds()

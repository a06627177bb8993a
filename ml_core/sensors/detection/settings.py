"""The constants that decide an alarm. A bundle stores them, so its answers outlive the defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionSettings:
    """A `_height` is a CUSUM as a share of its limit."""

    # Learning the limits
    blocks: int = 6  # of the history, which the folds of the cross-validation take in turn
    folds: int = 2
    least_deviation: float = 0.13  # of a tag's usual variation: less does not matter
    coverage: float = 0.95  # of the interval around an estimate
    least_widening: float = 2.0  # an exact sum of other tags shows less, until one goes missing
    wander_rows: int = 36  # over which a residual's wander is measured
    wander_share: float = 0.9  # of the time in which it wanders no further than usual
    noise_share: float = 0.99  # likewise for its noise, which comes in bursts
    sharp_share: float = 0.25  # of the rows, in which an estimate counts as at its best
    allowance: float = 2.4  # times the usual wander: what a CUSUM lets pass
    least_allowance: float = 1.5
    level_days: float = 0.25  # the least limit of a CUSUM, in rows that each add one
    noise_days: float = 1.0
    peak_rank: int = 4  # of the peak that a tag's limit goes by, as the highest may be faults
    most_peak_scale: float = 8.0  # times the least limit
    level_budget_share: float = 0.7
    noise_budget_share: float = 0.1  # the rest of the budget is for spikes

    # The tests
    noise_rows: int = 6  # over which a residual's noise is measured: an even number
    least_increment: float = -1.0
    most_increment: float = 2.5
    most_height: float = 1.25  # so that a sum falls back soon after a fault has ended

    # The screens
    absurd_widths: float = 10.0  # of a tag's reach: no ramp gets there
    leap_widths: float = 0.25  # of a tag's reach, in one row
    link_tags: int = 3  # that freeze or fall to zero in one row, when a link is lost
    link_rows: int = 2  # within which such onsets count as one
    lone_rests: float = 3.0  # how much longer a tag may rest alone than together with those
    steps_recalled: int = 8
    unseen_coarseness: float = 6.0  # assumed of a tag that has not moved since the data began

    # Isolation
    replayed_rows: int = 432
    rows_before_onset: int = 8  # in which to look for a step
    reviews: int = 14  # of a blame that had rivals, as more rows come
    review_rows: int = 72  # between two, or half a day
    most_suspects: int = 3
    suspect_height: float = 0.25
    rival_share: float = 0.5  # of the trigger's sum: without a rival, less than this is left
    unexplained_weight: float = 2.0  # of the heights that are left without a suspect
    most_disagreement: float = 4.0  # with third parties, in their units of error
    clear_lead: float = 2.5  # with less, two tags cannot be told apart
    flat_score: float = 2.0  # a sensor that stands still while the two disagree is the likelier
    least_step: float = 3.0  # times the residual's usual move
    most_step_score: float = 1.75

    # The process
    event_rows: int = 36  # within which onsets count as one event
    event_days: float = 0.25  # the same, where that is less
    involved_height: float = 0.4  # counts a tag into an event
    small_plant_tags: int = 8
    least_upset_tags: int = 4  # one fewer in a small plant
    upset_tags_per_root: float = 0.5  # times the square root of the number of tags

    # Ageing
    review_days: float = 1.5
    settling_days: float = 7.5  # after which a departure may be taken as the tag's new level
    ageing_pace: float = 0.07  # least deviations a day, up to which a level is followed
    most_ageing: float = 3.0  # least deviations, beyond which a lone departure stays a fault
    moved_partners: int = 2  # with so many, it is no longer lone
    shift_slack: float = 0.25  # of a shift, by which the tag's tests are widened

    # Ending an alarm
    relapse: float = 6.0  # the sum that shows an alarmed tag to be wrong still
    hysteresis: float = 0.35  # added to its steps, so that a fault near the limit does not flicker
    rejoining_days: float = 5.0  # within which a fault that comes back is the same alarm

    # Cleaned readings
    widest_stand_in: float = 0.5  # standard deviations: half the interval of a sound estimate

    # An alarm's kind and size
    sketch_rows: int = 4096  # a longer episode is sampled
    most_spike_rows: int = 3
    flat_share: float = 0.9  # of the rows: with more that repeat the one before, a tag is stuck
    least_noise_to_bias: float = 3.0
    latest_rows: int = 36
    late_growth: float = 2.5  # of those over the rest, for them alone to give the size
    drift_growth: float = 1.6  # from an episode's first third to its last: more is a drift

    def __post_init__(self) -> None:
        if self.noise_rows < 2 or self.noise_rows % 2:
            raise ValueError(f"noise_rows must be even and at least 2, not {self.noise_rows}")

    def upset_tags(self, tags: int) -> int:
        """So many tags going wrong at once, each on its own account, are the process."""
        if tags < self.small_plant_tags:
            return self.least_upset_tags - 1
        return max(self.least_upset_tags, round(tags**0.5 * self.upset_tags_per_root))

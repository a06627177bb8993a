"""The constants that decide an alarm. A bundle stores them, so its answers outlive the defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionSettings:
    """A `_height` is a CUSUM as a share of its limit."""

    # Learning the limits
    coverage: float = 0.95  # of the interval around an estimate
    least_widening: float = 2.0  # an exact sum of other tags shows less, until one goes missing
    wander_rows: int = 36  # over which a residual's wander is measured
    allowance: float = 2.5  # times the usual wander: what a CUSUM lets pass
    least_allowance: float = 1.5
    level_budget_share: float = 0.7
    noise_budget_share: float = 0.1  # the rest of the budget is for spikes

    # The tests
    noise_rows: int = 6  # over which a residual's noise is measured: an even number
    least_increment: float = -1.0
    most_increment: float = 2.5
    most_height: float = 1.25  # so that a sum falls back soon after a fault has ended
    most_inflation: float = 3.0  # of a spread, by a missing partner

    # The screens
    absurd_widths: float = 10.0  # of a tag's reach: no ramp gets there
    leap_widths: float = 0.25  # of a tag's reach, in one row
    steps_recalled: int = 8
    unseen_coarseness: float = 6.0  # assumed of a tag that has not moved since the data began

    # Isolation
    replayed_rows: int = 432
    rows_before_onset: int = 8  # in which to look for a step
    reviews: int = 6  # of a blame that had rivals, as more rows come
    most_suspects: int = 3
    suspect_height: float = 0.25
    rival_share: float = 0.5  # of the trigger's sum: without a rival, less than this is left
    unexplained_weight: float = 2.0  # of the heights that are left without a suspect
    most_disagreement: float = 4.0  # with third parties, in their units of error
    clear_lead: float = 2.5  # with less, two tags cannot be told apart
    flat_score: float = 2.0  # a sensor that stands still while the two disagree is the likelier
    most_step_score: float = 1.75

    # The process
    event_rows: int = 36  # within which onsets count as one event
    involved_height: float = 0.4  # counts a tag into an event
    small_plant_tags: int = 8
    least_upset_tags: int = 4  # one fewer in a small plant
    upset_tags_per_root: float = 0.5  # times the square root of the number of tags
    symptom_lead_rows: int = 2  # by which a rest or a spike may precede the upset that explains it

    # Ending an alarm
    relapse: float = 6.0  # the sum that shows an alarmed tag to be wrong still
    hysteresis: float = 0.35  # added to its steps, so that a fault near the limit does not flicker

    # An alarm's kind and size
    sketch_rows: int = 4096  # a longer episode is sampled
    most_spike_rows: int = 3
    flat_share: float = 0.9  # of the rows: with more that repeat the one before, a tag is stuck
    least_noise_to_bias: float = 3.0
    drift_growth: float = 1.6  # from an episode's first third to its last: more is a drift

    def __post_init__(self) -> None:
        if self.noise_rows < 2 or self.noise_rows % 2:
            raise ValueError(f"noise_rows must be even and at least 2, not {self.noise_rows}")

    def upset_tags(self, tags: int) -> int:
        """So many tags going wrong at once, each on its own account, are the process."""
        if tags < self.small_plant_tags:
            return self.least_upset_tags - 1
        return max(self.least_upset_tags, round(tags**0.5 * self.upset_tags_per_root))

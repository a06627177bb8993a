"""Notices a feed that has gone quiet."""

from collections.abc import Callable, Mapping

import pandas as pd

from pipelines.findings.conditions import Condition

CHECK = "feed_alive"
CHECKS = {CHECK: "Each machine, or the historian, has sent data within `quiet_after`."}
MISSED = 3  # deliveries
LEAST_PATIENCE = pd.Timedelta(days=1)
WITHOUT_HABIT = pd.Timedelta(days=35)
ACTION = "Check the logger and its link."


def quiet(
    setting: str | None, deliveries: Callable[[], Mapping[str, pd.Series]], zone: str = "UTC"
) -> list[Condition]:
    """`setting` is the monitor's `quiet_after`."""
    now, found = pd.Timestamp.now("UTC"), []
    for name, times in ({} if setting == "never" else deliveries()).items():
        last = times.max()
        if now - last <= pd.Timedelta(setting or LEAST_PATIENCE) or pd.isna(last):
            continue
        if setting or now - last > _patience(times):
            since = f"{last.tz_convert(zone):%Y-%m-%d %H:%M %Z}"
            sentence = f"No new data since {since}, so its state now is not known."
            found.append(
                Condition("quiet_feed", f"quiet {name}", name, sentence, ACTION, start=last)
            )
    return found


def _patience(times: pd.Series) -> pd.Timedelta:
    """From the feed's own habit. What came within one hour is one delivery."""
    gaps = times.dt.floor("h").drop_duplicates().sort_values().diff().dropna()
    return MISSED * gaps.quantile(0.75) if len(gaps) > 1 else WITHOUT_HABIT

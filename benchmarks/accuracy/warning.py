"""Runs a site whose machines were run to failure, and says how early each point was warned of.

python -m benchmarks.accuracy.warning examples/ims

Times are shares of a life. A relapse is a fall from an alert back to `ok`.
"""

import argparse

import pandas as pd

from ml_core.vibration.condition.state import ALERT, DANGER
from plantwatch import Site


def figures(life: pd.DataFrame) -> pd.Series:
    """From one point's rows of `trend`."""
    times, warned = life.recorded_at, life.state.isin([ALERT, DANGER])
    used, left = (times - times.min()) / (times.max() - times.min()), times.max() - times
    return pd.Series(
        {
            "recordings": len(life),
            "first_alert": used[warned].min(),
            "first_danger": used[life.state == DANGER].min(),
            "hours_of_warning": left[warned].max() / pd.Timedelta(hours=1),
            "recordings_in_danger": (life.state == DANGER).sum(),
            "relapses": (warned.astype(int).diff() < 0).sum(),
            "named": ", ".join(life.fault.dropna().unique()),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site")
    (site := Site(parser.parse_args().site)).run()
    trend = pd.concat(map(site.trend, site.monitors().monitor), ignore_index=True)
    lives = trend[trend.running.fillna(False)].groupby(["machine", "point"], dropna=False)
    print(lives.apply(figures).infer_objects().round(2).to_string())


if __name__ == "__main__":
    main()

"""A simulated year of 500 tags at one minute: ingested, learned from, judged and reported.

python -m benchmarks.year    # needs 15 GB of disk
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import plantwatch
from benchmarks.commands import command, show
from benchmarks.growth import SETTINGS, days

DAYS, TAGS, FAULT_FROM = 365, 500, 340

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        site = Path(scratch)
        settings = f'{SETTINGS}files = "*.parquet"\ntrain_until = 2025-01-31\n'
        (site / "plantwatch.toml").write_text(settings)
        for number, day in zip(range(DAYS + 1), days(TAGS), strict=False):
            day["tag_7"] += 2 * (number >= FAULT_FROM)
            day[: None if number < DAYS else 720].to_parquet(site / f"day_{number}.parquet")

        def new_hour(hour: int) -> tuple[float, float]:
            day[720 + 60 * hour :][:60].to_parquet(site / f"hour_{hour}.parquet")
            return command("run", "--site", site)

        print("| A year of 500 tags | Time | Peak memory |\n|---|---|---|")
        show("The first `run`", lambda _: command("run", "--site", site), 1)
        show("`run` with one new hour", new_hour)
        show("`findings`", lambda _: command("findings", "--site", site))
        (site / "plantwatch.toml").write_text(settings.partition("train_until")[0])
        show("`run` that retrains on the whole year", lambda _: new_hour(3), 1)
        stored = sum(path.stat().st_size for path in site.glob("state/lake/**/*")) / 1e9
        findings = plantwatch.Site(site).findings(all=True)
        print(f"\nThe lake holds {stored:.1f} GB. Findings, of which tag_7's is planted:")
        print(findings[["subject", "state", "since", "last_seen"]].to_string(max_rows=30))

"""What one new hour costs after a history and after ten times that, on simulated sites.

python -m benchmarks.growth
"""

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks import interfaces
from benchmarks.commands import command

START, SENSORS_PER_QUANTITY, REPEATS = pd.Timestamp("2025-01-01", tz="UTC"), 5, 5
SETTINGS = '[monitors.plant]\nkind = "sensors"\nsimulated = true\nquiet_after = "never"\n'
Deliver = Callable[[int], object]


def days(tags: int) -> Iterator[pd.DataFrame]:
    """Simulated readings at one minute: quantities that wander, each with several sensors."""
    rng, count = np.random.default_rng(0), tags // SENSORS_PER_QUANTITY
    memory, phases, start = np.zeros((1, count)), rng.uniform(0, 7, count), START
    while True:
        wander, memory = lfilter([0.05], [1, -0.995], rng.normal(size=(1440, count)), 0, memory)
        truth = 50 + 5 * (np.sin(np.arange(1440)[:, None] * np.pi / 720 + phases) + wander)
        values = truth.repeat(SENSORS_PER_QUANTITY, axis=1) + rng.normal(0, 0.08, (1440, tags))
        times = pd.date_range(start, periods=1440, freq="min", name="time")
        yield pd.DataFrame(values.round(3), times).add_prefix("tag_")
        start += pd.Timedelta(days=1)


def sensors(site: Path, count: int) -> Deliver:
    """An export a day, with a sensor that has been wrong since the twelfth."""
    settings = f'{SETTINGS}files = "*.csv"\ntrain_until = {START + pd.Timedelta(days=9):%F}\n'
    (site / "plantwatch.toml").write_text(settings)
    for number, day in zip(range(count + 1), days(20), strict=False):
        day["tag_7"] += 2 * (number > 10)
        day[: None if number < count else 720].to_csv(site / f"day_{number}.csv")
    return lambda hour: day[720 + 60 * hour :][:60].to_csv(site / f"hour_{hour}.csv")


def vibration(site: Path, count: int) -> Deliver:
    """Ten machines, each with a recording an hour."""
    interfaces.make_site(site, 0)
    last = pd.Timestamp.now().floor("D") - pd.Timedelta(days=1)

    def deliver(hour: int) -> None:
        for machine in range(10):
            number = count + 10 * hour + machine
            interfaces.add(site, number, machine=machine, when=last + pd.Timedelta(hours=hour))

    for hour in range(-count // 10, 0):
        deliver(hour)
    return deliver


def compare(make: Callable[[Path, int], Deliver], short: int, unit: str) -> None:
    """The two sites take turns, so that the machine's mood is the same for both."""
    with TemporaryDirectory() as one, TemporaryDirectory() as other:
        sites = {Path(one): make(Path(one), short), Path(other): make(Path(other), 10 * short)}
        costs: dict[Path, list[tuple[float, float]]] = {site: [] for site in sites}
        for site in sites:
            command("run", "--site", site)
        for hour in range(REPEATS):
            for site, deliver in sites.items():
                deliver(hour)
                costs[site].append(command("run", "--site", site))
    (s, gb), (more_s, more_gb) = (
        map(statistics.median, zip(*c, strict=True)) for c in costs.values()
    )
    print(
        f"| {short:,} and {10 * short:,} {unit} | {s:.1f} and {more_s:.1f} s | {more_s / s:.2f} "
        f"| {gb:.2f} and {more_gb:.2f} GB | {more_gb / gb:.2f} |",
        flush=True,
    )


if __name__ == "__main__":
    print("| One new hour after | Time | Ratio | Peak memory | Ratio |\n|---|---|---|---|---|")
    compare(sensors, 20, "days of 20 tags at one minute")
    compare(vibration, 1000, "recordings of ten machines")

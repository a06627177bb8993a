"""Trains on some of a rig's labelled recordings, and scores clips of those that were held out.

python -m benchmarks.accuracy.diagnosis MANIFEST [--orders inner=5.415 outer=3.585] [--unit g]

The manifest is plantwatch's own. A label's kind is its column `fault`, or else the label without a
closing number. Unless only health is learned, every recording is scaled to one level, since on a
test rig the level alone often gives the label away.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tomlkit

import plantwatch
from ml_core.vibration.diagnosis import UNKNOWN, UNUSABLE
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral.views import clips_of
from ml_core.vibration.verdict import HEALTHY

MONITOR, CLIPS, MOST_DUTIES = "rig", 4, 3
FACTS = ["rate_hz", "rpm", "load"]


@dataclass(frozen=True)
class Trial:
    """The `label` of a tested recording is its right verdict."""

    training: pd.DataFrame
    tested: pd.DataFrame
    geometry: bool = True
    scaled: bool = True


def other_duties(rig: pd.DataFrame) -> Iterator[Trial]:
    """One speed and load, and the others"""
    whole = _whole_duties(rig)
    for duty in whole[:: -(-len(whole) // MOST_DUTIES)] if rig.duty.nunique() > 1 else ():
        yield Trial(rig[rig.duty == duty], rig[rig.duty != duty])


def other_specimens(rig: pd.DataFrame) -> Iterator[Trial]:
    """All but one damaged part of each kind, and those parts"""
    numbers = rig.groupby("kind").specimen.transform(lambda own: pd.factorize(own, sort=True)[0])
    several, kinds = numbers.groupby(rig.kind).transform("max") > 0, rig.assign(label=rig.kind)
    for number in sorted(set(numbers[several])):
        held_out = several & (numbers == number)
        yield Trial(kinds[~held_out], kinds[held_out])


def new_kinds(rig: pd.DataFrame) -> Iterator[Trial]:
    """All but one kind of fault with no geometry, and that kind, where `unknown` is right too"""
    faults = sorted(set(rig.kind) - {HEALTHY})
    for kind in faults if len(faults) > 1 else ():
        yield Trial(rig[rig.kind != kind], rig[rig.kind == kind].assign(label=UNKNOWN), False)


def health_alone(rig: pd.DataFrame) -> Iterator[Trial]:
    """Health and the geometry alone, and every kind at another speed or load"""
    whole = _whole_duties(rig)
    for duty in whole[len(whole) // 2 :][:1] if len(whole) > 1 else ():
        training = rig[(rig.kind == HEALTHY) & (rig.duty != duty)]
        yield Trial(training, rig.assign(label=rig.kind)[rig.duty == duty], scaled=False)


QUESTIONS: list[Callable[[pd.DataFrame], Iterator[Trial]]] = [
    other_duties,
    other_specimens,
    new_kinds,
    health_alone,
]


def _whole_duties(rig: pd.DataFrame) -> list[int]:
    """Those at which every label was recorded."""
    counts = rig.groupby("duty").label.nunique()
    return list(counts.index[counts == rig.label.nunique()])


def rig_in(manifest: Path) -> pd.DataFrame:
    """A row per recording, with its `samples`, its `kind` and the number of its `duty`."""
    rig = pd.read_csv(manifest, dtype={"load": "str"})
    samples = []
    for row in rig.itertuples():
        table, channel = plantwatch.read(manifest.parent / row.file), getattr(row, "channel", None)
        column = channel if isinstance(channel, str) else table.columns[0]
        samples.append(table[column].to_numpy(np.float64))
    return rig.assign(
        samples=samples,
        kind=rig.get("fault", rig.label.str.replace(r"_\d+$", "", regex=True)),
        duty=rig.groupby(["rpm", "load"], dropna=False).ngroup(),
    )


def _listed(rows: pd.DataFrame, columns: list[str], folder: Path, scaled: bool) -> Path:
    folder.mkdir()
    files = [f"{number}.npy" for number in range(len(rows))]
    for file, samples in zip(files, rows.samples, strict=True):
        np.save(folder / file, (samples - samples.mean()) / samples.std() if scaled else samples)
    rows[columns].assign(file=files).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


def answered(trial: Trial, orders: dict[str, float], unit: str | None) -> pd.DataFrame:
    """A row per clip, with its `verdict`."""
    cut = [
        [clip[:, 0] for clip in clips_of(Recording(r.samples[:, None], r.rate_hz, r.rpm), CLIPS)]
        for r in trial.tested.itertuples()
    ]
    clips = trial.tested.assign(samples=cut).explode("samples")
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        known = _listed(trial.training, ["label", "specimen", *FACTS], root / "a", trial.scaled)
        monitor = {"kind": "vibration", "manifest": str(known), "machine": MONITOR}
        monitor |= {"unit": unit} if unit and not trial.scaled else {}
        settings = {"monitors": {MONITOR: monitor}}
        if orders and trial.geometry:
            settings["machines"] = {MONITOR: {"fault_orders": orders}}
        (root / "plantwatch.toml").write_text(tomlkit.dumps(settings))
        (site := plantwatch.Site(root)).run()
        results = site.score_each(MONITOR, manifest=_listed(clips, FACTS, root / "b", trial.scaled))
        return clips.assign(verdict=[result.record["verdict"] for result in results])


def shares(clips: pd.DataFrame) -> pd.DataFrame:
    """By kind: how its verdicts turned out."""
    outcomes = {
        "right": (clips.verdict == clips.label) | (clips.verdict == clips.kind),
        "undecided": clips.verdict.isin([UNKNOWN, UNUSABLE]),
        "passed for healthy": clips.verdict == HEALTHY,
    }
    outcome = np.select(list(outcomes.values()), list(outcomes), "misnamed")
    table = pd.crosstab(clips.kind.to_numpy(), outcome, normalize="index").rename_axis(None)
    return table.reindex(columns=[*outcomes, "misnamed"], fill_value=0).rename_axis(columns=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--orders", nargs="*", default=[], metavar="FAULT=ORDER")
    parser.add_argument("--unit")
    parser.add_argument("--only", choices=[question.__name__ for question in QUESTIONS])
    options = parser.parse_args()
    orders = {name: float(order) for name, order in (each.split("=") for each in options.orders)}
    rig = rig_in(options.manifest)
    for question in (each for each in QUESTIONS if options.only in (None, each.__name__)):
        if clips := [answered(trial, orders, options.unit) for trial in question(rig)]:
            table = shares(pd.concat(clips, ignore_index=True))
            table.loc["mean"] = table.mean()
            print(f"\n{question.__doc__}\n{table.round(2).to_string()}", flush=True)


if __name__ == "__main__":
    main()

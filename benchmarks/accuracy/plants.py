"""A plant's history, cut where its service begins, and the false alarms in that service."""

import argparse
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

import plantwatch

MONITOR = "plant"
SETTINGS = f'[monitors.{MONITOR}]\nkind = "sensors"\nfiles = "*.parquet"\nquiet_after = "never"\n'
DAY, WEEK = pd.Timedelta(days=1), pd.Timedelta(days=7)
DOUBTED, GROSS = ("faulty", "suspect", "process"), ("dropout", "spike")
KNOWN = """the real faults: `start`, `end` and `tag`, which is a regular expression, or empty for
all. Readings within a day of one are not counted."""


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("history", type=Path, help="any export that plantwatch reads")
    parser.add_argument("first", help="the first day in service")
    parser.add_argument("--until", help="the last")
    parser.add_argument("--interval", help="to average the readings to, such as 10min")
    parser.add_argument("--known", type=Path, help=f"a CSV of {KNOWN}")
    return parser


@dataclass(frozen=True)
class Plant:
    history: pd.DataFrame
    first: pd.Timestamp
    known: pd.DataFrame

    @classmethod
    def of(cls, options: argparse.Namespace) -> Self:
        history, known = plantwatch.read(options.history)[: options.until], pd.DataFrame()
        if options.interval:
            history = history.resample(options.interval).mean().dropna(how="all")
        if options.known:
            known = pd.read_csv(options.known, parse_dates=["start", "end"])
        return cls(history, pd.Timestamp(options.first, tz="UTC"), known)

    @property
    def earlier(self) -> pd.DataFrame:
        return self.history[self.history.index < self.first]

    @property
    def later(self) -> pd.DataFrame:
        return self.history[self.first :]

    @cached_property
    def sound(self) -> pd.DataFrame:
        """Flags the readings in service that no known fault is near."""
        sound = self.later.notna()
        for fault in self.known.itertuples():
            tags = sound.columns.str.fullmatch(".*" if pd.isna(fault.tag) else fault.tag)
            sound.loc[fault.start - DAY : fault.end + DAY, tags] = False
        return sound

    def wide(self, rows: pd.DataFrame, column: str) -> pd.DataFrame:
        """From a row per time and tag, to the shape of the readings in service."""
        return rows.pivot(index="time", columns="tag", values=column).reindex_like(self.later)

    def false_alarms(self, alarms: pd.DataFrame, rows: pd.DataFrame) -> dict[str, float]:
        sound, status = self.sound, self.wide(rows, "status")
        excused, count = self.later.notna() & ~sound, sound.sum().sum()
        alarms = alarms[(alarms.start >= self.first) & ~alarms.kind.isin(GROSS)]
        unexplained = sum(
            not excused.loc[a.start : min(a.end, a.start + DAY), list(a.tags)].any(axis=None)
            for a in alarms.itertuples()
        )
        tag_months = count * sound.index.diff().median() / (30 * DAY)
        return {
            "alarms_per_tag_month": unexplained / tag_months,
            "doubted": (status.isin(DOUBTED) & sound).sum().sum() / count,
            "shifted": ((status == "shifted") & sound).sum().sum() / count,
        }


def show(figures: dict[str, float]) -> None:
    print({name: round(float(value), 3) for name, value in figures.items()})

"""The history that a sensor model learns from, and its split in time."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from data_contracts import parquet, storage, tables
from data_contracts.errors import DataError, listing, suggestion
from data_contracts.fingerprints import fingerprint, table_fingerprint
from data_contracts.lake.history import History
from data_contracts.lake.stored import Single
from data_contracts.readers.historian.cadence import seconds_between
from ml_core.sensors.evaluation import splits
from ml_core.sensors.tags import Declared
from pipelines.errors import SiteError
from pipelines.registry.version import Training, Version
from pipelines.roles import Dataset, Outcome
from pipelines.sensors import acceptance
from pipelines.sensors.legend import Legend
from pipelines.sensors.screening import Screening
from pipelines.sensors.settings import MOST_TRAINING_VALUES, SensorsSettings
from pipelines.site.monitor import Monitor

MOST_TAGS = 2000
MODEL_SETTINGS = {"model", "epochs", "width", "seed", "window", "time_features"}
MODEL_SETTINGS |= {"targets", "false_alarms", "timezone"}
CHECKS = {"tags_vary": "No tag is constant or empty in the training period."}


class SensorsDataset(Dataset):
    settings: SensorsSettings
    description = (
        "A row per period: training, validation and test, in that order. Windows are cut from "
        "within a period as they are drawn."
    )
    checks = CHECKS

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self._split, self.screening = Single(self.folder, tables.SPLIT), Screening(monitor)
        self.legend = Legend(monitor)

    def split(self, champions: Callable[[], Sequence[Version]]) -> Outcome:
        """Once for each state of the data, or every new champion would call for another."""
        history, until = History(self.folder), self.settings.last_trained_on
        left_out = self.settings.model_dump(include={"train_from", "exclude", "timezone"})
        ignored = [tag for tag in history.tags if self.legend.of(tag).ignore]
        source = fingerprint(
            history.digest_until(until),
            self.screening.key(),
            self.settings.targets,
            [left_out, ignored, sorted(self.declared().needed())],
        )
        periods = self._split.read()
        if list(periods.get("source", []))[:1] != [source] or not self._copy(periods).exists():
            with self.monitor.lock("judging"):  # so that no export is merged meanwhile
                history = History(self.folder)
                readings = history.between(
                    self.settings.first_trained_on, until, MOST_TRAINING_VALUES
                )
            self.screening.update(readings, champions())
            periods = self._made(self.legend.learned(self.screening.sound(readings)), source)
        copy = self._copy(periods)
        storage.remove(copy.parent, storage.names_in(copy.parent) - {copy.name})
        idle, excluded = json.loads(periods.idle[0]), self.screening.excluded()
        lines = [
            f"{periods.rows.sum()} rows every {periods.interval_s[0]:g} s to "
            f"{periods.end.max():%Y-%m-%d}, split {splits.METHOD}",
            *[f"{len(excluded)} alarmed stretches are left out"] * bool(len(excluded)),
            *[f"set aside {len(idle)} constant or empty tags: {listing(idle, 30)}"] * bool(idle),
        ]
        reasons = ["empty" if value is None else "constant or sparse" for value in idle.values()]
        return Outcome(
            lines,
            {"split": splits.METHOD, "interval_s": periods.interval_s[0], "path": self._split.path},
            {"periods": periods[["role", "start", "end", "rows"]], "left_out": excluded},
            failures={"tags_vary": pd.DataFrame({"tag": list(idle), "reason": reasons})}
            if idle
            else {},
        )

    def _made(self, training: pd.DataFrame, source: str) -> pd.DataFrame:
        self._require_rows(training)
        idle, times = splits.idle_tags(training, self.declared().needed()), training.index
        self._require_tags(training.columns.difference(list(idle)))
        validation_from, test_from = splits.chronological(len(training))
        parts = {
            "training": times[:validation_from],
            "validation": times[validation_from:test_from],
            "test": times[test_from:],
        }
        shared = {
            "tags": training.notna().any().sum(),
            "offsets": json.dumps([vars(offset) for offset in self.screening.offsets()]),
            "fingerprint": table_fingerprint(training.dropna(axis=1, how="all")),
            "source": source,
            "interval_s": seconds_between(times),
            "idle": json.dumps(idle),
        }
        periods = tables.SPLIT.of(
            {"role": role, "start": own[0], "end": own[-1], "rows": len(own), **shared}
            for role, own in parts.items()
        )
        # A copy, as exports go on arriving while a model trains.
        if not (copy := self._copy(periods)).exists():
            parquet.write_table(training.reset_index(), copy)
        self._split.write(periods)
        return periods

    def _require_rows(self, training: pd.DataFrame) -> None:
        if len(training) >= splits.FEWEST_ROWS:
            return
        exports = History(self.folder).exports.catalogue(["file", "reason"])
        if exports.empty:
            files = self.settings.files
            cause = f'no file matches "{files}"' if files else "its source has sent nothing"
        elif exports.reason.notna().all():
            reasons = listing(exports.file + " (" + exports.reason + ")", 3)
            cause = f"every export was set aside: {reasons}"
        else:
            own = self.settings
            until = " from `train_from`" * bool(own.train_from) + " up to `train_until`" * bool(
                own.train_until
            )
            until += " outside `exclude`" * bool(own.exclude)
            cause = f"there are {len(training)} rows{until}, and {splits.FEWEST_ROWS} are needed"
        raise DataError(f"Nothing to learn from: {cause}.")

    def _require_tags(self, live: pd.Index) -> None:
        if not 2 <= len(live) <= MOST_TAGS:
            raise DataError(f"{len(live)} tags vary, and a monitor takes from 2 to {MOST_TAGS}.")
        for tag in self.settings.targets or ():
            if tag not in live:
                raise SiteError(
                    f'monitors.{self.monitor.name}.targets: "{tag}" is no tag that varies. '
                    f"{suggestion(tag, live)}"
                )

    def _copy(self, periods: pd.DataFrame) -> Path:
        return self.folder / "training" / f"{periods.fingerprint[0]}.parquet"

    def periods(self) -> pd.DataFrame:
        return self._split.require()

    def declared(self) -> Declared:
        if not (tags := History(self.folder).tags):
            return Declared()
        return self.legend.declared(tags, self.screening.vouched())

    def training(self) -> Training:
        periods, declared = self.periods(), self.declared()
        parameters = self.settings.model_dump(include=MODEL_SETTINGS, exclude_none=True)
        parameters |= {"declared": json.dumps(asdict(declared))} if declared != Declared() else {}
        return Training(
            self.settings.kind,
            fingerprint(periods.fingerprint[0], periods.offsets[0]),
            f"{periods.rows.sum()} rows of {periods.tags[0]} tags, "
            f"{periods.start.min():%Y-%m-%d} to {periods.end.max():%Y-%m-%d}",
            parameters,
            self._split.path,
        )

    def readings(self) -> pd.DataFrame:
        """The history to learn from, as `split` left it: without alarms and offsets."""
        return parquet.read_table(self._copy(self.periods())).set_index("time")

    def held_out(self) -> pd.DataFrame:
        readings = self.readings()
        return readings.iloc[splits.chronological(len(readings))[1] :].copy()

    def accept(
        self, champion: Version, subject: str | None, since: pd.Timestamp | None, note: str
    ) -> tuple[str, str]:
        sentence = acceptance.accept(self.monitor, self.settings, champion, subject, since, note)
        return subject or self.monitor.name, sentence

"""Puts exports that the user names, or readings in the memory, before the champion."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from data_contracts import parquet
from data_contracts.errors import DataError
from data_contracts.readers.historian.files import read_export
from ml_core.errors import ModelError
from ml_core.sensors.detection.alarms import Alarm, as_json
from pipelines.errors import SiteError
from pipelines.registry.version import Version
from pipelines.reports.html import shown
from pipelines.reports.pages import Block, Heading, Table, Text
from pipelines.roles import Scored, Scorer, ScoreRequest
from pipelines.sensors import calibration, overview, summaries, wording
from pipelines.sensors.alarm_table import alarm_of, table_of
from pipelines.sensors.exhibits import Exhibit
from pipelines.sensors.legend import Legend
from pipelines.sensors.settings import SensorsSettings

if TYPE_CHECKING:
    from ml_core.sensors.validation import Validation
    from ml_core.sensors.validator import SensorValidator

MOST_EXHIBITS = 30


class SensorsScorer(Scorer):
    settings: SensorsSettings

    def score(self, champion: Version, request: ScoreRequest) -> Iterator[Scored | DataError]:
        if request.manifest or request.facts:
            raise SiteError("A sensor monitor takes exports, with no manifest, rate or channel.")
        outputs = {f: request.out / f"{f.stem}.parquet" for f in request.files if request.out}
        taken = Counter(path.resolve() for path in (*outputs.values(), *outputs))
        if clash := [path for path in outputs.values() if taken[path.resolve()] > 1]:
            raise SiteError(
                f"--out would overwrite {clash[0]}. Score that file into another folder."
            )
        model = cast("SensorValidator", champion.load())
        legend = Legend(self.monitor)
        if request.data is not None:
            yield _scored(None, model.validate(self._in_memory(request.data)), [], champion, legend)
        for file in request.files:
            try:
                readings, left_out = read_export(
                    file, self.settings.clock(), self.settings.find_markers
                )
                validation = model.validate(readings)
            except (DataError, ModelError) as error:
                yield DataError(f"{file}: {error}.")
                continue
            if outputs:
                parquet.write_table(_table(validation, legend), outputs[file])
            yield _scored(str(file), validation, left_out, champion, legend)

    def _in_memory(self, data: Any) -> pd.DataFrame:
        """Times without an offset are in the monitor's `timezone`, as in a file."""
        if isinstance(data, pd.DataFrame) and "time" in data:
            data = data.set_index("time")
        if not isinstance(data, pd.DataFrame) or data.index.dtype.kind in "iuf":
            raise DataError(
                "The readings must be a DataFrame, with times as its index or in `time`."
            )
        try:
            times = pd.DatetimeIndex(pd.to_datetime(data.index, format="ISO8601"))
            times = times if times.tz else times.tz_localize(self.settings.timezone, "infer")
        except ValueError as error:
            raise DataError(f"The readings' times cannot be read: {error}") from error
        numbers = data.apply(pd.to_numeric, errors="coerce").astype(float).rename(columns=str)
        return numbers.groupby(times.tz_convert("UTC").as_unit("us").rename("time")).last()


def _table(validation: Validation, legend: Legend) -> pd.DataFrame:
    return validation.table().assign(unit=legend.units(validation.tags, len(validation.times)))


def _scored(
    file: str | None,
    validation: Validation,
    left_out: list[str],
    champion: Version,
    legend: Legend,
) -> Scored:
    alarms = [as_json(alarm) | {"unit": legend.unit(alarm.tag)} for alarm in validation.alarms]
    lines = [
        f"{file}: {len(alarms) or 'no'} alarm{'s' * (len(alarms) != 1)}",
        *(wording.describe(Alarm.from_json(alarm), legend) for alarm in alarms),
        *(f"left out {row}" for row in left_out),
    ]
    record: dict[str, Any] = {"file": file, "alarms": alarms}
    record |= {"left_out": left_out} if left_out else {}
    return Scored(
        record,
        "\n  ".join(lines),
        partial(_table, validation, legend),
        partial(_exhibit, str(file), validation, champion, legend),
    )


def _exhibit(file: str, validation: Validation, champion: Version, legend: Legend) -> list[Block]:
    """The alarms, and the evidence for the tags that they name."""
    alarms, times = table_of(map(as_json, validation.alarms)), validation.times
    period = " to ".join(shown(time, legend.monitor.zone) for time in (times[0], times[-1]))
    blocks: list[Block] = [Heading(file), Text(f"{len(alarms) or 'No'} alarms from {period}.")]
    if alarms.empty:
        return blocks
    sentences = [wording.sentence(alarm_of(row), legend) for row in alarms.itertuples()]
    blocks.append(Table(pd.DataFrame({"Why": sentences})))
    table, evaluation = validation.table(), champion.evaluation()
    summary = overview.thinned(table, overview.rows_per_bucket(len(times)))
    latest = table[table.time >= times[-1] - calibration.LATEST]
    named = alarms.sort_values("ongoing", ascending=False).tags.explode().dropna().unique()
    states = calibration.listed(named[:MOST_EXHIBITS], latest, alarms, evaluation, legend)
    for tag, details in summaries.details(states, evaluation).items():
        own, rows = summary[summary.tag == tag], partial(_between, table[table.tag == tag])
        blocks += [Heading(tag), *Exhibit(details, alarms, legend).blocks(own, rows)]
    return blocks


def _between(rows: pd.DataFrame, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
    return rows[rows.time.between(first, last)]

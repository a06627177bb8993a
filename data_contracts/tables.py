"""The contract of every stored table. A column is declared once, for pandas, Arrow and pandera."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TIME = "datetime64[us, UTC]"
NAMES = "object"  # a list of texts
EARLIEST, LATEST = (pd.Timestamp(year, tz="UTC").as_unit("us") for year in ("1900", "2200"))
_ARROW = {
    "str": pa.string(),
    "category": pa.dictionary(pa.int32(), pa.string()),
    "float64": pa.float64(),
    "int64": pa.int64(),
    "bool": pa.bool_(),
    "boolean": pa.bool_(),
    TIME: pa.timestamp("us", "UTC"),
    NAMES: pa.list_(pa.string()),
}

SEVERITIES = ("info", "alert", "danger")
STATES = ("open", "acknowledged", "closed")


@dataclass(frozen=True)
class Column:
    type: str
    description: str
    required: bool = False
    among: tuple[str, ...] | None = None
    above: float | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """`by` names the time that it is partitioned by, if it is."""

    name: str
    columns: Mapping[str, Column]
    by: str | None = None

    @cached_property
    def types(self) -> dict[str, str]:
        return {name: column.type for name, column in self.columns.items()}

    @cached_property
    def arrow(self) -> pa.Schema:
        return pa.schema({name: _ARROW[kind] for name, kind in self.types.items()})

    @cached_property
    def schema(self) -> Any:
        """The `pandera.DataFrameSchema`, which every write must pass."""
        from data_contracts.validation import schema_of  # pandera is slow to import

        return schema_of(self.columns)

    def of(self, rows: Iterable[Any] = ()) -> pd.DataFrame:
        """A frame with these columns and types, from a frame or from mappings."""
        if isinstance(rows, tuple) and not rows:
            return self._empty.copy(deep=False)
        frame = pd.DataFrame(rows, columns=list(self.columns))
        # Each column that is converted costs a millisecond, even if it has the type already.
        for name, kind in frame.dtypes.items():
            if str(kind) != self.types[name]:
                frame[name] = frame[name].astype(self.types[name])
        return frame

    @cached_property
    def _empty(self) -> pd.DataFrame:
        return self.of([])


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With None where a cell is empty."""
    cells, names = table.to_numpy(object, copy=True), list(table.columns)
    cells[pd.isna(cells)] = None
    return [dict(zip(names, row, strict=True)) for row in cells.tolist()]


def among(texts: pd.Series | pd.Index, values: Iterable[str | None]) -> np.ndarray:
    """As `isin`, which takes a second for each 100,000 values of text."""
    own, wanted = (pa.array(pd.Index(each, dtype="str").array) for each in (texts, values))
    return np.array(pc.is_in(own, wanted))


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC").as_unit("us")


def _text(description: str, required: bool = False) -> Column:
    return Column("str", description, required)


def _time(description: str, required: bool = True) -> Column:
    return Column(TIME, description, required)


def _number(description: str) -> Column:
    return Column("float64", description)


def _count(description: str) -> Column:
    return Column("int64", description, True, above=-1)


def _flag(description: str) -> Column:
    return Column("bool", description, True)


def _from(table: Table, *names: str) -> dict[str, Column]:
    return {name: table.columns[name] for name in names}


_FILE = _text("Where it came from, relative to the site.", True)
_SOURCE = {
    "reason": _text("Why it was set aside."),
    "content_hash": _text("SHA-256 of the source file."),
    "stamp": _text("The source's size and times, to spare hashing it again."),
    "listing": _text("The hash of what the manifest and the settings say of the file."),
    "reading": _text("The hash of the content and of all that bears on reading it."),
    "ingested_at": _time("When it entered the lake."),
    "arrived_at": _time("When the file last took on this content."),
}
_VERSION = _count("The registered version that judged it.")

CATALOGUE = Table(
    "catalogue",
    {
        "file": _FILE,
        "label": _text("The known condition. Empty: to be diagnosed."),
        "channel": _text("The channels that were read, joined by +."),
        "rate_hz": Column("float64", "The rate of the stored samples.", above=0),
        "rpm": Column("float64", "The mean shaft speed. 0: at rest.", above=-1),
        "speeds": _text("From a tacho, as JSON: pairs of a time in s and a share of `rpm`."),
        "unit": _text("From the manifest or the file. Where channels differ, joined by +."),
        "load": _text("As the user names it."),
        "machine": _text("The machine's name."),
        "point": _text("Where on the machine the sensor sits."),
        "specimen": _text("The physical part."),
        "recorded_at": _text("As the user wrote it."),
        "length": _count("Samples per channel."),
        "channels": _count("How many were read."),
        "signal": _text("The hash of the samples, and their file's name in the lake."),
        "failed_check": _text("The check that set it aside. Empty: it is in use."),
        **_SOURCE,
        "recording": _text(
            "Its id, which outlasts changes of its label, file name and date.", True
        ),
        "time": _time("`recorded_at` in UTC, where that is clear and possible.", False),
        "saved_at": _time("When the source file was last changed."),
        "replaced": _flag("Whether a corrected file has taken its place."),
        "kept": _flag("Whether the lake holds its waveform."),
    },
    by="ingested_at",
)

SPANS = Table(
    "windows",
    {
        **_from(CATALOGUE, "file", "label", "signal", "length", "rate_hz", "rpm"),
        **_from(CATALOGUE, "load", "machine", "specimen", "point", "unit", "speeds"),
        "role": Column("str", "Its side of the split.", True, among=("train", "test")),
        "start": _count("The span's first sample."),
        "stop": Column("int64", "One past its last.", True, above=0),
        "method": _text("How its class was split: specimen, recording, time or none.", True),
    },
)

DIAGNOSIS = {
    "verdict": _text("A label, a fault's name, `unknown` or `unusable`.", True),
    "best_guess": _text("The likeliest label or name."),
    "confidence": _number("The chance that the verdict is right."),
    "reason": _text("Why it is unusable."),
    "evidence": _text("Why the verdict, in words."),
    "health_index": _number("The distance from healthy. The edge of health is 1."),
    "velocity_rms_mm_s": _number("From 10 to 1000 Hz."),
}
POINT_STATE = {
    "state": Column("str", "Its point's.", True, among=("learning", "ok", "alert", "danger")),
    "since": _time("The onset of the symptoms that stand.", False),
    "last_fault": _time("When they last kept up an alert.", False),
    "grades": _text("Those of its latest recordings, a digit each.", True),
}
GRADING = {
    "running": Column("boolean", "Whether the machine ran. Empty: that cannot be told."),
    "grade": _number("0 clear, 1 raised, 2 a symptom, 3 severe. Empty: at rest, or unusable."),
    "proven": _count("So much of the grade as needs no other recording to bear it out."),
    "known": _flag("Whether its point had a baseline."),
    "symptoms": _text("Those of the indicators, in words."),
    "faults": _text("Those that lines and tones show, joined by semicolons."),
    "guess": _text("The fault that the symptoms suggest."),
    "rise_db": _number("Of the overall level, against the baseline."),
    "order": _number("Of the leading line."),
    "amplitude": _number("Of the leading symptom, to tell at which point it is strongest."),
}
VERDICTS = Table(
    "assessments",
    {
        **_from(CATALOGUE, "file", "channel", "machine", "recorded_at", "content_hash"),
        **DIAGNOSIS,
        "model_version": _VERSION,
        "key": _text("The hash of all that the opinion rests on. Empty: to be judged again."),
        **_from(CATALOGUE, "point", "recording", "time", "arrived_at"),
        "assessed_at": _time("When it was first judged."),
        "judged_again": _flag("Whether a promotion has had it judged again."),
        "opinion": _text("As JSON: the classifier's. Empty: the verdict is of lake format 1."),
        "condition": _text("The digest of its row in `conditions`."),
        **GRADING,
        **POINT_STATE,
        "chain": Column("int64", "The hash of all that the state rests on.", True),
    },
    by="assessed_at",
)


def _keyed(name: str, value: str) -> Table:
    return Table(
        name,
        {
            **_from(CATALOGUE, "recording"),
            "key": _text("The hash of all that the value rests on.", True),
            "digest": _text("The hash of the value.", True),
            "value": _text(f"As JSON: {value}", True),
        },
    )


INDICATORS = _keyed("indicators", "each channel's indicators. Unless `calibrated`, not in g.")
CONDITIONS = _keyed("conditions", "its symptoms, against the baseline of its time.")
WATCHES = Table(
    "watches",
    {
        "place": _text("What tells the sensor from the others.", True),
        **_from(CATALOGUE, "machine", "point", "channel"),
        "count": _count("The recordings and renewals that it has followed."),
        "chain": Column("int64", "Their hash.", True),
        "watch": _text("As JSON: the baseline, and the latest levels.", True),
    },
)

EXPORTS = Table(
    "exports",
    {
        "file": _FILE,
        "rows": _count("Distinct times in it."),
        "tags": _count("Columns of readings in it."),
        "start": _time("Its first time.", False),
        "end": _time("Its last time.", False),
        "export": _text("The name of its readings' file in the lake."),
        "facts": Column("category", "As JSON: its tags, units and periods, and what was assumed."),
        **_SOURCE,
        "precedence": _time("Where exports overlap, the one with the latest wins.", False),
        "left_out": _text("The rows with an impossible time, by their lines."),
        "audit": _text("As JSON: its rows, columns and cells, as used or left out by cause."),
    },
    by="ingested_at",
)

PERIODS = Table(
    "periods",
    {
        "start": _time("Where a partition of the history begins."),
        "rows": _count("How many it has."),
        "first": _time("The time of its first row."),
        "last": _time("The time of its last."),
        "digest": _text("The hash of its readings.", True),
        "standing": _text("As JSON: the values logged on change that stand at its start.", True),
    },
)

SPLIT = Table(
    "windows",
    {
        "role": Column("str", "Its part.", True, among=("training", "validation", "test")),
        "start": _time("Its first row."),
        "end": _time("Its last."),
        "rows": _count("How many it has."),
        "tags": _count("How many tags have readings."),
        "offsets": _text("As JSON: the accepted offsets that were taken off.", True),
        "fingerprint": _text("The hash of the readings, and their file's name.", True),
        "source": _text("The hash of all that the split was made from.", True),
        "interval_s": _number("The time from row to row."),
        "idle": _text("As JSON: the constant and the empty tags.", True),
    },
)

EXCLUSIONS = Table(
    "exclusions",
    {
        "tag": _text("Empty: the process."),
        "kind": _text("The alarm's.", True),
        "alarmed": _time("The alarm's onset."),
        "start": _time("The first row to leave out of training."),
        "end": _time("The last."),
        "baselines": _count("How many had been accepted when it was seen."),
    },
)

STATUSES = ("ok", "missing", "suspect", "faulty", "process", "unmonitored", "shifted", "stopped")
ESTIMATES = Table(
    "assessments",
    {
        "time": _time("Of the reading."),
        "tag": _text("The signal's name.", True),
        "measured": _number("What the sensor read."),
        "estimate": _number("What it should have read."),
        "low": _number("The lower end of the 95% interval."),
        "high": _number("The upper end."),
        "status": Column("str", "Whether to trust the reading.", True, among=STATUSES),
        "sound_estimate": _flag("Whether the estimate is fit to stand in for the reading."),
        "unit": Column("category", "Of the four numbers."),
        "file": Column("category", "The export that it came in."),
        "model_version": _VERSION,
    },
    by="time",
)

ALARMS = Table(
    "alarms",
    {
        "tag": _text("Empty: several, which `tags` names."),
        "kind": _text("Bias, drift, stuck, noise, spike, dropout, limit, process or ageing.", True),
        "start": _time("Its onset."),
        "end": _time("The last row that showed it."),
        "size": _number("In the tag's units."),
        "unit": _text("The tag's."),
        "also": Column(NAMES, "The tags that cannot be told apart from it.", True),
        "ongoing": _flag("Whether it is still on."),
        "cause": Column("str", "What is at fault.", True, among=("sensor", "either", "equipment")),
        "evidence": _text("Why it has that cause.", True),
        "tags": Column(NAMES, "All that it involves, the most involved first.", True),
        "parts": _text("As JSON: each of those, with its share and size.", True),
        "file": _text("The export that holds its onset."),
        "model_version": _VERSION,
        "size_sd": _number(
            "Its largest part's size, in that tag's standard deviations in training."
        ),
    },
    by="start",
)

SEGMENTS = Table(
    "segments",
    {
        "start": _time("Where a stretch of the history begins that was judged in one step."),
        "last": _time("The time of its last row.", False),
        "source": _text("The hash of the partitions that its rows are in.", True),
        "digest": _text("The hash of those rows.", True),
        "key": _text("The hash of the rows, the model and the state before. Empty: unfinished."),
        "run_id": _text("Of the version that judged it.", True),
        "state": _text("The name of the state after it.", True),
        "final": _text("As JSON: the alarms that became final in it.", True),
        "pending": _text("As JSON: those that may still change.", True),
    },
)

BASELINES = Table(
    "baselines",
    {
        "accepted_at": _time("When a person accepted it."),
        "subject": _text("A tag or a machine. Empty: the whole plant."),
        "since": _time("From when it holds."),
        "until": _time("Where the data ended then."),
        "note": _text("Why."),
        "offset": _number("Of a tag."),
        "signals": Column(NAMES, "A machine's recordings that now count as healthy."),
        "retired": Column(NAMES, "And those that no longer do."),
    },
)

FORGOTTEN = Table(
    "forgotten",
    {
        "at": _time("When a person removed it."),
        **_from(CATALOGUE, "file", "content_hash", "stamp"),
        "start": _time("With `end`: only this period went, from any content of the file.", False),
        "end": _time("Its last time.", False),
    },
    by="at",
)

FINDINGS = Table(
    "findings",
    {
        "id": _text("The same for its whole life.", True),
        "category": _text("What sort of thing it is.", True),
        "subject": _text("The machine, tag, file or monitor.", True),
        "severity": Column("str", "The worst that it has been.", True, among=SEVERITIES),
        "state": Column("str", "Where it is in its life.", True, among=STATES),
        "start": _time("Its onset, which never moves."),
        "end": _time("When it last showed.", False),
        "sentence": _text("What is wrong.", True),
        "action": _text("What to do about it.", True),
        "fault": _text("A machine fault's name."),
        "file": _text("The file that shows it."),
        "recording": _text("The id of the recording that shows it."),
        "owner": _text("The machine or tag whose repair would end it."),
        "page": _text("Its page, in the monitor's report."),
        "weight": _number("Ranks it within its category."),
        "opened_at": _time("When it was first reported."),
        "closed_at": _time("When it was closed.", False),
        "closed_by": _text("`evidence`, or what a person did."),
        "scope": _text("The step that reports it.", True),
        "identity": _text("Within the scope, what it is a finding about.", True),
        "ongoing": _flag("Whether its condition stands, whatever people have said."),
        "entries": _count("How many of the journal's entries on it have taken effect."),
    },
    by="opened_at",
)

JOURNAL = Table(
    "journal",
    {
        "at": _time("When it was done."),
        "who": _text("By whom.", True),
        "deed": _text("The command's name.", True),
        "finding": _text("The id of the finding that it was done to."),
        "subject": _text("The machine, tag, version or files."),
        "since": _time("From when in the data it holds.", False),
        "label": _text("What a person found the fault to be."),
        "recording": _text("The recording that the label is for."),
        "note": _text("Why."),
    },
    by="at",
)

PAGES = Table(
    "pages",
    {
        "name": _text("A file of the monitor's report.", True),
        "key": _text("The hash of what it shows. Empty: unfinished."),
    },
)

OVERVIEW = Table(
    "overview",
    {
        "segment": Column("category", "The key of the segment that it sums up.", True),
        "time": _time("The first of some consecutive rows."),
        "tag": Column("category", "The signal's name.", True),
        "count": _count("Its readings in those rows."),
        **{
            f"{name}_{end}": _number(f"The {word} {name} value.")
            for name in ("measured", "estimate", "residual", "interval")
            for end, word in (("min", "lowest"), ("max", "highest"))
        },
        "margin_max": _number("The interval's largest half width."),
        **{
            f"{name}_{end}_at": _time("The time of that value.")
            for name in ("measured", "estimate", "residual")
            for end in ("min", "max")
        },
    },
)

SUBJECTS = Table(
    "subjects",
    {
        "name": _text("Of the machine, the tag or the group of tags.", True),
        "kind": Column("str", "Which of those.", True, among=("machine", "group", "tag")),
        "page": _text("Its page, in the monitor's report.", True),
        "description": _text("A tag's, or the point that a machine's state is from."),
        "group": _text("A tag's."),
        "state": _text("As of the last run.", True),
        "owner": _text("The `owner` of the finding on that state.", True),
        "summary": _text("What showed last, in a few words."),
        "judged_at": _time("The time of the data that `summary` and `latest` are from.", False),
        "last": _time("Where its data ends.", False),
        "latest": _text("What `recent` is of, with its last value and the unit."),
        "recent": _text("As JSON: a few dozen values, for a small trend.", True),
        "details": _text("As JSON: what a tag's page says of its model."),
        "key": _text("The hash of a machine's rows."),
    },
)

MARKS = Table(
    "marks",
    {
        "signal": Column("category", "The recording's, as in the catalogue.", True),
        "start": _count("A sample's number."),
        "code": Column("int64", "The rises and falls from there, which other cuts share.", True),
    },
)

"""The pandera contracts of the lake's tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pandera.pandas as pa
from pandera.errors import SchemaError

from data_contracts.readers.recording.reading import Rule


def _text(description: str, nullable: bool = True) -> pa.Column:
    return pa.Column("str", nullable=nullable, description=description)


def _positive(description: str) -> pa.Column:
    within = pa.Check.in_range(0, np.inf, include_min=False, include_max=False)
    return pa.Column("float64", within, nullable=True, description=description)


CATALOGUE = pa.DataFrameSchema(
    {
        "file": _text("Where it came from, relative to the site.", nullable=False),
        "label": _text("The known condition. Empty: to be diagnosed."),
        "channel": _text("The channels that were read, joined by +."),
        "rate_hz": _positive("The rate of the stored samples."),
        "rpm": _positive("The nominal shaft speed."),
        "unit": _text("Of the samples, where the file names it."),
        "load": _text("As the user names it."),
        "machine": _text("The machine's name."),
        "specimen": _text("The physical part."),
        "recorded_at": _text("As the user wrote it."),
        "length": pa.Column("int64", pa.Check.ge(0), description="Samples per channel."),
        "channels": pa.Column("int64", pa.Check.ge(0), description="How many were read."),
        "signal": _text("The hash of the samples, and their file's name in the lake."),
        "failed_check": _text("The check that set it aside. Empty: it is in use."),
        "reason": _text("Why it was set aside."),
        "content_hash": _text("SHA-256 of the source file."),
        "stamp": _text("The source's size and times, to spare hashing it again."),
        "reading": _text("The hash of the content and of all that bears on reading it."),
    },
    strict=True,
    coerce=True,
)

RECORDING = ["file", "label", "signal", "length", "rate_hz", "rpm", "load", "machine", "specimen"]

WINDOWS = pa.DataFrameSchema(
    {
        **{name: CATALOGUE.columns[name] for name in RECORDING},
        "role": pa.Column("str", pa.Check.isin(["train", "test"]), description="Its side."),
        "start": pa.Column("int64", pa.Check.ge(0), description="The span's first sample."),
        "stop": pa.Column("int64", description="One past its last."),
        "method": _text("How its class was split: specimen, recording, time or none.", False),
    },
    checks=pa.Check(lambda spans: spans.stop > spans.start, name="spans_are_not_empty"),
    strict=True,
    coerce=True,
)


UTC_TIME = "datetime64[us, UTC]"

EXPORTS = pa.DataFrameSchema(
    {
        "file": CATALOGUE.columns["file"],
        "rows": pa.Column("int64", pa.Check.ge(0), description="Distinct times in it."),
        "tags": pa.Column("int64", pa.Check.ge(0), description="Columns of readings in it."),
        "start": pa.Column(UTC_TIME, nullable=True, description="Its first time."),
        "end": pa.Column(UTC_TIME, nullable=True, description="Its last time."),
        "export": _text("The name of its readings' file in the lake."),
        "facts": _text("As JSON: its tags, their units and periods, and what was assumed."),
        **{
            name: CATALOGUE.columns[name] for name in ("reason", "content_hash", "stamp", "reading")
        },
    },
    strict=True,
    coerce=True,
)


def _is_finite(table: pd.DataFrame) -> bool:
    values = table.to_numpy()
    return values.dtype == np.float64 and not np.isinf(values).any()


# Rising UTC times, and for each tag a finite number or nothing.
HISTORY = pa.DataFrameSchema(
    checks=pa.Check(_is_finite, name="finite", ignore_na=False),
    index=pa.Index(
        UTC_TIME,
        pa.Check(lambda times: bool((np.diff(times.array.asi8) > 0).all()), name="rising"),
        name="time",
    ),
    unique_column_names=True,
)


def first_failure(samples: np.ndarray, rules: Mapping[str, Rule]) -> tuple[str, str] | None:
    """The first check that samples (time, channels) fail, and why. Each rule is a pandera check."""

    def check(name: str, rule: Rule) -> pa.Check:
        return pa.Check(lambda c: rule(c.to_numpy()) is None, name=name, ignore_na=False)

    channel = pa.SeriesSchema("float32", [check(*named) for named in rules.items()], nullable=True)
    for values in samples.T:
        try:
            channel.validate(pd.Series(values, copy=False), inplace=True)
        except SchemaError as error:
            return error.check.name, str(rules[error.check.name](values))
    return None

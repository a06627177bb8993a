"""pandera's part: the schemas of the tables, of a history and of a waveform."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pandera.pandas as pa
from pandera.errors import SchemaError


def schema_of(columns: Mapping[str, Any]) -> pa.DataFrameSchema:
    def column(declared: Any) -> pa.Column:
        checks = [pa.Check.isin(declared.among)] if declared.among else []
        if declared.above is not None:
            checks.append(pa.Check.in_range(declared.above, np.inf, False, False))
        return pa.Column(
            declared.type, checks, nullable=not declared.required, description=declared.description
        )

    return pa.DataFrameSchema({k: column(v) for k, v in columns.items()}, strict=True)


def _is_finite(table: pd.DataFrame) -> bool:
    values = table.to_numpy()
    return values.dtype == np.float64 and not np.isinf(values).any()


# Rising UTC times, and for each tag a finite number or nothing.
HISTORY = pa.DataFrameSchema(
    checks=pa.Check(_is_finite, name="finite", ignore_na=False),
    index=pa.Index(
        "datetime64[us, UTC]",
        pa.Check(lambda times: bool((np.diff(times.array.asi8) > 0).all()), name="rising"),
        name="time",
    ),
    unique_column_names=True,
)


def first_failure(
    samples: np.ndarray, rules: Mapping[str, Callable[[np.ndarray], str | None]]
) -> tuple[str, str] | None:
    """The first check that samples (time, channels) fail, and why. Each rule is a pandera check."""

    def check(name: str) -> pa.Check:
        return pa.Check(lambda c: rules[name](c.to_numpy()) is None, name=name, ignore_na=False)

    channel = pa.SeriesSchema("float32", list(map(check, rules)), nullable=True)
    for values in samples.T:
        try:
            channel.validate(pd.Series(values, copy=False), inplace=True)
        except SchemaError as error:
            return error.check.name, str(rules[error.check.name](values))
    return None

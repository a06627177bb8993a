"""Recordings as MATLAB files, up to version 7."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat

from data_contracts.errors import DataError, listing
from data_contracts.readers.columns import as_signals
from data_contracts.readers.signals import Signals, check_size

RATE = re.compile(
    r"(.*\.)?(fs|sr|rate(_hz)?|sampl(e|ing)_?(rate|freq(uency)?)(_hz)?)", re.IGNORECASE
)
SPEED = re.compile(r".*rpm", re.IGNORECASE)
FEWEST_VALUES = 16  # a shorter array is a setting, not a signal
MOST_CHANNELS = 256


def read(path: Path) -> Signals:
    with path.open("rb") as source:
        try:
            check_size(sum(math.prod(shape) for _, shape, _ in whosmat(source)))
            variables = loadmat(source, simplify_cells=True)
        except DataError:
            raise
        except NotImplementedError:
            raise DataError("it is a MAT 7.3 file; save it from MATLAB with -v7") from None
        except Exception as error:  # on damaged input scipy raises whatever it runs into
            raise DataError(f"it is cut short or is no MAT file ({error})") from error
    arrays = dict(_numeric({k: v for k, v in variables.items() if not k.startswith("__")}))
    columns = {}
    for name, array in arrays.items():
        if array.ndim == 1 and array.size >= FEWEST_VALUES:
            columns[name] = array
        elif (
            array.ndim == 2
            and max(array.shape) >= FEWEST_VALUES
            and min(array.shape) <= MOST_CHANNELS
        ):
            by_channel = array.T if array.shape[0] >= array.shape[1] else array
            columns |= {f"{name}.{n}": channel for n, channel in enumerate(by_channel, start=1)}
    if not columns:
        held = listing(name for name in variables if not name.startswith("__"))
        raise DataError(f"it holds no signal, only: {held or 'nothing'}")
    signals = as_signals(columns)
    return replace(
        signals, rate_hz=_stated(arrays, RATE) or signals.rate_hz, rpm=_stated(arrays, SPEED)
    )


def _numeric(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _numeric(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "iuf":
            yield prefix + name, np.asarray(value)


def _stated(arrays: dict[str, np.ndarray], name: re.Pattern[str]) -> float | None:
    """The value of the scalars so named, if they agree."""
    values = {
        float(a) for key, a in arrays.items() if a.ndim == 0 and name.fullmatch(key) and a > 0
    }
    return values.pop() if len(values) == 1 else None

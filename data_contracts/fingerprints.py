"""Short, stable names for values, by which work that is done is told from work that is due."""

import hashlib
import json

import pandas as pd

_PLAIN = json.JSONEncoder(sort_keys=True, default=str)


def fingerprint(*parts: object) -> str:
    """A short, stable name for plain values."""
    return hashlib.sha256(_PLAIN.encode(parts).encode()).hexdigest()[:20]


def table_fingerprint(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table).to_numpy()
    return fingerprint(list(table.columns), hashlib.sha256(rows.tobytes()).hexdigest())

"""Windows of consecutive rows, as an index: each is cut when its batch is drawn."""

import numpy as np
import torch
from torch import Tensor


def unbroken_since(values: np.ndarray) -> np.ndarray:
    """For each row, the first row after the latest gap. A gap is a row with no value at all."""
    rows = np.arange(len(values))
    gap = np.isnan(values).all(axis=1)
    return np.minimum(np.maximum.accumulate(np.where(gap, rows + 1, 0)), rows)


def whole_ends(values: np.ndarray, length: int) -> np.ndarray:
    """The last rows of all windows that span no gap."""
    return np.flatnonzero(np.arange(len(values)) - unbroken_since(values) >= length - 1)


def rows_of(ends: Tensor, length: int, since: Tensor | None = None) -> Tensor:
    """Row numbers (windows, length). One that would reach before `since` repeats that row."""
    rows = ends[:, None] + torch.arange(1 - length, 1, device=ends.device)
    return rows if since is None else rows.maximum(since[ends, None])

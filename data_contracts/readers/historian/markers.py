"""Numbers that a logger writes for "no value": they repeat exactly, far from all the others."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from data_contracts.parquet import Part
from data_contracts.readers.historian import pieces

APART = 3  # times the range of the others, and for a positive number times the highest too
FEWEST_LEVELS = 9  # with fewer, a tag may be a state or a set point
FULL_SCALE = 100
SAMPLED = 200
CUSTOMARY = re.compile(r"9{2,}(25)?|7999|3276[78]|6553[56]|214748364[78]|429496729[56]")
Blanks = Mapping[str, Sequence[float] | None]
"""By tag, the values that count as bad. None is all of them."""


def markers_in(values: np.ndarray) -> set[float]:
    """Never a level of rest, nor that of a machine whose other readings are of its rest."""
    if _keeps_together(values):
        return set()
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    ends = {n % len(levels) for n in (0, 1, -2, -1)} if len(levels) > 1 else set()
    customary = {n for n in ends if CUSTOMARY.fullmatch(re.sub(r"\D", "", f"{levels[n]:.10g}"))}
    varied = len(levels) >= FEWEST_LEVELS
    suspects = customary | {n for n in ends if varied and counts[n] > 1}
    if not suspects or not len(others := np.delete(levels, list(ends if varied else customary))):
        return set()
    low, high = others[0], others[-1]
    reach, at_rest = APART * (high - low), low < high / 2
    return {
        float(levels[n])
        for n in suspects
        # A machine that stands by may draw a little power.
        if (levels[n] < min(low - reach, 0) and (n in customary or levels[n] == -1))
        or levels[n] < min(low - reach, -abs(high) / 4, -1)
        or (
            levels[n] > max(high + reach, (APART + 1) * high, FULL_SCALE)
            and (n in customary or not at_rest or levels[n] > 1e4 * abs(high))
        )
    }


def _keeps_together(values: np.ndarray) -> bool:
    """Whether a sample shows already that no value is far enough from the others to be a marker."""
    sample = np.unique(values[:: max(1, len(values) // SAMPLED)])
    if len(sample := sample[np.isfinite(sample)]) < FEWEST_LEVELS:
        return False
    low, high = sample[2], sample[-3]
    reach = APART * (high - low)
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    return bool(lowest >= min(low - reach, 0) and highest <= max(high + reach, FULL_SCALE))


def blanked(part: Part, blanks: Blanks, columns: Sequence[str] | None) -> pa.Table:
    piece = part(columns)
    for tag, values in blanks.items():
        name = pieces.VALUE if pieces.is_long(piece) else tag
        if name in piece.column_names:
            own = piece[name]
            bad = own.is_valid() if values is None else pc.is_in(own, pa.array(values, own.type))
            bad = pc.and_(bad, pc.equal(piece[pieces.TAG], tag)) if pieces.is_long(piece) else bad
            place = piece.column_names.index(name)
            piece = piece.set_column(place, name, pc.if_else(bad, np.nan, own))
    return piece

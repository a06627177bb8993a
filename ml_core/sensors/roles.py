"""How each tag is judged, and what there is to contradict it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ml_core.sensors.gaussian import MOST_ROWS, covariance
from ml_core.sensors.profile import Profile
from ml_core.sensors.tags import SETPOINT, STATE, Declared

MOST_TWINS = 3
TWIN_SCATTER = 0.15  # that their difference keeps within, in standard deviations of either
TWIN_OFFSET = 0.15, 0.02  # in standard deviations, or as a share of the reading
NOISE_ROWS = 9  # over which a difference that is white noise is averaged first
MOST_WHITE_CORRELATION = 0.1  # from one row to the next
CLOSE = 0.8  # a correlation at which one tag can contradict another
DETERMINED = 0.99  # the share of a tag's variance that all the others explain, likewise


@dataclass(frozen=True)
class Roles:
    """Each field has a row per tag, in its own units.

    A `commanded` tag is a set point or a state, which is read but not estimated. `twins` are the
    columns of the tags that measure the same, or -1. Others move closely with one that is
    `followed`. `limits` (tags, 2) and `tolerance` are as declared, and else NaN.
    """

    commanded: np.ndarray
    twins: np.ndarray
    followed: np.ndarray
    limits: np.ndarray
    tolerance: np.ndarray

    @classmethod
    def learn(
        cls, values: np.ndarray, profile: Profile, types: dict[str, str], declared: Declared
    ) -> Self:
        """From sound values (rows, tags), whose tags are those of `types`."""
        tags, sample = list(types), values[:: -(-len(values) // MOST_ROWS)]
        commanded = np.isin(list(types.values()), (SETPOINT, STATE))
        tamed = pd.DataFrame(profile.standardised(sample))
        tamed = tamed.clip(*tamed.quantile([0.005, 0.995]).to_numpy(), axis=1)
        matrix = covariance(((tamed - tamed.mean()) / tamed.std().replace(0, 1)).to_numpy())
        closeness = np.abs(matrix) * ~commanded * ~np.eye(len(tags), dtype=bool)
        followed = closeness.max(axis=1) >= CLOSE
        followed |= np.linalg.inv(matrix).diagonal() >= 1 / (1 - DETERMINED)

        twins = np.full((len(tags), MOST_TWINS), -1)
        for tag, name in enumerate(tags):
            sets = (g.tags for g in declared.groups if g.redundant and name in g.tags)
            own = [tags.index(t) for names in sets for t in names if t in types and t != name]
            alike = closeness[tag] * (np.abs(np.log(profile.scale / profile.scale[tag])) < 0.3)
            close = [t for t in np.argsort(-alike)[: 3 * MOST_TWINS].tolist() if alike[t] >= CLOSE]
            own += [other for other in close if _read_alike(values[:, tag], values[:, other])]
            own = list(dict.fromkeys(own))[:MOST_TWINS]
            twins[tag, : len(own)] = own
        stated = np.array([(t.low, t.high, t.tolerance) for t in map(declared.of, tags)], float)
        return cls(commanded, twins, followed | (twins[:, 0] >= 0), stated[:, :2], stated[:, 2])

    @classmethod
    def unknown(cls, count: int) -> Self:
        """Each tag is a measurement that others follow, with no twin."""
        none = np.full((count, 3), np.nan)
        flags = np.zeros(count, bool)
        return cls(flags, np.full((count, MOST_TWINS), -1), ~flags, none[:, :2], none[:, 2])

    def contradicted(self, trusted: np.ndarray) -> np.ndarray:
        """Flags the tags that have a twin among those flagged as `trusted`, (..., tags)."""
        return (trusted[..., self.twins] & (self.twins >= 0)).any(axis=-1)


def _read_alike(one: np.ndarray, other: np.ndarray) -> bool:
    """Moving together is not enough: two bearings on a shaft do that, at their own levels."""
    both = np.isfinite(one) & np.isfinite(other)
    if not both.any():
        return False
    one, difference = one[both], one[both] - other[both]
    offset, scale = np.median(difference), one.std()
    most_offset = max(TWIN_OFFSET[0] * scale, TWIN_OFFSET[1] * abs(one.mean()))
    if abs(offset) > most_offset:
        return False
    apart = difference - offset
    if len(apart) > NOISE_ROWS and apart[1:] @ apart[:-1] < MOST_WHITE_CORRELATION * apart @ apart:
        apart = np.convolve(apart, np.ones(NOISE_ROWS) / NOISE_ROWS, "valid")
    return bool(np.quantile(np.abs(apart), 0.95) <= TWIN_SCATTER * scale)

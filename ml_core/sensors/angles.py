"""Angles, which wrap: each is estimated from the other angles that turn with it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ml_core.sensors.tags import TURN

MOST_PARTNERS = 5
LEAST_LOCK = 0.9  # the mean resultant length of two angles' difference, where they turn together


def wrapped(degrees: np.ndarray) -> np.ndarray:
    """The same angles, between -180 and 180."""
    return (degrees + TURN / 2) % TURN - TURN / 2


@dataclass(frozen=True)
class Angles:
    """`tags` are the angles' columns, and the other fields have a row for each, in degrees.

    `partners` are columns, or -1. An angle reads `offsets` more than each of them.
    """

    tags: np.ndarray
    partners: np.ndarray
    offsets: np.ndarray
    spread: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, tags: np.ndarray) -> Self:
        """From sound values (rows, tags), in their own units."""
        phases = np.nan_to_num(np.exp(1j * np.radians(values[:, tags])))
        turned = phases.T @ phases.conj() / np.maximum(np.abs(phases).T @ np.abs(phases), 1)
        lock = np.abs(turned) * (1 - np.eye(len(tags)))
        best = np.argsort(-lock, axis=1)[:, :MOST_PARTNERS]
        partners = np.where(np.take_along_axis(lock, best, axis=1) > LEAST_LOCK, tags[best], -1)
        offsets = np.degrees(np.angle(np.take_along_axis(turned, best, axis=1)))
        draft = cls(tags, partners, offsets, np.ones(len(tags)))
        errors = np.ma.masked_invalid(np.abs(wrapped(values[:, tags] - draft.estimate(values))))
        return cls(tags, partners, offsets, errors.mean(axis=0).filled(1).clip(min=0.01))

    def estimate(self, values: np.ndarray) -> np.ndarray:
        """(rows, angles): the partner's word that is nearest to all the others', or NaN."""
        said = np.where(self.partners >= 0, values[:, self.partners] + self.offsets, np.nan)
        if not said.size:
            return np.full(said.shape[:2], np.nan)
        apart = np.nansum(np.abs(wrapped(said[..., None] - said[..., None, :])), axis=-1)
        central = np.where(np.isnan(said), np.inf, apart.round(3)).argmin(axis=-1)
        return np.take_along_axis(said, central[..., None], axis=-1)[..., 0]

"""Distances from a signature to each class's centre, discounting what varies anyway."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ml_core.bundle import Arrays

Whitening = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The features in use, the map that makes their covariance the identity, and the mapped centres."""


@dataclass(frozen=True)
class Discriminant:
    """Linear discriminant analysis. NaN marks a feature that is not known; it is left out.

    `covariance` is the scatter within the classes plus a prior: the ways in which speed, load and
    mounting move a signature, which a few recordings cannot show.
    """

    centres: np.ndarray
    covariance: np.ndarray
    _whitened: dict[bytes, Whitening] = field(default_factory=dict, repr=False)

    @classmethod
    def fit(
        cls,
        signatures: np.ndarray,
        groups: np.ndarray,
        count: int,
        prior: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> Self:
        """`groups` numbers each signature's centre, below `count`. An empty group's is NaN.

        Features that differ in their `weights` are taken to be independent.
        """
        members = (groups == np.arange(count)[:, None]).astype(np.float64)
        known = members @ np.isfinite(signatures)
        centres = members @ np.nan_to_num(signatures) / np.where(known > 0, known, np.nan)
        scatter = np.nan_to_num(signatures - centres[groups])
        covariance = scatter.T @ scatter / len(scatter) + prior
        if weights is not None:
            covariance *= (weights == weights[:, None]) / weights
        return cls(centres.astype(np.float32), covariance.astype(np.float32))

    def arrays(self, name: str) -> Arrays:
        """What a bundle stores, under `name`."""
        return {f"{name}.centres": self.centres, f"{name}.covariance": self.covariance}

    @classmethod
    def restore(cls, name: str, arrays: Arrays) -> Self:
        return cls(arrays[f"{name}.centres"], arrays[f"{name}.covariance"])

    def distances(self, signatures: np.ndarray) -> np.ndarray:
        """Mean squares per feature, (signatures, centres). Infinite to an empty group."""
        used, whitener, centres = self._whitening(signatures)
        return _apart(signatures[:, used] @ whitener, centres)

    def margin(self, signature: np.ndarray, classes: np.ndarray) -> float:
        """How far a signature has come over to the nearest centre from the next of another class.

        It is 0 midway and 1 level with that centre, however far aside. With no rival it is 1.
        """
        used, whitener, centres = self._whitening(signature[None])
        distances = _apart(signature[None, used] @ whitener, centres)[0]
        nearest, *others = np.argsort(distances)
        rival = next((other for other in others if classes[other] != classes[nearest]), None)
        if rival is None:
            return 1.0
        separation = _apart(centres[[nearest]], centres[[rival]])[0, 0]
        return float((distances[rival] - distances[nearest]) / separation)

    def _whitening(self, signatures: np.ndarray) -> Whitening:
        known = np.isfinite(signatures).all(axis=0)
        if known.tobytes() not in self._whitened:
            filled = np.isfinite(self.centres).any(axis=1)
            used = known & np.isfinite(self.centres[filled]).all(axis=0)
            root = np.linalg.cholesky(self.covariance[np.ix_(used, used)].astype(np.float64))
            whitener = np.linalg.inv(root).T
            self._whitened[known.tobytes()] = used, whitener, self.centres[:, used] @ whitener
        return self._whitened[known.tobytes()]


def _apart(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares = (points**2).sum(1)[:, None] - 2 * points @ centres.T + (centres**2).sum(1)
    return np.where(np.isnan(squares), np.inf, np.maximum(squares / points.shape[1], 1e-3))

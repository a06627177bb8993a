"""The tags as one multivariate normal: the plain linear view of a plant."""

from collections import defaultdict

import numpy as np

RIDGE = 1e-4


def covariance(values: np.ndarray) -> np.ndarray:
    """Of standardised values (rows, tags) with gaps. Pairwise figures are made to fit together."""
    present = np.isfinite(values).astype(np.float64)
    filled = np.nan_to_num(values).astype(np.float64)
    # As correlations over the rows that each pair shares, or a gap would set twins apart.
    power = (filled**2).T @ present
    matrix = filled.T @ filled / np.sqrt(np.maximum(power * power.T, 1e-12))
    np.fill_diagonal(matrix, 1)
    strengths, directions = np.linalg.eigh(matrix)
    return (directions * (np.abs(strengths) + RIDGE)) @ directions.T


def fill(values: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Each missing value becomes its expectation given the rest of its row."""
    absent, filled = np.isnan(values), np.nan_to_num(values)
    alike = defaultdict(list)
    for row in np.flatnonzero(absent.any(axis=1)):
        alike[absent[row].tobytes()].append(row)
    for rows in alike.values():
        gaps = np.flatnonzero(absent[rows[0]])
        pull = precision[gaps] @ filled[rows].T
        filled[np.ix_(rows, gaps)] = -np.linalg.solve(precision[np.ix_(gaps, gaps)], pull).T
    return filled

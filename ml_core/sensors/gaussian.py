"""The tags as one multivariate normal: the plain linear view of a plant."""

from collections import defaultdict

import numpy as np

RIDGE = 1e-4
MOST_MISSING = 0.05
MOST_ROWS = 20_000


def covariance(values: np.ndarray) -> np.ndarray:
    """Of standardised values (rows, tags) with gaps."""
    return moments(values)[1] if gappy(values).any() else pairwise(values)


def gappy(values: np.ndarray) -> np.ndarray:
    """Flags the tags that were out for so long that they have seen another period than the rest."""
    absent = np.isnan(values)
    absent = absent[~absent.all(axis=1)]
    periods = np.array_split(absent, np.clip(len(absent) // 20, 1, 100))
    return np.mean([period.all(axis=0) for period in periods], axis=0) > MOST_MISSING


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means, and mean products, that standardised tags would have without their gaps.

    Figures from different periods do not fit together: a twin that was out for a season would
    seem to depend on everything but its twin. So each gappy tag is filled in from the fuller ones.
    """
    values = values[~np.isnan(values).all(axis=1)].astype(np.float64)
    values = values[:: -(-len(values) // MOST_ROWS)]
    absent, whole, filled = np.isnan(values), ~gappy(values), np.nan_to_num(values)
    filled[:, whole] = fill(values[:, whole], np.linalg.inv(pairwise(values[:, whole])))
    doubt = np.zeros(len(whole))
    for tag in np.flatnonzero(~whole)[np.argsort(absent[:, ~whole].sum(axis=0), kind="stable")]:
        inputs = np.column_stack([filled[:, whole], np.ones(len(values))])
        known, truth = inputs[~absent[:, tag]], values[~absent[:, tag], tag]
        penalty = (RIDGE * len(known) + len(known.T) / max(len(known), 1)) * np.eye(len(known.T))
        weights = np.linalg.solve(known.T @ known + penalty, known.T @ truth)
        filled[absent[:, tag], tag] = inputs[absent[:, tag]] @ weights
        error = np.square(known @ weights - truth).sum() / max(len(known), 1)
        doubt[tag], whole[tag] = error * absent[:, tag].sum(), True
    matrix = filled.T @ filled / len(values) + np.diag(doubt / len(values) + RIDGE)
    return filled.mean(axis=0), matrix


def pairwise(values: np.ndarray) -> np.ndarray:
    """Correlations over the rows that each pair shares, made to fit together."""
    present = np.isfinite(values).astype(np.float64)
    filled = np.nan_to_num(values).astype(np.float64, copy=False)
    products = filled.T @ filled
    power = np.square(filled, out=filled).T @ present
    matrix = products / np.sqrt(np.maximum(power * power.T, 1e-12))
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

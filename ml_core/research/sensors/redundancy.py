"""Tests Tran and Hoffmann's guess that many sensors of one quantity overwhelm the attention."""

import numpy as np
import pandas as pd

TWIN = 0.99  # the correlation above which two tags count as sensors of one quantity
COPY_NOISE = 0.01  # standard deviations
FEWEST_COPIES = 3


def likeness(training: pd.DataFrame) -> pd.DataFrame:
    """The size of each pair's correlation, and NaN for a tag with itself."""
    matrix = training.corr().abs()
    return matrix.mask(np.eye(len(matrix), dtype=bool))


def loneliest(training: pd.DataFrame, targets: list[str]) -> str:
    """The tag that is least like any other, and if possible no target."""
    nearest = likeness(training).max().fillna(1)
    spare = nearest.drop(targets)
    return str((spare if len(spare) else nearest).idxmin())


def copy_names(tag: str, tags: int) -> list[str]:
    """Half as many as the plant has tags, so that they make up a third of the inputs."""
    return [f"{tag} (copy {n + 1})" for n in range(max(FEWEST_COPIES, tags // 2))]


def with_copies(history: pd.DataFrame, tag: str, names: list[str], noise: float) -> pd.DataFrame:
    """Simulated further sensors of `tag`, each with its own `noise`, in the tag's units."""
    errors = np.random.default_rng(0).normal(0, noise, (len(history), len(names)))
    copies = pd.DataFrame(history[[tag]].to_numpy() + errors, history.index, names)
    return pd.concat([history, copies], axis=1)


def attention_by_redundancy(inputs: pd.DataFrame, training: pd.DataFrame) -> pd.DataFrame:
    """The mean of input attention (targets, tags), by how the driver is duplicated."""
    twins = likeness(training[inputs.columns]) > TWIN
    pairs = inputs.stack().dropna()
    kinds = [
        "twin of the target"
        if twins.loc[target, tag]
        else ("twin of another driver" if twins[tag].any() else "no twin")
        for target, tag in pairs.index
    ]
    return pairs.groupby(kinds).agg(attention="mean", pairs="size").rename_axis("driver")

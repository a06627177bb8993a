"""Draws DA-RNN's input attention and temporal attention."""

from typing import TYPE_CHECKING

import pandas as pd

from pipelines.reports.plots import tables
from pipelines.roles import Outcome

if TYPE_CHECKING:
    from ml_core.sensors.validator import SensorValidator


def explain(model: SensorValidator, held_out: pd.DataFrame) -> Outcome:
    if model.settings.model != "darnn" or held_out[model.tags].isna().all(axis=None):
        return Outcome([])
    from ml_core.research.sensors.attention import Attention

    attention = Attention.of(model, held_out)
    facts = {
        "input_attention/strongest_in_even_shares": in_even_shares(attention.inputs)
        .max(axis=1)
        .mean(),
        "temporal_attention/on_the_present_row": attention.lags[0].mean(),
    }
    return Outcome(
        [],
        {k: float(v) for k, v in facts.items()},
        plots=pictures(attention.inputs, attention.lags),
    )


def pictures(inputs: pd.DataFrame, lags: pd.DataFrame) -> dict[str, bytes]:
    """From the two tables of an `Attention`."""
    stages = {
        "input": inputs.rename_axis(columns="driver"),
        "temporal": lags.rename_axis(columns="rows before the present"),
    }
    return {
        f"{stage}_attention": tables.heat_maps(
            {f"{stage} attention": in_even_shares(table)}, "even shares", neutral=1
        )
        for stage, table in stages.items()
    }


def in_even_shares(attention: pd.DataFrame) -> pd.DataFrame:
    """Scaled so that one is what each column would get if all got the same."""
    return attention.mul(attention.count(axis=1), axis=0)

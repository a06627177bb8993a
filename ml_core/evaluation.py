"""What a model scored on held-out data, in a form that any kind of monitor can show."""

import json
from dataclasses import dataclass, field
from typing import Self

import pandas as pd


@dataclass(frozen=True)
class Evaluation:
    """`split` says how the data was held out, and belongs beside every figure.

    `itemised` names, by table, the column whose rows are figures in their own right.
    """

    split: str
    figures: dict[str, float] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    itemised: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def summary(self) -> str:
        scores = ", ".join(f"{k.replace('_', ' ')} {v:.4g}" for k, v in self.figures.items())
        return (
            f"{scores} (held-out fit, split {self.split})"
            if scores
            else f"no scores (split {self.split})"
        )

    def to_json(self) -> str:
        tables = {name: table.to_dict("tight") for name, table in self.tables.items()}
        return json.dumps(vars(self) | {"tables": tables})

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        tables = {k: pd.DataFrame.from_dict(v, "tight") for k, v in stored.pop("tables").items()}
        return cls(**stored, tables=tables)

"""Machines and points match in any letter case, and each keeps the spelling that it first had."""

from collections.abc import Collection, Iterable, Mapping

import pandas as pd

Declared = Mapping[str, Collection[str]]
"""The site file's machines, each with its points."""


def spellings(*names: Iterable[str]) -> dict[str, str]:
    """The first spelling of each name, by its casefolded form."""
    return {name.casefold(): name for group in names[::-1] for name in list(group)[::-1]}


def unify(catalogue: pd.DataFrame, before: pd.DataFrame, declared: Declared) -> None:
    """In place. Findings are keyed on the names, so the lake's spelling wins over the declared."""
    now, earlier = _named(catalogue), _named(before)
    machines = spellings((m for m, _ in earlier), declared, (m for m, _ in now))
    listed = [(machine, point) for machine, points in declared.items() for point in points]
    points = {(m.casefold(), p.casefold()): p for m, p in reversed([*earlier, *listed, *now])}
    for machine, point in now:
        usual = machines[machine.casefold()], points[machine.casefold(), point.casefold()]
        if usual != (machine, point):
            rows = (catalogue.machine.fillna("") == machine) & (catalogue.point.fillna("") == point)
            catalogue.loc[rows, ["machine", "point"]] = [name or None for name in usual]


def _named(catalogue: pd.DataFrame) -> list[tuple[str, str]]:
    pairs = catalogue[["machine", "point"]].drop_duplicates().fillna("")
    return list(zip(pairs.machine.tolist(), pairs.point.tolist(), strict=True))

"""A challenger beside the champion: is it worse beyond chance, or has it lost something?"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

MOST_NAMED = 5
SIGNIFICANCE = 0.02  # of each measure, or of each family of them; a comparison has two to four


@dataclass(frozen=True)
class Measure:
    """`p_value` is one-sided, and corrected for the others of its family."""

    name: str
    champion: float
    challenger: float
    p_value: float = 1.0
    lost: bool = False

    @property
    def worse(self) -> bool:
        return self.lost or self.p_value < SIGNIFICANCE

    def __str__(self) -> str:
        why = " (lost)" if self.lost else f" (p = {self.p_value:.1g})" * self.worse
        return f"{self.name} {self.challenger:.3g} against {self.champion:.3g}{why}"


@dataclass(frozen=True)
class Comparison:
    """`basis` says on what data. With no measures, it says why none were taken."""

    basis: str
    measures: list[Measure] = field(default_factory=list)
    passes_unmeasured: bool = False

    @property
    def passes(self) -> bool:
        return not any(m.worse for m in self.measures) if self.measures else self.passes_unmeasured

    def reason(self) -> str:
        if not self.measures:
            return self.basis
        named = [m for m in self.measures if m.worse] or self.measures[:3]
        more = f", and {len(named) - MOST_NAMED} more" * (len(named) > MOST_NAMED)
        figures = ", ".join(map(str, named[:MOST_NAMED])) + more
        return f"{'no worse beyond chance' if self.passes else 'worse'} on {self.basis}: {figures}"


def p_of_losses(losses: ArrayLike, margin: float, family: int = 1) -> float:
    """The paired t-test that the challenger loses more than `margin`, from a loss per unit.

    Two seeds differ slightly on all units alike, so without a margin enough data refuses one.
    `family` is how many such tests are made at once (Bonferroni).
    """
    from scipy import stats  # slow to import, and every command loads this module

    beyond = np.asarray(losses, float) - margin
    beyond = beyond[~np.isnan(beyond)]
    if len(beyond) < 2 or np.allclose(beyond, beyond[0]):  # no spread: only the signs speak
        return min(1.0, family * p_of_counts(np.sign(beyond)))
    return min(1.0, family * float(stats.ttest_1samp(beyond, 0, alternative="greater").pvalue))


def p_of_counts(losses: ArrayLike) -> float:
    """McNemar's exact test, from how many more mistakes the challenger makes on each unit."""
    from scipy import stats

    counts = np.asarray(losses, int)
    more, differing = int(counts.clip(min=0).sum()), int(np.abs(counts).sum())
    return float(stats.binomtest(more, differing, alternative="greater").pvalue) if more else 1.0

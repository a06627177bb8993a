"""A challenger beside the champion, on data that neither has trained on."""

from dataclasses import dataclass, field

MOST_NAMED = 5


@dataclass(frozen=True)
class Measure:
    name: str
    champion: float
    challenger: float
    lower_is_better: bool = False

    @property
    def worse(self) -> bool:
        lead = (self.challenger - self.champion) * (-1 if self.lower_is_better else 1)
        return not lead >= -1e-6  # so is a figure that is no number

    def __str__(self) -> str:
        return f"{self.name} {self.challenger:.4g} against {self.champion:.4g}"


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
        return f"{'no worse' if self.passes else 'worse'} on {self.basis}: {figures}"

"""The names of `nervaluate.entities`."""

from dataclasses import dataclass, field


@dataclass(unsafe_hash=True)
class Entity:
    """A labelled span whose `end` is inclusive."""

    label: str
    start: int
    end: int


@dataclass
class EvaluationResult:
    """The counts of one scenario, and the scores that `compute_metrics` derives from them."""

    correct: int = 0
    incorrect: int = 0
    partial: int = 0
    missed: int = 0
    spurious: int = 0
    precision: float = 0.0
    recall: float = 0.0
    f1: float = 0.0
    actual: int = 0
    possible: int = 0

    def compute_metrics(self, partial_or_type: bool = False) -> None:
        """Fill in the totals and the scores. With `partial_or_type`, a partial match earns half a credit."""
        paired = self.correct + self.incorrect + self.partial
        self.actual, self.possible = paired + self.spurious, paired + self.missed
        credit = self.correct + self.partial / 2 * partial_or_type
        self.precision, self.recall = _divided(credit, self.actual), _divided(credit, self.possible)
        self.f1 = _divided(2 * self.precision * self.recall, self.precision + self.recall)


@dataclass
class EvaluationIndices:
    """The (document, position) of each entity in a category: among the true ones if missed, else the predicted."""

    correct_indices: list[tuple[int, int]] = field(default_factory=list)
    incorrect_indices: list[tuple[int, int]] = field(default_factory=list)
    partial_indices: list[tuple[int, int]] = field(default_factory=list)
    missed_indices: list[tuple[int, int]] = field(default_factory=list)
    spurious_indices: list[tuple[int, int]] = field(default_factory=list)


def _divided(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0  # an int, which is how nervaluate's CSV shows "undefined"

"""What the page draws in place of a plain table: the confusion matrix and the threshold curve."""

from typing import NamedTuple

import numpy as np

from spaneval.analysis.diagnosis import NONE, Diagnosis
from spaneval.analysis.errors import confusion_counts
from spaneval.analysis.thresholds import Curve
from spaneval.core.arrays import Floats

MAX_TYPES = 24
WIDTH, HEIGHT = 440, 220  # of the plot, without its axes


class MatrixCell(NamedTuple):
    """`share` is of the true type, or else the predicted one. `imperfect` counts a diagonal cell's errors."""

    number: int
    share: float
    is_diagonal: bool
    imperfect: int


class Matrix(NamedTuple):
    """The confusion matrix of the commonest types. Any others share the last row and column before the margins."""

    names: list[str]
    rows: list[list[MatrixCell]]


class Plot(NamedTuple):
    """SVG paths by name, and positions along the x axis."""

    paths: dict[str, str]
    ticks: list[tuple[float, str]]
    best: float
    width: int = WIDTH
    height: int = HEIGHT


def matrix(diagnosis: Diagnosis) -> Matrix:
    types, true, pred = diagnosis.pairs.true.types, diagnosis.true_type, diagnosis.pred_type
    frequency = np.bincount(np.append(true[true != NONE], pred[pred != NONE]), minlength=len(types))
    kept = np.sort((-frequency).argsort(kind="stable")[: MAX_TYPES if len(types) <= MAX_TYPES else MAX_TYPES - 1])
    names = [types[code] for code in kept]
    if len(kept) < len(types):
        names.append(f"({len(types) - len(kept):,} others)")
    place = np.append(np.full(len(types), len(kept)), NONE)
    place[kept] = np.arange(len(kept))

    counts = confusion_counts(place[true], place[pred], len(names))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shares[-1] = counts[-1] / np.maximum(counts.sum(axis=0), 1)
    is_diagonal = np.diag(np.arange(len(counts)) < len(kept))
    imperfect = np.bincount(place[true[(true == pred) & (diagnosis.credit < 1)]], minlength=len(counts)) * is_diagonal
    columns = (column.tolist() for column in (counts, shares, is_diagonal, imperfect))
    return Matrix(names, [list(map(MatrixCell, *row)) for row in zip(*columns, strict=True)])


def plot(curve: Curve) -> Plot:
    low, high = curve.threshold[0], curve.threshold[-1]

    def x(threshold: Floats) -> Floats:
        return (WIDTH * (threshold - low) / (high - low)).round(1)

    # No more than a point for each unit of width. A point's scores hold for every cut-off down to the one before it.
    points = np.unique([*curve.threshold.searchsorted(np.linspace(low, high, WIDTH)), curve.best])
    paths = {}
    for name, scores in (("precision", curve.precision), ("recall", curve.recall), ("F1", curve.f1)):
        heights = HEIGHT * (1 - scores[points])
        steps = (f"V{y:.1f}H{right:g}" for y, right in zip(heights, x(curve.threshold[points]), strict=True))
        paths[name] = f"M0 {heights[0]:.1f}{''.join(steps)}"
    ticks = _round_numbers(low, high)
    return Plot(
        paths, list(zip(x(ticks).tolist(), map("{:.10g}".format, ticks), strict=True)), x(curve.threshold)[curve.best]
    )


def _round_numbers(low: float, high: float) -> Floats:
    unit = 10.0 ** np.floor(np.log10((high - low) / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 7)
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0

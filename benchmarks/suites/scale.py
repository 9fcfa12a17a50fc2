"""How time and memory grow with ten times the documents, spans or types, and the worst cases of pairing."""

import contextlib
import tracemalloc
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

import spaneval
from benchmarks.measure import Row, seconds

Sides = tuple[pa.Array, pa.Array]


def column(start: np.ndarray, end: np.ndarray, label: np.ndarray, per_document: int | None = None) -> pa.Array:
    spans = pa.StructArray.from_arrays([start, end, pa.array(label).cast(pa.string())], ["start", "end", "label"])
    return pa.ListArray.from_arrays(np.arange(0, len(spans) + 1, per_document or len(spans)), spans)


def noisy(start: np.ndarray, end: np.ndarray, n_types: int = 6, per_document: int | None = None) -> Sides:
    """These spans as the gold, and predictions of which one in ten is too long and one in ten has another type."""
    rng = np.random.default_rng(0)
    label, chance = rng.integers(n_types, size=len(start)), rng.random(len(start))
    pred_label = np.where(chance > 0.9, (label + 1) % n_types, label)
    return column(start, end, label, per_document), column(start, end + (chance < 0.1), pred_label, per_document)


def documents(n: int, n_types: int = 6) -> Sides:
    start = np.arange(3 * n) % 3 * 10
    return noisy(start, start + 5, n_types, per_document=3)


def flat(n: int) -> Sides:
    return noisy(np.arange(n) * 10, np.arange(n) * 10 + 5)


def nested(n: int) -> Sides:
    nest, depth = np.divmod(np.arange(n), 3)
    return noisy(nest * 20 + depth, nest * 20 + 10 - 2 * depth)


def one_over_all(n: int) -> Sides:
    end = np.arange(n) * 10 + 5
    end[0] = 10 * n
    return noisy(np.arange(n) * 10, end)


def chain(n: int) -> Sides:
    rng, start = np.random.default_rng(0), np.arange(n) * 4
    return column(start, start + 5, rng.integers(2, size=n)), column(start + 2, start + 7, rng.integers(2, size=n))


GROWTH: list[tuple[str, Callable[[int], Sides], int]] = [
    ("documents", documents, 1_000_000),
    ("spans in one document", flat, 1_000_000),
    ("spans nested three deep", nested, 1_000_000),
    ("spans with one over all", one_over_all, 1_000_000),
    ("types", lambda n: documents(100_000, n), 10_000),
]


def score(sides: Sides) -> None:
    spaneval.evaluate(*sides).to_dict(per_type=True)


def cost(sides: Sides) -> tuple[float, float]:
    """Seconds, and the peak of allocated megabytes."""
    time = seconds(lambda: score(sides), 3)
    tracemalloc.start()
    score(sides)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return time, peak / 1e6


def run() -> Iterator[Row]:
    warnings.simplefilter("ignore", spaneval.SpanEvalWarning)
    for what, make, n in GROWTH:
        (small_time, small_memory), (time, memory) = cost(make(n // 10)), cost(make(n))
        yield Row(f"{n:,} {what}: time", time, f"{n // 10:,}", small_time, within=15)
        yield Row(f"{n:,} {what}: memory", memory, f"{n // 10:,}", small_memory, within=15, unit="MB")
    links = chain(100_000)
    yield Row(
        "A chain of 100,000 overlapping spans", seconds(lambda: score(links), 1), "the time allowed", 10, within=1
    )

    crowd = column(np.zeros(100_000, int), np.ones(100_000, int), np.zeros(100_000, int))

    def be_refused() -> None:
        with contextlib.suppress(spaneval.SpanEvalError):
            score((crowd, crowd))

    yield Row("Refusing 10¹⁰ candidate pairs", seconds(be_refused), "the time allowed", 1, within=1)

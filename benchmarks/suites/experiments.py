"""A paper's table, and threshold curves where candidates overlap densely."""

import random
import warnings
from collections.abc import Iterator
from functools import partial

import spaneval
from benchmarks.corpus import TYPES, sentences
from benchmarks.measure import Row, seconds, seconds_in_turn


def run() -> Iterator[Row]:
    warnings.simplefilter("ignore")
    rng, rows = random.Random(0), sentences()[:40_000]
    runs: dict[str, dict[str, list[spaneval.Results]]] = {}
    for first in range(0, len(rows), 10_000):
        part = rows[first : first + 10_000]
        gold = spaneval.to_documents([true for _, true, _ in part])
        for system in range(5):
            seeds = ([pred if rng.random() > 0.05 + system / 100 else [] for *_, pred in part] for _ in range(5))
            own = runs.setdefault(str(system), {})[str(first)] = [spaneval.evaluate(gold, pred) for pred in seeds]
            for results in own:
                results.metrics("strict")
    cost = seconds(lambda: spaneval.compare_runs(runs).render(), repeats=1)
    yield Row("5 systems, 5 seeds and 4 data sets of 10,000 documents, once scored", cost, "a budget", 10, within=1)

    candidates = [
        [
            {"label": rng.choice(TYPES), "start": start, "end": end, "score": rng.random()}
            for start in range(length)
            for end in range(start + 1, min(start + 8, length) + 1)
        ]
        for length, _, _ in rows[:500]
    ]
    results = spaneval.evaluate([true for _, true, _ in rows[:500]], candidates)
    ours, strict = seconds_in_turn(*(partial(results.thresholds, name) for name in ("partial", "strict")), repeats=3)
    yield Row(
        "Curves under partial, for every span of up to 8 tokens in 500 sentences", ours, "strict", strict, within=10
    )

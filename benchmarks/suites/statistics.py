"""Bootstrap intervals beside the scoring that they follow."""

from collections.abc import Iterator

import pandas  # noqa: F401  # its import is no part of an interval's cost

import spaneval
from benchmarks.corpus import span_dicts
from benchmarks.measure import Row, seconds


def run() -> Iterator[Row]:
    true, pred = span_dicts()
    results = spaneval.evaluate(true, pred)
    results.metrics("strict")
    yield Row(
        "1,000 resamples of 100,000 documents (strict; overall and each type)",
        seconds(lambda: results.interval("strict", resamples=1000)),
        "scoring them",
        seconds(lambda: spaneval.evaluate(true, pred).metrics("strict")),
        within=3,
    )

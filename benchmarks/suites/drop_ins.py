"""The drop-ins against the libraries that they stand in for, on 100,000 sentences."""

from collections.abc import Iterator
from functools import partial

import nervaluate
import seqeval.metrics

from benchmarks import corpus
from benchmarks.measure import Row, seconds
from spaneval.compat import nervaluate as our_nervaluate
from spaneval.compat import seqeval as our_seqeval


def run() -> Iterator[Row]:
    true, pred = corpus.tags()
    yield Row(
        "seqeval drop-in: classification_report",
        seconds(partial(our_seqeval.classification_report, true, pred)),
        "seqeval",
        seconds(partial(seqeval.metrics.classification_report, true, pred), repeats=1),
        faster=30,
    )
    # Both parse when they are built, and that is left out.
    ours, theirs = (module.Evaluator(true, pred, list(corpus.TYPES)) for module in (our_nervaluate, nervaluate))
    yield Row(
        "nervaluate drop-in: evaluate(), with indices",
        seconds(ours.evaluate),
        "nervaluate",
        seconds(theirs.evaluate, repeats=1),
        faster=10,
    )

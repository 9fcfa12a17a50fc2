"""Times the other `spaneval`, the one on PyPI. It has our import name, so this script runs in its own environment."""

import json
import sys
import time
import warnings

from spaneval import evaluate, to_documents
from spaneval.strategies import EntType, Exact, Partial, Strict


def score_corpus(true: list, pred: list) -> None:
    results = evaluate(to_documents(true), to_documents(pred))
    for strategy in (Strict(), Exact(), Partial(), EntType()):
        results.metrics(strategy)
        results.metrics_by_type(strategy)


def score_document(true: list, pred: list) -> None:
    evaluate(to_documents(true), to_documents(pred)).metrics(Strict())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job, sides, calls, repeats = json.load(sys.stdin)
    times = []
    for _ in range(repeats):
        start = time.process_time()
        for _ in range(calls):
            globals()[job](*sides)
        times.append((time.process_time() - start) / calls)
    print(min(times))

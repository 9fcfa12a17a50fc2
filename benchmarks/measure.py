"""How a benchmark times things and states its result."""

import gc
import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    """Our cost beside a baseline's. The target is to be `faster` times as fast, or `within` times the cost."""

    name: str
    ours: float
    baseline_name: str
    baseline: float
    faster: float | None = None
    within: float | None = None
    unit: str = "s"


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The least CPU time of several runs."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)

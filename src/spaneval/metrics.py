"""`Metrics`, where programs written for PyPI's spaneval look."""

from spaneval.core.counts import Metrics

__all__ = ["Metrics"]

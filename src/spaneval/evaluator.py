"""`evaluate`, where programs written for PyPI's spaneval look."""

from spaneval.results import evaluate

__all__ = ["evaluate"]

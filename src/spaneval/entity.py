"""`Entity` and its converters, where programs written for PyPI's spaneval look."""

from spaneval.adapters.inputs import to_documents, to_entities
from spaneval.core.entity import Entity

__all__ = ["Entity", "to_documents", "to_entities"]

"""From records, tags, token predictions and mentions to documents."""

from spaneval.adapters.documents import Documents
from spaneval.adapters.tags import from_tags

__all__ = ["Documents", "from_tags"]

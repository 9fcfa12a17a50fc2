"""Pasted model output and redacted text. `read` tells their layouts by a file's suffix, which a paste lacks."""

import json
from contextlib import suppress
from typing import Any


def as_json_outputs(content: bytes, n_documents: int) -> bytes:
    """JSON strings or records stay as they are. Anything else is a line for each document, or all for the only one."""
    text = content.decode(errors="replace")
    if _holds_outputs(text) or _holds_outputs(text.strip().partition("\n")[0]):
        return content
    return json.dumps([text] if n_documents == 1 else text.removesuffix("\n").split("\n")).encode()


def _holds_outputs(text: str) -> bool:
    """As against being an output itself, like {"PER": ["Ines"]} or [{"text": "Ines", "label": "PER"}]."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        return _is_wrapper(value[0] if value and isinstance(value, list) else value)
    return False


def _is_wrapper(value: Any) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, str)
    has_output = "choices" in value or any(isinstance(own, str) for own in value.values())
    return has_output and not value.keys() & {"label", "type", "entities"}

"""The masks of a redactor that returns only text. A character is masked only if it did not survive."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from spaneval.adapters.documents import EMPTY, READ, REWRITTEN
from spaneval.adapters.raw_spans import RawSpans
from spaneval.adapters.redacted.comparison import TextComparison
from spaneval.adapters.redacted.masks import FILLERS, Mask, Output, joined
from spaneval.adapters.redacted.rewriting import MANY
from spaneval.core.entity import NO_TYPE
from spaneval.core.exceptions import SpanEvalError, short_repr, warn
from spaneval.core.spans import Spans

MAX_CHARACTERS = 2_000_000  # in one text


def masks_of(outputs: Sequence[Any], texts: Sequence[str]) -> tuple[Spans, list[str]]:
    """The masks of all documents, and the state of each one's output."""
    found = []
    for doc, (output, text) in enumerate(zip(outputs, texts, strict=True)):
        output = getattr(output, "text", output)  # as Presidio's anonymizer gives it
        if not isinstance(output, str | None):
            raise SpanEvalError(f"{short_repr(output)} is not a redacted text. Give a string for each.", document=doc)
        if max(len(text), len(output or "")) > MAX_CHARACTERS:
            raise SpanEvalError(f"the text is past the limit of {MAX_CHARACTERS:,} characters. Split it.", document=doc)
        found.append(_masks(output or "", text))
    n_rewritten = sum(own.state == REWRITTEN for own in found)
    if n_rewritten >= max(MANY, len(found) / 3):
        # These may well be the outputs of other texts, of which a short one can pass for a redaction by chance.
        found = [Output([], REWRITTEN) if own.changes_words else own for own in found]
    if len(found) >= MANY and not any(own.masks or own.state != READ for own in found):
        warn("the outputs hide nothing of their texts. If a file has them in another field, name that with `fields`.")
    states = [own.state for own in found]
    if failures := Counter(state for state in states if state != READ):
        warn(
            f"of {len(states):,} redacted outputs, {', '.join(f'{n:,} {state}' for state, n in failures.items())}; the "
            f"first is document {min(map(states.index, failures))}. What they leave out counts as visible. Check that "
            "each is its own text, whole, with only the private parts changed, and that they are in the gold's order."
        )
    rows = [mask for own in found for mask in own.masks]
    columns = ([row[at] for row in rows] for at in range(3))
    return RawSpans([len(own.masks) for own in found], *columns).checked({}), states  # type: ignore[arg-type]


def _masks(output: str, text: str) -> Output:
    if not output.strip():
        return Output([], EMPTY if text.strip() else READ)
    if len(output) == len(text) and (masks := _overwritten(output, text)) is not None:
        return Output(masks, READ)
    return TextComparison(output, text).masks()


def _overwritten(output: str, text: str) -> list[Mask] | None:
    """Where characters are overwritten one for one, their places leave no doubt."""
    ours, theirs = (np.frombuffer(own.encode("utf-32-le", "surrogatepass"), np.uint32) for own in (text, output))
    differs = ours != theirs
    if not set(map(chr, np.unique(theirs[differs]).tolist())) <= set(FILLERS + "Xx"):
        return None
    edges = np.flatnonzero(np.diff(differs, prepend=False, append=False)).reshape(-1, 2).tolist()
    return joined([Mask(NO_TYPE, start, end) for start, end in edges], text)

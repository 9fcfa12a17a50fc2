"""OntoNotes' bracket tags, such as (PERSON*, * and *), as the IOB2 tags that say the same."""

import re
from dataclasses import replace

import numpy as np

from spaneval.adapters.tags.column import TagColumn

BRACKET_TAG = re.compile(r"\*\)?|\((?P<type>[^*()]+)(\*\)?|\))")


def without_brackets(column: TagColumn) -> TagColumn | None:
    """None unless every tag is in bracket notation."""
    used = np.unique(column.codes).tolist()
    matches = {code: BRACKET_TAG.fullmatch(str(column.names[code]).strip()) for code in used}
    types, closing = ["" for _ in column.names], np.zeros(len(column.names), dtype=bool)
    for code, match in matches.items():
        if match is None:
            return None
        types[code], closing[code] = match["type"] or "", match[0].endswith(")")
    opens, closes = np.array(list(map(bool, types)))[column.codes], closing[column.codes]
    after = np.cumsum(opens) - np.cumsum(closes)  # how many entities are open after each token
    depth = after + closes
    is_wrong = (depth > 1) | (after < 0)
    last = column.bounds[1:][np.diff(column.bounds) > 0] - 1
    is_wrong[last] |= after[last] > 0
    if is_wrong.any():
        problem = "the brackets do not pair here. Close each entity before the next, and within its sentence."
        raise column.error_at(int(is_wrong.argmax()), problem)
    opener = column.codes[np.maximum.accumulate(np.where(opens, np.arange(len(opens)), 0))].astype(np.int64)
    names = ["O", *(f"{marker}-{name}" if name else "O" for name in types for marker in "BI")]
    return replace(column, codes=np.where(depth > 0, 2 * opener + 2 - opens, 0), names=names)

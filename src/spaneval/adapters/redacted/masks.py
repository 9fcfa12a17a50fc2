"""What a redactor leaves in place of private text, and the masks that are made of it."""

import re
from typing import NamedTuple

from spaneval.core.entity import NO_TYPE

FILLERS = "*█■▇▆▒▓░•●#×_"
PLACEHOLDER = re.compile(
    rf"\{{\{{\w+\}}\}}|<<\w+>>|\[[^\[\]\n]{{1,60}}\]|<[^<>\n]{{1,60}}>|\{{[^{{}}\"\n]{{1,60}}\}}"
    rf"|[{FILLERS}]+|X{{3,}}|x{{3,}}"
)
_TYPE = re.compile(r"\W+(?:redacted[ _:-]+)?([^\W\d][\w -]*?)[ _#:-]*\d*\W+", re.IGNORECASE)
_SAYS_NO_TYPE = re.compile(r"redacted|mask(ed)?|removed|hidden|deleted|anonymi[sz]ed|x+|_+", re.IGNORECASE)


class Mask(NamedTuple):
    type: str
    start: int
    end: int


class Output(NamedTuple):
    masks: list[Mask]
    state: str
    changes_words: bool = False  # beyond putting placeholders for names and numbers


def joined(masks: list[Mask], text: str) -> list[Mask]:
    """Masks without a type that only spaces part are one."""
    merged: list[Mask] = []
    for mask in masks:
        if merged and merged[-1].type == mask.type == NO_TYPE and not text[merged[-1].end : mask.start].strip(" "):
            mask = mask._replace(start=merged.pop().start)
        merged.append(mask)
    return merged


def type_of(placeholder: str) -> str:
    """NAME for [NAME], <NAME_2> or [REDACTED_NAME]."""
    match = _TYPE.fullmatch(placeholder)
    return match[1] if match and not _SAYS_NO_TYPE.fullmatch(match[1]) else NO_TYPE

"""Laying spans over a stretch of text: true ones in lanes above it, and predicted ones in lanes below.

The text is cut only where a span begins or ends, and the pieces stay inline. So the browser wraps, shapes and orders
it as it would plain text, however the spans nest and cross.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from spaneval.reports.escaping import display_width, for_terminal

MAX_LANES = 6
MAX_LABEL = 24
_FLOWING = str.maketrans({"\n": "↵ ", "\r": "", "\t": " "})  # lines with lanes are tall, so short ones waste room


class Mark(NamedTuple):
    """A span to draw. `side` is "true" or "pred", and `status` is "right", "wrong" or "alone"."""

    start: int
    end: int
    side: str
    status: str
    label: str
    tooltip: str


class Line(NamedTuple):
    """The part of a mark that lies over one segment. It has a `label` on the first, and `caps` where the span ends."""

    mark: Mark
    lane: int
    label: str
    caps: list[str]


class Segment(NamedTuple):
    """Text that lies under the same marks all along."""

    text: str
    lines: list[Line]


def lay_out(text: str, first: int, last: int, marks: Sequence[Mark]) -> tuple[list[Segment], int]:
    """The segments of `text[first:last]`, and the number of marks that there was no lane for."""
    placed = list(_in_lanes(text, first, last, marks))
    edges = {min(max(edge, first), last) for mark, _ in placed for edge in (mark.start, mark.end)}
    cuts = sorted({first, last} | edges)
    index_of = {cut: index for index, cut in enumerate(cuts)}
    segments = [Segment(_printable(text[start:end]), []) for start, end in pairwise(cuts)]
    leftward = runs_leftward(text[first:last])
    for mark, lane in placed:
        start, end = max(mark.start, first), min(mark.end, last)
        near, far = _ends(text[start:end], leftward)
        for index in range(index_of[start], index_of[end]):
            caps = [
                cap for cap, is_end in ((near, cuts[index] == mark.start), (far, cuts[index + 1] == mark.end)) if is_end
            ]
            segments[index].lines.append(Line(mark, lane, _label(mark) if cuts[index] == start else "", caps))
    return segments, len(marks) - len(placed)


def runs_leftward(text: str) -> bool:
    """Whether most of the letters run from right to left."""
    leftward, rightward = _letters(text)
    return leftward > rightward


def _letters(text: str) -> tuple[int, int]:
    classes = [unicodedata.bidirectional(character) for character in text]
    return classes.count("R") + classes.count("AL"), classes.count("L")


def _ends(text: str, in_leftward_passage: bool) -> tuple[str, str]:
    """The side on which a span begins, and the other. It runs with its passage unless all its letters run against."""
    leftward, rightward = map(bool, _letters(text))
    return ("right", "left") if (in_leftward_passage if leftward == rightward else leftward) else ("left", "right")


def _in_lanes(text: str, first: int, last: int, marks: Sequence[Mark]) -> Iterator[tuple[Mark, int]]:
    """Shorter marks take the lanes nearer the text. A label that is longer than its span needs room too."""
    taken: dict[tuple[str, int], set[int]] = {}
    for mark in sorted(marks, key=lambda mark: mark.end - mark.start):
        start = reach = max(mark.start, first)
        room = display_width(_label(mark)) + 1
        while room > 0 and reach < last:
            room -= display_width(text[reach])
            reach += 1
        needed = range(start, max(reach, min(mark.end, last)))
        lane = next((n for n in range(MAX_LANES) if taken.setdefault((mark.side, n), set()).isdisjoint(needed)), None)
        if lane is not None:
            taken[mark.side, lane].update(needed)
            yield mark, lane


def _label(mark: Mark) -> str:
    label = for_terminal(mark.label)
    return label if len(label) <= MAX_LABEL else label[: MAX_LABEL - 1] + "…"


def _printable(text: str) -> str:
    return for_terminal(text.translate(_FLOWING))

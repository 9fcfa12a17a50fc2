"""Working out, from the first lines of a column file, how it is separated and which column holds what."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from spaneval.adapters.tag_column import TagColumn
from spaneval.adapters.tag_decoder import UNTYPED, Decoding, decode, split_tag
from spaneval.core.exceptions import SpanEvalError, shown, suggestion
from spaneval.formats.names import USUAL, folded, found
from spaneval.formats.options import ReadOptions
from spaneval.formats.text_file import Line, TextFile

SAMPLE_LINES, MAX_TITLE_LINES = 20_000, 10
SEPARATORS = "\t ;,|"
DOCUMENT_MARK = "-DOCSTART-"
CHUNK_TYPES = {"NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "NC", "VC", "PC"}
SENTENCE_NAMES = ("sentence_id", "sent_id", "sentence", "sentence_idx", "sent", *USUAL["id"][:2])
SIDE_NAMES = ("gold", "true", "reference", "pred", "prediction", "predicted", "system")
MIN_NESTED_SHARE = 0.9
_DECLARED_COLUMNS = re.compile(r"#\s*global\.columns\s*=(.*)")
_METADATA = re.compile(r"#+ [\w. ]+ = ")
_INDEX = re.compile(r"\d+([-.]\d+)?")


@dataclass(frozen=True)
class Layout:
    """Columns count from 0 here, and from 1 for users."""

    separator: str
    quoted: bool
    width: int
    tags: Sequence[int] = ()
    token: int | None = None
    sentence: int | None = None  # a new value in this column begins a sentence
    indexed: bool = False  # the first column numbers the tokens
    first_line: int = 1  # below any title and header
    header: str | None = None
    known_tags: frozenset[str] = frozenset()

    @property
    def padding(self) -> str:
        """What a line may end in without meaning anything."""
        return " \t\n" + self.separator

    def cells(self, line: str) -> list[str]:
        """A line's cells. Where the separator does not give the usual number, runs of spaces and tabs may."""
        if self.quoted and '"' in line and len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
            if len(cells) >= self.width:
                return cells[: self.width] if not any(cells[self.width :]) else cells
        if self.separator not in "\t ":
            return (
                line.rsplit(self.separator, self.width - 1) if line[0] == self.separator else line.split(self.separator)
            )
        cells = line.split("\t")
        if len(cells) == self.width:
            return cells
        spaced = re.split("[ \t]+", line.lstrip(" \t"))
        if len(spaced) == self.width - 1 and line[0] == " ":
            return [" ", *spaced]  # the token is itself a space
        return spaced if len(spaced) == self.width or self.separator == " " else cells

    def is_comment(self, line: str) -> bool:
        """Whether a line that starts with # is a comment. It may be the token #, a hashtag or a word piece."""
        cells = self.cells(line)
        if len(cells) != self.width or _METADATA.match(line):
            return True
        if all(_is_tag(cells[column]) or cells[column] in self.known_tags for column in self.tags):
            return " " in cells[0].strip()
        return self.separator == " " or self.separator not in line or " " in cells[0]


def layout_of(file: TextFile, options: ReadOptions) -> Layout:
    """The layout of a column file, or an error that says why it has none."""
    head = file.head(SAMPLE_LINES)
    lines = [(number, line) for number, raw in head if (line := raw.rstrip(" \t\n")) and DOCUMENT_MARK not in line[:12]]
    # Lines that start with # may be comments or tokens, so they have no say unless there are no others.
    plain = [(number, line) for number, line in lines if not line.lstrip('"').startswith("#")] or lines
    if not plain:
        raise file.error(1, "the file is empty: it has no tokens or documents.")
    layout = _separated([line for _, line in plain[:1000]])
    header_line, names = _header(lines, layout, options)
    rows = [(number, line.rstrip(layout.padding)) for number, line in plain if number > header_line]
    table = [cells for _, line in rows if line and len(cells := layout.cells(line)) == layout.width]
    try:
        if not table:
            raise SpanEvalError("the file has a header, and no tokens below it.")
        layout = _with_roles(layout, list(zip(*table, strict=True)), names, options)
    except SpanEvalError as error:
        raise file.error(rows[0][0] if rows else header_line, error.problem) from None
    layout = replace(layout, known_tags=frozenset(cells[column] for cells in table[1:] for column in layout.tags))
    if header_line:
        return replace(layout, first_line=header_line + 1, header=head[header_line - 1][1].rstrip(layout.padding))
    return replace(layout, first_line=_below_title(head, layout))


def _separated(lines: Sequence[str]) -> Layout:
    all_quoted = all(line.startswith('"') for line in lines[MAX_TITLE_LINES:] or lines[1:]) and len(lines) > 2
    for separator in sorted(SEPARATORS, key=lambda mark: mark == " " and _has_delimiter(lines)):
        trial = Layout(separator, all_quoted or separator not in "\t ", width=0)
        stripped = [line for raw in lines if (line := raw.rstrip(trial.padding))]
        widths = Counter(line.count("\t") + 1 if separator == "\t" else len(trial.cells(line)) for line in stripped)
        width = max(widths, key=lambda width: (widths[width], width), default=1)
        if width > 1:
            return replace(trial, width=width)
    return Layout("\t", all_quoted, width=1)


def _has_delimiter(lines: Sequence[str]) -> bool:
    """Whether spaces only follow a comma or a semicolon that separates the cells."""
    return len(lines) > 2 and any(all(mark in line for line in lines[1:]) for mark in ";,")


def _header(lines: Sequence[Line], layout: Layout, options: ReadOptions) -> tuple[int, list[str]]:
    """The number of the line that names the columns, and the names; 0 and none where there is no such line."""
    given = [name for names in options.named.values() for name in names if not name.lstrip("-").isdecimal()]
    known = [*USUAL["tags"], *SIDE_NAMES, *given]
    for number, line in lines[:MAX_TITLE_LINES]:
        if declared := _DECLARED_COLUMNS.match(line):
            return number, declared[1].split()
        cells = [cell.strip() for cell in layout.cells(line.rstrip(layout.padding) or " ")]
        if len(cells) == layout.width and not _METADATA.match(line):
            if any(_is_tag(cell) for cell in cells[1:]):
                break
            if found(known, cells[1:] or cells) or found(USUAL["tokens"], cells[1:]):
                return number, cells
    return 0, []


def _below_title(head: Sequence[Line], layout: Layout) -> int:
    """The first line of tokens. Above it may be a title that a blank line sets off, or a header in other words."""
    are_marked = all(map(_is_tag, layout.known_tags)) and len(layout.known_tags) > 1
    first_line = 1
    for number, raw in head[:MAX_TITLE_LINES]:
        line = raw.rstrip(layout.padding)
        cells = layout.cells(line or " ")
        if not line or line.startswith(DOCUMENT_MARK):
            first_line = number + 1
        elif len(cells) == layout.width and not (line[0] == "#" and layout.is_comment(line)):
            if not are_marked or any(_is_tag(cells[column]) or cells[column].isupper() for column in layout.tags):
                break
            first_line = number + 1
    return first_line


def _with_roles(layout: Layout, columns: Sequence[Sequence[str]], names: list[str], options: ReadOptions) -> Layout:
    def named(role: str) -> list[int]:
        return [_column_named(name, names, layout.width) for name in options.named.get(role, ())]

    def headed(usual: Sequence[str]) -> list[int]:
        return [column for name in found(usual, names) if (column := names.index(name)) < layout.width]

    tagged = [column for column, values in enumerate(columns) if _holds_tags(values, is_first=column == 0)]
    tags = named("tags") or _tag_columns(columns, tagged, headed(USUAL["tags"]), bool(headed(SIDE_NAMES)), options)
    sentence = next(iter(named("id") or headed(SENTENCE_NAMES)), None)
    indexed = layout.width > 2 and sentence != 0 and all(_INDEX.fullmatch(value) for value in set(columns[0]))
    others = [column for column in range(indexed, layout.width) if column not in {*tags, *tagged, sentence}]
    token = next(iter(named("tokens") or headed(USUAL["tokens"]) or others), None)
    return replace(layout, tags=tags, token=token, sentence=sentence, indexed=indexed)


def _column_named(name: str, names: list[str], width: int) -> int:
    if re.fullmatch(r"-?\d{1,9}", name):
        if not 1 <= abs(int(name)) <= width:
            raise SpanEvalError(f"`fields` names column {name}, but the file has {width}. Columns count from 1.")
        return int(name) - 1 if int(name) > 0 else width + int(name)
    by_folded = {folded(own): column for column, own in enumerate(names[:width])}
    if folded(name) not in by_folded:
        cure = suggestion(name, names) if names else "The file has no header, so give the column's number."
        raise SpanEvalError(f"`fields` names the column {name!r}, which is not there. {cure}")
    return by_folded[folded(name)]


def _tag_columns(
    columns: Sequence[Sequence[str]], tagged: list[int], headed: list[int], names_sides: bool, options: ReadOptions
) -> list[int]:
    last = len(columns) - 1
    if options.format in ("conlleval-gold", "conlleval-pred"):
        if tagged[-2:] != [last - 1, last] and not (options.label_names and last > 1):
            raise SpanEvalError(
                "one file must hold both sides, with true and predicted tags in its last two columns. "
                "Name a file of predictions too, or each side's own `fields`."
            )
        return [last - (options.format == "conlleval-gold")]
    if options.label_names and all(value.strip().lstrip("-").isdecimal() for value in columns[last][1:]):
        return headed[:1] or [last]
    entities = [column for column in tagged if not _holds_chunks(columns[column])]
    candidates = entities or [column for column in tagged if column == last] or headed[:1] or _sparse(columns)
    if not candidates:
        raise SpanEvalError(
            f"no column holds tags such as O and B-PER (the last begins {shown(columns[last][0])}), and there is no "
            "header with a start, an end and a label. Set `format` or `fields`, or `labels` for integer tags."
        )
    if len(candidates) > 1 and (names_sides or not _are_layers([columns[column] for column in candidates])):
        numbers = ", ".join(str(column + 1) for column in candidates)
        raise SpanEvalError(
            f"columns {numbers} all hold tags, and do not look like layers of nesting. Choose one or several with "
            f"`fields` (tags={candidates[-1] + 1}). If the last two are gold and predictions, score this file alone, "
            "or set `format` to 'conlleval-gold' or 'conlleval-pred'."
        )
    return candidates


def _type_of(cell: str) -> str | None:
    """The type of a tag that has a marker, such as B-."""
    try:
        marker, name = split_tag(cell) or ("", "")
    except SpanEvalError:
        return None
    return name if marker else None


def _is_tag(cell: str) -> bool:
    return cell.strip() in ("O", "o") or _type_of(cell) is not None


def _holds_tags(values: Sequence[str], is_first: bool) -> bool:
    counts = Counter(values)
    tags = {value: n for value, n in counts.items() if _is_tag(value)}
    if is_first:  # where tokens usually are, and a token may be "I" or "e-mail"
        return sum(
            n for value, n in tags.items() if value == "O" or (value[:1].isupper() and len(value) > 2)
        ) > 0.8 * len(values)
    return sum(tags.values()) > len(values) / 2 or counts["O"] > len(values) / 5


def _sparse(columns: Sequence[Sequence[str]]) -> list[int]:
    """The columns that have _ or - outside entities, and tags with markers in them."""
    return [
        column
        for column, values in enumerate(columns)
        if column and (marked := set(values) - {"_", "-"}) and all(_type_of(v) not in (None, UNTYPED) for v in marked)
    ]


def _holds_chunks(values: Sequence[str]) -> bool:
    types = {name for value in set(values) if (name := _type_of(value))}
    return bool(types) and types <= CHUNK_TYPES


def _are_layers(columns: Sequence[Sequence[str]]) -> bool:
    """Whether the later columns' entities nest with the first one's. A system's tags would often repeat them."""
    rows = [[value if _is_tag(value) else "O" for value in values] for values in columns]
    spans = decode(TagColumn.from_rows(rows), Decoding()).spans
    first, later = spans.take(spans.doc == 0), spans.take(spans.doc > 0)
    if not len(later):
        return len(columns) > 2  # two may be the gold and a system that found nothing
    repeated = set(zip(first.start.tolist(), first.end.tolist(), first.type.tolist(), strict=True))
    starts, ends = first.start.tolist(), first.end.tolist()
    nested = 0
    for start, end, code in zip(later.start.tolist(), later.end.tolist(), later.type.tolist(), strict=True):
        after = int(np.searchsorted(first.start, start, "right"))
        near = chain(zip(starts[max(after - 1, 0) : after + 1], ends[max(after - 1, 0) : after + 1], strict=True))
        nests = any((a <= start and end <= b) or (start <= a and b <= end) for a, b in near)
        nested += nests and (start, end, code) not in repeated
    return nested >= MIN_NESTED_SHARE * len(later)

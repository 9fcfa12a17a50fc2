"""Column files: a token on each line, and a blank line after each sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, repeat

import numpy as np

from spaneval.adapters.documents import Documents, Source
from spaneval.adapters.tag_column import TagColumn
from spaneval.adapters.tokenized import Tokenized, TokenOffsets
from spaneval.core.exceptions import SpanEvalError, shown
from spaneval.core.spans import Ints, bounds_of
from spaneval.formats.column_layout import DOCUMENT_MARK, OUTSIDE, Layout, layout_of
from spaneval.formats.drafts import Draft, located
from spaneval.formats.options import ReadOptions
from spaneval.formats.tag_columns import is_tag
from spaneval.formats.text_file import TextFile

_MULTIWORD = re.compile(r"\d+[-.]\d+\t")  # CoNLL-U's line for a contraction or an empty node


@dataclass
class _Sentences:
    """The token lines of some sentences of one file."""

    file: TextFile
    layout: Layout
    rows: list[str] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)

    def columns(self) -> list[list[str]]:
        """The tokens, if any, and then each layer's tags."""
        layout, width = self.layout, self.layout.width
        joined = layout.separator.join(self.rows)
        # Most files are so regular that one split serves all their lines.
        is_regular = set(map(str.count, self.rows, repeat(layout.separator))) == {width - 1}
        if is_regular and not layout.quoted and (layout.separator == "\t" or not ("\t" in joined or "  " in joined)):
            cells = joined.split(layout.separator)
        else:
            cells = list(chain.from_iterable(map(self._checked_cells, self.rows, self.numbers)))
        tokens = [] if layout.token is None else [token.strip(" ") or " " for token in cells[layout.token :: width]]
        layers = [cells[column::width] for column in layout.tags]
        for tags in layers if layout.marked else ():
            if strays := [tag for tag in set(tags) if not is_tag(tag) and tag.strip() not in OUTSIDE]:
                row = min(map(tags.index, strays))
                problem = f"{shown(tags[row])} is not a tag like the others, such as O or B-PER. Correct this line."
                raise self.file.error(self.numbers[row], problem)
        return [tokens, *layers]

    def _checked_cells(self, row: str, number: int) -> list[str]:
        cells = self.layout.cells(row)
        if len(cells) != self.layout.width:
            problem = f"{shown(row)} has {len(cells)} of the file's {self.layout.width} columns."
            raise self.file.error(number, f"{problem} Give every token its tag, and check that the file is whole.")
        return cells


def read_columns(files: Iterable[TextFile], options: ReadOptions, batch_size: int | None) -> Iterator[Draft]:
    """A document for each sentence."""
    parts = (part for file in files for part in _sentences(file, layout_of(file, options), batch_size))
    for batch in ([part] for part in parts) if batch_size else [list(parts)]:
        yield _draft(batch, options)


def _sentences(file: TextFile, layout: Layout, batch_size: int | None) -> Iterator[_Sentences]:
    part, is_open, sentence = _Sentences(file, layout), False, None
    padding, first_line, header = layout.padding, layout.first_line, layout.header
    has_numbers = layout.indexed or layout.sentence is not None
    for number, line in file:
        line = line.rstrip(padding)
        if not line or number < first_line or line == header:
            is_open = False
            continue
        if line[0] in '#-"':
            if line.lstrip('"').startswith(DOCUMENT_MARK) or (layout.quoted and not line.strip(padding + '"')):
                is_open = False
                continue
            if line[0] == "#" and layout.is_comment(line):
                continue
        if has_numbers:
            if layout.indexed and _MULTIWORD.match(line):
                continue
            if layout.sentence is not None and (own := layout.cells(line)[layout.sentence :][:1]) != [""]:
                is_open, sentence = is_open and own == sentence, own
        if not is_open:
            if len(part.starts) == batch_size:
                yield part
                part = _Sentences(file, layout)
            part.starts.append(len(part.rows))
            is_open = True
        part.rows.append(line)
        part.numbers.append(number)
    if not part.rows:
        raise file.error(1, "the file has only comments, and no tokens.")
    yield part


def _draft(parts: Sequence[_Sentences], options: ReadOptions) -> Draft:
    tables = [part.columns() for part in parts]
    lengths = np.concatenate([np.diff([*part.starts, len(part.rows)]) for part in parts])
    bounds = bounds_of(lengths)
    numbers = np.concatenate([part.numbers for part in parts])
    paths = parts[0].file.path if len(parts) == 1 else [part.file.path for part in parts for _ in part.starts]
    source = Source(paths, numbers[bounds[:-1]])

    texts = offsets = None
    if all(table[0] for table in tables):
        tokens = list(chain.from_iterable(table[0] for table in tables))
        texts = [" ".join(tokens[start:stop]) for start, stop in pairwise(bounds.tolist())]
        offsets = TokenOffsets.when_joined(np.fromiter(map(len, tokens), np.int64, len(tokens)), bounds)
    # The files of a folder may differ in their number of layers.
    layers = [
        _layer([table[depth] if depth < len(table) else ["O"] * len(table[1]) for table in tables], bounds, options)
        for depth in range(1, max(map(len, tables)))
    ]
    try:
        documents = Documents.on_tokens(Tokenized.from_layers(layers, options.decoding, offsets), texts)
    except SpanEvalError:
        with located(source, np.split(numbers, bounds[1:-1])):  # type: ignore[arg-type]
            raise
    documents.source = source
    return Draft(documents, in_own_unit=True)


def _layer(tags: Sequence[list[str]], bounds: Ints, options: ReadOptions) -> TagColumn:
    column = TagColumn.from_rows(tags)
    names = [int(name) if re.fullmatch(r"\s*-?\d{1,9}\s*", name) else name for name in column.names]
    return TagColumn(column.codes, names, bounds).named(options.label_names)

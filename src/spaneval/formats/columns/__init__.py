"""Column files: a token on each line, and a blank line after each sentence."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, pairwise, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from spaneval.adapters.documents import Documents, Source
from spaneval.adapters.raw_documents import RawDocuments
from spaneval.adapters.tags.column import TagColumn
from spaneval.adapters.tags.tokenized import Tokenized, TokenOffsets
from spaneval.core.arrays import Ints, bounds_of
from spaneval.core.exceptions import located, short_repr
from spaneval.formats.base import Format, Input
from spaneval.formats.columns.layout import Layout, layout_of
from spaneval.formats.columns.tags import OUTSIDE, SIDE_OF_FORMAT, is_tag
from spaneval.formats.options import ReadOptions
from spaneval.formats.text_file import TextFile

SENTENCES_AT_ONCE = 256  # few enough for their strings to stay in the processor's cache
ARTICLE_MARK = re.compile(r'^\ufeff?"?(-DOCSTART-|#\s*newdoc\b)', re.MULTILINE)
_ID = re.compile(r"\s*-?\d{1,9}\s*")


class _Table(NamedTuple):
    """Some sentences of one file, as arrays."""

    path: str
    lengths: Ints  # of each sentence, in tokens
    numbers: Ints  # the line of each token
    texts: list[str] | None
    token_lengths: Ints
    layers: list[Ints]
    unread: frozenset[str]
    opens_article: list[bool]  # for each sentence


@dataclass
class _Sentences:
    """The token lines of some sentences of one file."""

    file: TextFile
    layout: Layout
    rows: list[str] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # the first row of each sentence
    opens_article: list[bool] = field(default_factory=list)

    def table(self, code_of: dict[str, int]) -> _Table:
        """`code_of` gives each distinct tag a code."""
        layout, width, cells = self.layout, self.layout.width, self._cells()
        bounds = [*self.starts, len(self.rows)]
        tokens = [] if layout.token is None else cells[layout.token :: width]
        if " " in "".join(tokens) or not all(tokens):
            tokens = [token.strip(" ") or " " for token in tokens]
        layers = [self._checked_tags(cells[column::width]) for column in layout.tags]
        return _Table(
            self.file.path,
            np.diff(bounds),
            np.array(self.numbers),
            [" ".join(tokens[start:stop]) for start, stop in pairwise(bounds)] if tokens else None,
            np.fromiter(map(len, tokens), np.int64, len(tokens)),
            [np.fromiter(map(code_of.__getitem__, tags), np.int64, len(tags)) for tags in layers],
            layout.unread,
            self.opens_article,
        )

    def _cells(self) -> list[str]:
        """Those of all rows, in one list. Most files are so regular that one split serves."""
        separator = self.layout.separator
        joined = separator.join(self.rows)
        is_plain = not self.layout.quoted and (separator == "\t" or not ("\t" in joined or "  " in joined))
        if is_plain and set(map(str.count, self.rows, repeat(separator))) == {self.layout.width - 1}:
            return joined.split(separator)
        return list(chain.from_iterable(map(self._checked_cells, self.rows, self.numbers)))

    def _checked_cells(self, row: str, number: int) -> list[str]:
        cells = self.layout.cells(row)
        if len(cells) != self.layout.width:
            problem = f"{short_repr(row)} has {len(cells)} of the file's {self.layout.width} columns."
            raise self.file.error(number, f"{problem} Give every token its tag, and check that the file is whole.")
        return cells

    def _checked_tags(self, tags: list[str]) -> list[str]:
        if self.layout.marked and (strays := [tag for tag in set(tags) if not (is_tag(tag) or tag.strip() in OUTSIDE)]):
            row = min(map(tags.index, strays))
            problem = f"{short_repr(tags[row])} is not a tag like the others, such as O or B-PER. Correct this line."
            raise self.file.error(self.numbers[row], problem)
        return tags


def read(given: Input, batch_size: int | None) -> Iterator[RawDocuments]:
    """A document for each sentence."""
    files, options = given.text_files(), given.options
    batch_size = batch_size if len(given.paths) == 1 else None
    code_of: dict[str, int] = defaultdict(count(1).__next__, O=0)
    parts = (_sentences(file, layout_of(file, options), batch_size or SENTENCES_AT_ONCE) for file in files)
    tables = (part.table(code_of) for part in chain.from_iterable(parts))
    has_articles = any(ARTICLE_MARK.search(piece) for file in given.text_files() for piece in file.pieces())
    n_articles = 0
    for batch in ([table] for table in tables) if batch_size else [list(tables)]:
        raw = _raw_documents(batch, list(code_of), options)
        if has_articles:
            articles = n_articles - 1 + np.concatenate([table.opens_article for table in batch]).cumsum()
            raw.documents.columns, n_articles = {"article": articles.tolist()}, articles[-1] + 1
        yield raw


SUFFIXES = (".conll", ".conllu", ".conllup", ".iob", ".iob2", ".bio")
FORMAT = Format(("columns", *SIDE_OF_FORMAT), lambda given: True, read, SUFFIXES, aliases=("conll",), turn=7)


def _sentences(file: TextFile, layout: Layout, at_once: int) -> Iterator[_Sentences]:
    part = _Sentences(file, layout)
    for number, rows, opens_sentence, opens_article in _runs(file, layout):
        if opens_sentence:
            if len(part.starts) == at_once:
                yield part
                part = _Sentences(file, layout)
            part.starts.append(len(part.rows))
            part.opens_article.append(opens_article)
        part.rows += rows
        part.numbers += range(number, number + len(rows))
    if not part.rows:
        raise file.error(1, "the file has only comments, and no tokens.")
    yield part


def _runs(file: TextFile, layout: Layout) -> Iterator[tuple[int, list[str], bool, bool]]:
    """Token lines that follow one another: the first one's number, the lines, and whether they open a sentence."""
    is_open, sentence, opens_article = False, None, True
    for first, block in file.blocks():
        skipped = min(max(layout.first_line - first, 0), len(block))
        lines = list(map(str.rstrip, block, repeat(layout.padding)))
        start = skipped
        # Only the few lines that may be something other than a token are looked at one by one.
        for stop in [*_unusual(block, skipped, layout), len(lines)]:
            if start < stop:
                yield first + start, lines[start:stop], not is_open, opens_article
                is_open, opens_article = True, False
            line, start = lines[stop] if stop < len(lines) else None, stop + 1
            if line and ARTICLE_MARK.match(line):
                opens_article = True
            if line is None or layout.is_skipped(line):
                continue
            if layout.is_break(line):
                is_open = False
                continue
            start = stop
            if layout.sentence is not None and (own := layout.cells(line)[layout.sentence :][:1]) != [""]:
                is_open, sentence = is_open and own == sentence, own


def _unusual(block: list[str], first: int, layout: Layout) -> Sequence[int]:
    if layout.indexed or layout.sentence is not None:
        return range(first, len(block))
    initials = "".join(map(itemgetter(0), block))
    unusual_initials = re.escape(layout.padding + '#-"' + (layout.header or "")[:1])
    return [match.start() for match in re.compile(f"[{unusual_initials}]").finditer(initials, first)]


def _raw_documents(tables: Sequence[_Table], tags: list[str], options: ReadOptions) -> RawDocuments:
    bounds = bounds_of(np.concatenate([table.lengths for table in tables]))
    numbers = np.concatenate([table.numbers for table in tables])
    is_one_file = tables[0].path == tables[-1].path
    paths = tables[0].path if is_one_file else [table.path for table in tables for _ in table.lengths]
    source = Source(paths, numbers[bounds[:-1]])

    texts = offsets = None
    if all(table.texts for table in tables):
        texts = [text for table in tables for text in table.texts or ()]
        offsets = TokenOffsets.when_joined(np.concatenate([table.token_lengths for table in tables]), bounds)
    names = [int(tag) if _ID.fullmatch(tag) else tag for tag in tags]
    layers = [
        TagColumn(np.concatenate([_layer(table, depth) for table in tables]), names, bounds).named(options.label_names)
        for depth in range(max(len(table.layers) for table in tables))
    ]
    with located(_TokenLines(source, numbers, bounds)):
        documents = Documents.on_tokens(
            replace(Tokenized.from_layers(layers, options.decoding, offsets), lines=numbers), texts
        )
    return RawDocuments(replace(documents, source=source, unread=tables[0].unread), options.fixed_offsets)


class _TokenLines(NamedTuple):
    source: Source
    numbers: Ints
    bounds: Ints

    def place_of(self, document: int, entity: int | None) -> dict[str, Any]:
        line = int(self.numbers[self.bounds[document] + (entity or 0)])
        return self.source.place_of(document) | {"line": line, "item": "line"}


def _layer(table: _Table, depth: int) -> Ints:
    """The files of a folder may differ in their number of layers. One that a file lacks is all O."""
    return table.layers[depth] if depth < len(table.layers) else np.zeros_like(table.numbers)

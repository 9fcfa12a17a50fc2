"""PubTator: a title line, an abstract line, and then a tab-separated line for each span or relation."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from spaneval.adapters.documents import Source
from spaneval.adapters.fields import Fields
from spaneval.core.exceptions import SpanEvalError, shown
from spaneval.formats.drafts import Draft
from spaneval.formats.names import as_offsets, as_score
from spaneval.formats.options import ReadOptions
from spaneval.formats.text_file import TextFile

PASSAGE_LINE = re.compile(r"(?P<id>[^|\t]+)\|(?P<part>[ta])\|(?P<text>.*)")
SCORE_COLUMN = 6  # a system's confidence; in a gold file, the parts of a composite mention


@dataclass
class _Article:
    id: str
    path: str
    line: int
    passages: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The passages joined by a space. Spaces at a line's end count, unless the quotes show that they do not."""
        whole, stripped = " ".join(self.passages), " ".join(map(str.rstrip, self.passages))
        if whole.rstrip() == stripped.rstrip():
            return stripped
        quotes = [(as_offsets([row[1]])[0], row[3]) for row in self.rows]
        fits = all(isinstance(start, int) and whole.startswith(quote, start) for start, quote in quotes)
        return whole if fits else stripped


def read_pubtator(files: Iterable[TextFile], options: ReadOptions) -> Draft:
    """A document for each article. Its text is the title, a space and the abstract."""
    articles = [article for file in files for article in _articles(file)]
    options.refuse_unusable(articles[0].path)
    has_texts = any(article.passages for article in articles)
    for article in articles:
        if has_texts and not article.passages:
            raise SpanEvalError(f"{article.path}:{article.line}: no title line has the id {shown(article.id)}.")
    rows = list(chain.from_iterable(article.rows for article in articles))
    scores = [as_score(row[SCORE_COLUMN]) if len(row) > SCORE_COLUMN else None for row in rows]
    fields = Fields(
        [len(article.rows) for article in articles],
        [row[4] for row in rows],
        as_offsets([row[1] for row in rows]),
        as_offsets([row[2] for row in rows]),
        [score if isinstance(score, float) else None for score in scores] or None,
        [row[3] for row in rows],
    )
    return Draft.of_fields(
        fields,
        Source([article.path for article in articles], [article.line for article in articles]),
        options,
        [article.text for article in articles] if has_texts else None,
        [article.id for article in articles],
        [article.lines for article in articles],
    )


def _articles(file: TextFile) -> list[_Article]:
    articles: list[_Article] = []
    latest: dict[str, _Article] = {}
    for number, line in file:
        line = line.rstrip("\r\n")
        if not line.strip():
            continue
        passage, cells = PASSAGE_LINE.match(line), line.split("\t")
        name = (passage["id"] if passage else cells[0]).strip()
        is_span = len(cells) > 1 and not cells[1].strip()[:1].isalpha()
        if not passage and len(cells) < (5 if is_span else 4):
            problem = "is no title, abstract, span or relation. A span has an id, start, end, text and type."
            raise file.error(number, f"{shown(line.rstrip())} {problem} Check that the file is whole.")
        if name not in latest or (passage and passage["part"] == "t"):
            latest[name] = _Article(name, file.path, number)
            articles.append(latest[name])
        if passage:
            latest[name].passages.append(passage["text"])
        elif is_span:
            latest[name].rows.append(cells)
            latest[name].lines.append(number)
    if not articles:
        raise file.error(1, "the file is empty: it has no documents.")
    return articles

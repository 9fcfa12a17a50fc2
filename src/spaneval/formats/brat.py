"""brat's standoff format: a .txt file for each document, and its spans in an .ann file beside it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from spaneval.adapters.documents import Documents, Source
from spaneval.adapters.fields import Fields
from spaneval.adapters.inputs import to_documents
from spaneval.adapters.offsets import mismatch
from spaneval.core.exceptions import SpanEvalError, shown, warn
from spaneval.formats.drafts import Draft, located
from spaneval.formats.options import ReadOptions
from spaneval.formats.text_file import BOM, exact_text, open_text

_TYPE, _OFFSETS = r"\S++(?: \S++){0,8}?", r"\d{1,12} ++\d{1,12}"
_SPAN_LINE = re.compile(
    rf"T\S*+\s++(?P<type>{_TYPE}) ++(?P<fragments>{_OFFSETS}(?:; ?{_OFFSETS})*) *+(?:\t(?P<quote>.*))?"
)
_OTHER_LINE = re.compile(r"(?:[REAMN#]\w*|\*)\t")  # relations, events, attributes, normalisations, notes


class _Span(NamedTuple):
    line: int
    type: str
    fragments: list[tuple[int, int]]
    quote: str


def read_brat(files: Sequence[Path], folder: Path | None, options: ReadOptions) -> Draft:
    """A document for each .ann file. In a folder, its id is its path there without the suffix."""
    options.refuse_unusable(folder or files[0])
    ids = [file.relative_to(folder).with_suffix("").as_posix() for file in files] if folder else None
    documents, texts = [], _texts(files, ids, options)
    for done, (file, text) in enumerate(zip(files, texts, strict=True)):
        spans = _spans(file, options)
        if not (spans or folder or file.with_suffix(".txt").is_file()):
            raise SpanEvalError(f"{file}:1: the file is empty. If the document has no spans, put its .txt beside it.")
        documents.append(spans if text is None else _in_code_points(spans, text, file, options))
        options.progress(done / len(files))
    texts = _as_quoted(files, documents, texts)
    _warn_of_gaps(files, documents, texts)
    spans = list(chain.from_iterable(documents))
    is_checked = [text is not None for text, own in zip(texts, documents, strict=True) for _ in own]
    fields = Fields(
        list(map(len, documents)),
        [span.type for span in spans],
        [span.fragments[0][0] for span in spans],
        [max(end for _, end in span.fragments) for span in spans],
        quote=[
            None if done or span.fragments[1:] else span.quote for span, done in zip(spans, is_checked, strict=True)
        ],
    )
    source, lines = Source(list(map(str, files))), [[span.line for span in spans] for spans in documents]
    with located(source, lines):
        checked = fields.checked({})
    known = None if None in texts else [text or "" for text in texts]
    return Draft(Documents(checked, known, ids, source=source), lines, in_own_unit=known is not None)


def _texts(files: Sequence[Path], ids: list[str] | None, options: ReadOptions) -> list[str | None]:
    """Each file's text. A system's output often comes without, and then has the gold's, if they are at hand."""
    paths = [file.with_suffix(".txt") for file in files]
    missing = [path for path in paths if not path.is_file()]
    if not missing:
        return [exact_text(path, options.encoding) for path in paths]
    if len(missing) < len(paths):
        raise SpanEvalError(f"{missing[0]}: this file is missing. Give every .ann file its text, or none.")
    gold = options.texts
    if isinstance(gold, Documents) and gold.texts and options.pair_by in (None, "id"):
        if ids and gold.ids:
            text_of = dict(zip(map(str, gold.ids), gold.texts, strict=True))
            return [text_of.get(name) for name in ids]
        if len(gold) == len(files):
            return list(gold.texts)
    return [None] * len(files)


def _spans(path: Path, options: ReadOptions) -> list[_Span]:
    spans = []
    with open_text(str(path), options.encoding) as file:
        for number, line in file:
            if match := _SPAN_LINE.fullmatch(line.rstrip("\r\n")):
                offsets = list(map(int, re.findall(r"\d+", match["fragments"])))
                fragments = [(a, b + options.inclusive_end) for a, b in zip(offsets[::2], offsets[1::2], strict=True)]
                spans.append(_Span(number, match["type"], sorted(fragments), match["quote"] or ""))
            elif line.strip() and not _OTHER_LINE.match(line):
                problem = f"{shown(line.rstrip())} is no line of brat's. A span is written 'T1<tab>PER 0 4<tab>Anna'."
                raise file.error(number, problem)
    return spans


def _in_code_points(spans: list[_Span], text: str, file: Path, options: ReadOptions) -> list[_Span]:
    if options.offset_unit in (None, "characters"):
        return spans
    with located(Source(str(file)), [[span.line for span in spans for _ in span.fragments]]):
        flat = [[("_", *fragment) for span in spans for fragment in span.fragments]]
        converted = iter(to_documents(flat, texts=[text], offset_unit=options.offset_unit)[0])
    return [
        span._replace(fragments=[(own.start, own.end) for _, own in zip(span.fragments, converted, strict=False)])
        for span in spans
    ]


def _as_quoted(files: Sequence[Path], documents: Sequence[list[_Span]], texts: list[str | None]) -> list[str | None]:
    """The texts that the offsets count, once every fragment matches its quote.

    An editor or Git may have changed the line ends or the byte-order mark since. The quotes tell which text is meant,
    and where one document's cannot, as when all are on its first line, those of the others do.
    """
    fitting: dict[int, list[int]] = {}
    for doc, (file, spans, text) in enumerate(zip(files, documents, texts, strict=True)):
        if text is not None:
            fits = cache(lambda reading, spans=spans: not any(_misquoted(span, reading) for span in spans))
            fitting[doc] = [kind for kind, reading in enumerate(_readings(text)) if fits(reading)]
            if not fitting[doc]:
                line, problem = next((span.line, problem) for span in spans if (problem := _misquoted(span, text)))
                raise SpanEvalError(f"{file}:{line}: {problem}")
    votes = Counter(chain.from_iterable(fitting.values()))
    return [text and _readings(text)[max(fitting[doc], key=votes.__getitem__)] for doc, text in enumerate(texts)]


def _readings(text: str) -> list[str]:
    plain = text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")
    crlf = plain.replace("\n", "\r\n")
    return [text, text.removeprefix(BOM), plain, BOM + plain, crlf, BOM + crlf]


def _misquoted(span: _Span, text: str) -> str | None:
    """What is wrong with the first fragment that differs from its part of the quote, which joins them by spaces."""
    covered = " ".join(text[start:end] for start, end in span.fragments)
    # The quote is on one line, and an editor may have stripped that line's end.
    if span.quote and re.sub(r"\s", " ", covered).rstrip() == re.sub(r"\s", " ", span.quote).rstrip():
        return None
    rest = span.quote
    for index, (start, end) in enumerate(span.fragments, 1):
        quote, rest = (rest, "") if index == len(span.fragments) else (rest[: end - start], rest[end - start + 1 :])
        if end > len(text) or (span.quote and text[start:end] != quote):
            return mismatch(text, start, end, quote or None)
    return None


def _warn_of_gaps(files: Sequence[Path], documents: Sequence[list[_Span]], texts: Sequence[str | None]) -> None:
    def has_gap(span: _Span, text: str | None) -> bool:
        between = [(end, start) for (_, end), (start, _) in pairwise(span.fragments)]
        return any(start - end > 1 if text is None else text[end:start].strip() for end, start in between)

    places = [
        f"{file}:{span.line}"
        for file, spans, text in zip(files, documents, texts, strict=True)
        for span in spans
        if has_gap(span, text)
    ]
    if places:
        warn(
            f"{len(places):,} spans have a gap between their fragments, the first at {places[0]}. Each is scored "
            "from its first start to its last end."
        )

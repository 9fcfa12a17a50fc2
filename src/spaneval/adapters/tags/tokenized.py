"""A side that stands on tokens, and how its spans are placed in characters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spaneval.adapters.tags.column import TagColumn
from spaneval.adapters.tags.decoder import Decoded, Decoding, decode
from spaneval.core.arrays import Ints, Mask, bounds_of, ranges_of
from spaneval.core.spans import Spans, merged


class TokenOffsets(NamedTuple):
    """Where each token lies in its document's text. `joined` texts are the tokens with single spaces between."""

    start: Ints
    end: Ints
    joined: bool

    @classmethod
    def when_joined(cls, lengths: Ints, bounds: Ints) -> "TokenOffsets":
        """The offsets of tokens of these lengths."""
        running = bounds_of(lengths + 1)
        start = running[:-1]
        start -= running[bounds[:-1]].repeat(np.diff(bounds))
        return cls(start, start + lengths, joined=True)


@dataclass(frozen=True)
class Tokenized:
    """What lets two sides line up token by token. `layers` is empty where spans came as token indices."""

    bounds: Ints
    decoded: Decoded
    offsets: TokenOffsets | None = None
    layers: Sequence[TagColumn] = ()
    decoding: Decoding | None = None
    lines: Ints | None = None  # of each token, where it has one of its own in a file

    @classmethod
    def from_layers(
        cls, layers: Sequence[TagColumn], decoding: Decoding, offsets: TokenOffsets | None = None
    ) -> "Tokenized":
        """Decode one column of tags, or one for each layer of nesting."""
        spans, repaired = zip(*(decode(layer, decoding) for layer in layers), strict=True)
        return cls(layers[0].bounds, Decoded(merged(spans), np.concatenate(repaired)), offsets, layers, decoding)

    @classmethod
    def from_spans(cls, spans: Spans, bounds: Ints, offsets: TokenOffsets) -> "Tokenized":
        """From valid spans in token positions."""
        past = spans.end > np.diff(bounds)[spans.doc]
        if past.any():
            raise spans.error_at(int(past.argmax()), "the span runs past the last token. Check its token indices.")
        return cls(bounds, Decoded(spans, np.zeros(0, dtype=np.int64)), offsets)

    @property
    def kept(self) -> Mask | None:
        """The positions that count, if some are skipped."""
        return self.layers[0].kept if self.layers else None

    def decoded_again(self, decoding: Decoding | None, kept: Mask | None) -> "Tokenized":
        """The same tags under another decoding, or with other positions skipped."""
        if decoding is None or not self.layers:
            return self
        again = Tokenized.from_layers([replace(layer, kept=kept) for layer in self.layers], decoding, self.offsets)
        return replace(again, lines=self.lines)

    def place(self, spans: Spans) -> Spans:
        """Move spans on these tokens to characters or, without offsets, to positions among the tokens that count."""
        if self.offsets is None and self.kept is None:
            return spans
        base = self.bounds[spans.doc]
        if self.offsets is None:
            kept_at = self.kept.nonzero()[0]  # type: ignore[union-attr]
            first, start, end = (kept_at.searchsorted(base + offset) for offset in (0, spans.start, spans.end))
            return replace(spans, start=start - first, end=end - first)
        start, end, _ = self.offsets
        placed = replace(spans, start=start[base + spans.start], end=end[base + spans.end - 1])
        if table := spans.fragment_table:
            base = base[table.row]
            placed.fragment_table = table._replace(start=start[base + table.start], end=end[base + table.end - 1])
        empty = placed.length <= 0
        if empty.any():
            problem = "the entity's tokens cover no characters. Tag special and empty tokens O, or skip them with -100."
            raise placed.error_at(int(empty.argmax()), problem)
        return placed

    def take(self, documents: Ints, new_doc: Ints) -> "Tokenized":
        """The chosen documents; `new_doc` gives each old one's new index, or -1."""
        positions, bounds = ranges_of(self.bounds, documents)
        repaired = new_doc[self.decoded.repaired]
        return Tokenized(
            bounds,
            Decoded(self.decoded.spans.moved(new_doc, len(documents)), repaired[repaired >= 0]),
            self.offsets
            and self.offsets._replace(start=self.offsets.start[positions], end=self.offsets.end[positions]),
            [layer.take(documents) for layer in self.layers],
            self.decoding,
            None if self.lines is None else self.lines[positions],
        )

    def tokens(self, doc: int, text: str) -> list[str]:
        """The tokens of one document."""
        assert self.offsets
        own = slice(self.bounds[doc], self.bounds[doc + 1])
        return [
            text[start:end]
            for start, end in zip(self.offsets.start[own].tolist(), self.offsets.end[own].tolist(), strict=True)
        ]

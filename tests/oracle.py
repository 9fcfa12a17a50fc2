"""The scoring rules, written slowly and plainly: sets of positions, exact fractions and exhaustive search."""

import random
from collections import Counter, defaultdict
from fractions import Fraction
from typing import NamedTuple

from spaneval import strategies as s

FIELDS = ("correct", "incorrect", "missed", "spurious", "possible", "actual")


class Span(NamedTuple):
    type: str
    start: int
    end: int

    @property
    def positions(self):
        return set(range(self.start, self.end))


class Rich(NamedTuple):
    """An entity with any set of positions, and an attribute that is required to agree."""

    type: str
    positions: frozenset
    negated: bool | None = None

    @property
    def start(self):
        return min(self.positions)

    @property
    def record(self):
        """With a fragment for each position, since those that touch are one."""
        return {"label": self.type, "fragments": [[at, at + 1] for at in self.positions], "negated": self.negated}


def agree(one, other):
    return bool(getattr(one, "negated", None)) == bool(getattr(other, "negated", None))


class SameStart(s.EntityCountStrategy):
    def score(self, true_entity, pred_entities):
        return 1.0 if any(pred.start == true_entity.start for pred in pred_entities) else 0.25


class SameStartTyped(SameStart):
    matching = "many_to_many"
    require_type_match = True


# Every law and the oracle run on each of these. A test fails if a public strategy is missing.
STRATEGIES = [
    s.Strict(),
    s.Exact(),
    s.EntType(),
    s.Partial(),
    s.Partial(0.3),
    s.Partial(0),
    s.MinimumOverlap(0.5),
    s.MinimumOverlap(0.5, s.PredEntityOverlap(), threshold_inclusive=False),
    s.MinimumOverlap(0.4, s.JaccardOverlap(), require_type_match=True),
    s.MinimumOverlap(0.6, match_score=0.7),
    s.AnyOverlap(),
    s.Contains(),
    s.ProportionalCoverage(),
    s.ProportionalCoverage(require_type_match=True),
    s.FullyCovered(),
    s.TextCoverage(),
    s.TextCoverage(require_type_match=True),
    SameStart(),
    SameStartTyped(),
]


def spans(written):
    """Spans from a string such as "A0:4 B10:14"."""
    return [Span(item[0], *map(int, item[1:].split(":"))) for item in written.split()]


def random_document(rng, most=4, width=14):
    """A text with true and predicted spans that nest, overlap and repeat."""

    def span():
        start = rng.randrange(width - 1)
        return Span(rng.choice("ABC"), start, min(width, start + rng.choice((1, 1, 2, 3, 4, 6, 12))))

    true = [span() for _ in range(rng.randint(0, most))]
    pred = [
        rng.choice(true)._replace(type=rng.choice("AABC")) if true and rng.random() < 0.4 else span()
        for _ in range(rng.randint(0, most))
    ]
    return "".join(rng.choices("ab \n😀", k=width)), true, pred


def random_corpus(seed, size, **shape):
    rng = random.Random(seed)
    texts, true, pred = zip(*(random_document(rng, **shape) for _ in range(size)), strict=True)
    return list(texts), list(true), list(pred)


def credit(strategy, true, preds, text):
    """The credit of a true span from the given overlapping predictions."""
    preds = [pred for pred in preds if pred.type == true.type or not strategy.require_type_match]
    preds = [pred for pred in preds if agree(true, pred)]
    if not preds:
        return Fraction(0)
    covered = true.positions & set().union(*(pred.positions for pred in preds))
    if isinstance(strategy, s.ProportionalCoverage):
        return Fraction(len(covered), len(true.positions))
    if isinstance(strategy, s.FullyCovered):
        return Fraction(all(text[position].isspace() for position in true.positions - covered))
    return max(Fraction(str(_single_credit(strategy, true, pred))) for pred in preds)


def _single_credit(strategy, true, pred):
    same = true.positions == pred.positions
    match strategy:
        case s.Strict() | s.Exact():
            return int(same)
        case s.EntType() | s.AnyOverlap():
            return 1
        case s.Partial():
            return 1 if same else strategy.partial_score
        case s.Contains():
            return int(true.positions <= pred.positions)
        case SameStart():
            return 1 if true.start == pred.start else 0.25
    whole = {
        s.TrueEntityOverlap: true.positions,
        s.PredEntityOverlap: pred.positions,
        s.JaccardOverlap: true.positions | pred.positions,
    }[type(strategy.overlap)]
    share, threshold = Fraction(len(true.positions & pred.positions), len(whole)), Fraction(str(strategy.threshold))
    return strategy.match_score if share > threshold or (share == threshold and strategy.threshold_inclusive) else 0


def outcomes(strategy, true, pred, text, matching=None):
    """Every right answer for one document, as rows of counts by type, with the overall row under None."""
    if isinstance(strategy, s.TextCoverage):
        return [_characters(true, pred, strategy.require_type_match)]
    if (matching or strategy.matching) == "many_to_many":
        return [_many_to_many(strategy, true, pred, text)]
    return [_one_to_one(strategy, true, pred, text, pairing) for pairing in best_pairings(strategy, true, pred, text)]


def best_pairings(strategy, true, pred, text):
    pairings = [{}]
    for t, span in enumerate(true):
        candidates = [p for p, other in enumerate(pred) if span.positions & other.positions]
        pairings += [pairing | {t: p} for pairing in pairings for p in candidates if p not in pairing.values()]

    def worth(pairing):
        total = sum(credit(strategy, true[t], [pred[p]], text) for t, p in pairing.items())
        return total, len(pairing), sum(true[t].type == pred[p].type for t, p in pairing.items())

    worths = list(map(worth, pairings))
    return [pairing for pairing, own in zip(pairings, worths, strict=True) if own == max(worths)]


def _one_to_one(strategy, true, pred, text, pairing):
    rows = defaultdict(Counter)
    for t, span in enumerate(true):
        earned = credit(strategy, span, [pred[pairing[t]]], text) if t in pairing else None
        rows[span.type].update({"missed": 1} if earned is None else {"correct": earned, "incorrect": 1 - earned})
        rows[span.type]["possible"] += 1
    partner = {p: t for t, p in pairing.items()}
    for p, span in enumerate(pred):
        rows[span.type]["spurious"] += p not in partner
        rows[true[partner[p]].type if p in partner and not strategy.require_type_match else span.type]["actual"] += 1
    return _with_sum(rows)


def _many_to_many(strategy, true, pred, text):
    rows = defaultdict(Counter)
    for span in true:
        touching = [other for other in pred if span.positions & other.positions]
        earned = credit(strategy, span, touching, text)
        rows[span.type].update({"correct": earned, "incorrect": 1 - earned, "actual": 1} if touching else {"missed": 1})
        rows[span.type]["possible"] += 1
    for span in pred:
        alone = not any(span.positions & other.positions for other in true)
        rows[span.type].update(spurious=alone, actual=alone)
    return _with_sum(rows)


def _characters(true, pred, typed):
    def marked(side, name):
        """Each position once for each value of the attribute that it has."""
        own = [span for span in side if name in (None, span.type)]
        return {(position, bool(getattr(span, "negated", None))) for span in own for position in span.positions}

    def row(name):
        gold, own = marked(true, name), marked(pred, name)
        correct = len(gold & (own if typed else marked(pred, None)))
        on_gold = {item for item in own if any(item[0] in span.positions for span in true)}
        spurious, incorrect = len(own - on_gold), len(on_gold - (gold if typed else marked(true, None)))
        actual = correct + incorrect + spurious
        return Counter(
            dict(zip(FIELDS, (correct, incorrect, len(gold) - correct, spurious, len(gold), actual), strict=True))
        )

    rows = {name: row(name) for name in {span.type for span in true + pred}}
    return _with_sum(rows) if typed else rows | {None: row(None)}


def random_rich_document(rng, most=4, width=12):
    """A text, and entities with gaps and an attribute. No gap is white space alone, since that would be no gap."""
    text = "".join(rng.choices("abc ", k=width))

    def entity():
        start = rng.randrange(width - 1)
        positions = {start, *(at for at in range(start, min(width, start + rng.randint(1, 7))) if rng.random() < 0.6)}
        for before in sorted(positions)[:-1]:
            after = min(at for at in positions if at > before)
            positions |= set(range(before, after)) if text[before + 1 : after].isspace() else set()
        return Rich(rng.choice("AB"), frozenset(positions), rng.choice([None, False, True]))

    true = [entity() for _ in range(rng.randint(0, most))]
    alike = (rng.choice(true)._replace(negated=rng.choice([None, True])) for _ in range(most) if true)
    return text, true, [next(alike) if true and rng.random() < 0.6 else entity() for _ in range(rng.randint(0, most))]


def relation_credit(strategy, true, pred, text, symmetric):
    """The most that each document's relations, (label, head, tail), can earn when they pair one to one."""

    def argument(ours, theirs):
        return credit(strategy, ours, [theirs], text) if ours.positions & theirs.positions else 0

    def of_pair(ours, theirs):
        directions = [theirs[1:], theirs[:0:-1]] if ours[0] in symmetric else [theirs[1:]]
        return max(min(map(argument, ours[1:], own)) for own in directions) if ours[0] == theirs[0] else 0

    if not true:
        return 0
    with_each = (
        of_pair(true[0], other) + relation_credit(strategy, true[1:], pred[:at] + pred[at + 1 :], text, symmetric)
        for at, other in enumerate(pred)
    )
    return max([relation_credit(strategy, true[1:], pred, text, symmetric), *with_each])


def _with_sum(rows):
    return {**rows, None: sum(rows.values(), Counter())}


def rounded(rows):
    """Rows of counts, ours or the oracle's, in a form that can be compared."""
    return {name: tuple(round(float(row[field]), 9) for field in FIELDS) for name, row in rows.items()}


def rows_of(scores, strategy):
    rows = scores.metrics_by_type(strategy) | {None: scores.metrics(strategy)}
    return rounded({name: metrics.to_dict() for name, metrics in rows.items()})

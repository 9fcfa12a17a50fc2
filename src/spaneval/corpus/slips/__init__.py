"""A score checks itself: the simple slips that would explain its errors, each with a cure and what that would give.

A rule has two parts. `measure` takes counts from a batch, and these add up over batches as `CorpusStats.evidence`.
`explain` words the warning that the totals call for, if any. No rule changes a score.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from spaneval.corpus.options import Options
from spaneval.corpus.slips import documents, labels, offsets
from spaneval.corpus.slips.batch import Batch, Evidence
from spaneval.corpus.statistics import CorpusStats


class Rule(NamedTuple):
    measure: Callable[[Batch], Evidence]
    explain: Callable[[CorpusStats, Options], str | None]
    subject: str  # of the rules on one subject, only the first that has something to say is heard
    needs_spans: bool = True  # it does not hold for relations or for values


RULES = [
    Rule(documents.measure_own_texts, documents.explain_own_texts, "places"),
    Rule(offsets.measure_offsets, offsets.explain_offsets, "places"),
    Rule(offsets.measure_pieces, offsets.explain_pieces, "places"),
    Rule(documents.measure_order, documents.explain_order, "places", needs_spans=False),
    Rule(documents.measure_strays, documents.explain_strays, "places"),
    Rule(documents.measure_misfit, documents.explain_misfit, "places"),
    Rule(labels.measure_outside, labels.explain_outside, "outside", needs_spans=False),
    Rule(labels.measure_case, labels.explain_case, "case", needs_spans=False),
    Rule(labels.measure_dropped, labels.explain_filter, "filter"),
    Rule(documents.measure_confidences, documents.explain_swap, "sides"),
]


def evidence_of(batch: Batch) -> Evidence:
    return {name: counts for rule in _rules_for(batch.options) for name, counts in rule.measure(batch).items()}


def slips(stats: CorpusStats, options: Options) -> Iterator[tuple[str, str]]:
    """The subject and the message of each slip that the evidence shows."""
    heard = set()
    for rule in _rules_for(options):
        if rule.subject not in heard and (message := rule.explain(stats, options)):
            heard.add(rule.subject)
            if options.require and "F1" in message:
                message += " These figures leave `require` out."
            yield rule.subject, message


def _rules_for(options: Options) -> list[Rule]:
    return RULES if options.scores_spans else [rule for rule in RULES if not rule.needs_spans]

"""The warnings that follow from a corpus's statistics: reasons to doubt a score that was computed."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from spaneval.adapters.documents import UNREADABLE
from spaneval.core.arrays import Floats
from spaneval.core.counts import CORRECT, INFLATED
from spaneval.core.entity import NO_TYPE
from spaneval.core.exceptions import SpanEvalError, closest, name_repr, short_repr, suggestion, warn
from spaneval.corpus.options import RELATIONS, Options
from spaneval.corpus.realignment import SENTENCES, WHITE_SPACE
from spaneval.corpus.slips import slips
from spaneval.corpus.slips.batch import f1, f1_change
from spaneval.corpus.statistics import CorpusStats

# A type is frequent on its side from this many spans and this share of them.
FREQUENT_COUNT, FREQUENT_SHARE = 3, 0.05
MAX_INFLATED_SHARE = 0.1
MIN_F1_GAIN = 0.03  # from leaving out the types that only the predictions have
# A few absent documents or invented mentions are normal. From this many, and this share, the input is likely at fault.
MANY, MANY_ABSENT_SHARE, MANY_UNPLACED_SHARE = 10, 0.25, 0.33


REALIGNED = {
    SENTENCES: "the run has the gold's tokens with other sentence breaks. It was split at the gold's and then decoded.",
    WHITE_SPACE: "the run has the gold's characters with other white space. Its spans were moved to the gold's texts.",
}


def corpus_warnings(stats: CorpusStats, options: Options) -> Iterator[str]:
    """Reasons to doubt any score of this corpus."""
    found = dict(slips(stats, options))
    if stats.other_document:
        found["places"] = (
            f"the documents are paired by position, but {stats.other_document}. Put both sides in one order, or give "
            "them ids. If the order is right, set `pair_by='position'`."
        )
    yield from map(REALIGNED.__getitem__, sorted(stats.realigned))
    tags = _tags_among({*stats.true_types, *stats.pred_types})
    if tags:
        found.pop("outside", None)
    yield from found.values()
    yield from _of_documents(stats)
    if tags:
        yield (
            f"the types {name_repr(tags)} look like tags, so each token may have been scored as an entity. "
            "Give tags as a list for each document, or in a column file."
        )
    elif not found.keys() & {"case", "outside", "filter", "sides"}:
        yield from islice(_of_types(stats, options), 1)
    if stats.discarded_gold:
        yield f"repair='discard' dropped {stats.discarded_gold:,} true entities whose tags break the scheme."
    yield from unknown_names(stats, options)
    yield from _of_structure(stats, options)


def check_attributes(stats: CorpusStats, options: Options) -> None:
    """Refuse to score by an attribute that no true entity has, since all would agree in it, or all be left out."""
    n_entities, _ = stats.attributes.get("", (0, 0))
    for name in options.attributes if n_entities else ():
        is_bare = name == options.match_on and options.target == RELATIONS and stats.n_true  # relations give the values
        if not (stats.attributes.get(name, (0, 0))[0] or is_bare):
            known = sorted(own for own, (in_gold, _) in stats.attributes.items() if own and in_gold)
            raise SpanEvalError(
                f"`{'match_on' if name == options.match_on else 'require'}` names {name_repr(name)}, which no true "
                f"entity has. {suggestion(name, known)} An attribute of any name is read from a span's 'attributes'."
            )


def _of_structure(stats: CorpusStats, options: Options) -> Iterator[str]:
    for name in options.attributes if stats.attributes.get("", (0, 0))[1] >= MANY else ():
        if not stats.attributes.get(name, (0, 0))[1] and not (options.target == RELATIONS and name == options.match_on):
            only_predicted = [own for own, (in_gold, _) in stats.attributes.items() if not in_gold]
            meant = closest(name, only_predicted)
            yield f"no prediction has the attribute {name!r}." + (f" They have {meant!r}: rename it." if meant else "")
    if options.target != RELATIONS:
        return
    labels = {*stats.true_types, *stats.pred_types}
    for name in sorted((options.symmetric or set()) - labels):
        if meant := closest(name, labels - options.symmetric):
            yield f"`symmetric` names the relation {name!r}, which neither side has. Did you mean {meant!r}?"
    if stats.n_true >= MANY and not stats.n_pred:
        yield "the predictions have no relation at all. The command spaneval inspect shows what is read from a file."


def _of_documents(stats: CorpusStats) -> Iterator[str]:
    if stats.other_tokens:
        first = (
            ", the first being {1} for {0}".format(*map(short_repr, stats.first_other_token))
            if stats.first_other_token
            else ""
        )
        yield (
            f"{stats.other_tokens:,} predicted tokens differ from the gold's{first}. "
            "The sides were lined up by position; check that they are in the same order."
        )
    if stats.absent >= max(MANY, MANY_ABSENT_SHARE * stats.n_docs):
        yield (
            f"{stats.absent:,} of the {stats.n_docs:,} true documents are not among the predictions, and count as "
            "missed. If the run is unfinished, `common_only` scores the rest."
        )
    if (unreadable := stats.outputs.get(UNREADABLE, 0)) > stats.n_docs / 2:
        yield (
            f"{unreadable:,} of the {stats.n_docs:,} outputs could not be read, and predict nothing. To see why, set "
            "`on_error='raise'`."
        )
    if stats.unplaced >= max(MANY, MANY_UNPLACED_SHARE * stats.n_pred):
        yield (
            f"{stats.unplaced:,} of the {stats.n_pred:,} predicted mentions are not in their "
            "texts, and count as spurious. Check that each document's mentions are paired with its own text."
        )
    if MANY <= stats.copied == stats.n_pred == stats.n_true:
        yield (
            f"the predictions equal the gold, and their file also has {name_repr(sorted(stats.unread), 200)}. If the "
            "gold's own field was read from it, name the predictions' with `fields`."
        )


def _of_types(stats: CorpusStats, options: Options) -> Iterator[str]:
    """Signs that the two sides do not name their types alike. The first is the likeliest."""
    is_filtered = options.ignore_types or options.ignore_all_types_but or options.true_label_map
    is_enough = stats.n_docs > 2 or stats.n_pred - stats.unplaced >= (2 if stats.n_docs > 1 else MANY)
    if not stats.true_types and not is_filtered and is_enough:
        cure = "Check that the annotated file and field were given."
        yield f"the gold has no {options.noun} at all, so every score is 0. {cure}"
    left_out = {name: 0 for name, new in (options.true_label_map or {}).items() if new is None}  # on purpose
    pred_only = _frequent_in_one(stats.pred_types, {**left_out, **stats.true_types})
    if pred_only and (true_only := _frequent_in_one(stats.true_types, stats.pred_types)):
        guess = {name: closest(name, true_only) for name in pred_only}
        if len(pred_only) == len(true_only) == 1:
            guess = {pred_only[0]: true_only[0]}
        renamings = ", ".join(f"{old!r} to {new!r}" for old, new in guess.items() if new)
        yield (
            f"only the gold has the types {true_only}, and only the predictions have {pred_only}. "
            f"If some mean the same, rename them with `label_map`{renamings and ': '}{renamings}."
        )
    if _has_shuffled_types(stats):
        yield (
            f"{stats.same_bounds:,} predictions have a true entity's boundaries, but only {stats.identical:,} "
            "have its type. If they came as ids, check that `labels`, the model's id2label and the data set's "
            "ClassLabel each name the ids as they were really numbered."
        )
    if not pred_only:
        return
    left = stats.n_spans - sum(stats.pred_types[name] for name in pred_only)
    before, after = f1(stats.correct, stats.n_spans), f1(stats.correct, left)
    if stats.n_true >= MANY / 2 and after - before >= MIN_F1_GAIN:
        yield (
            f"only the predictions have the types {pred_only}, so each of them counts as an error. If the gold was not "
            f"annotated for them, leave them out: with `ignore_types={[*(options.ignore_types or ()), *pred_only]!r}`, "
            + f1_change(before, after)
        )


def _has_shuffled_types(stats: CorpusStats) -> bool:
    """A model that finds most entities exactly seldom gets most of their types wrong."""
    finds_most = stats.same_bounds >= 2 * MANY and stats.same_bounds >= max(stats.n_true, stats.n_pred) / 2
    return finds_most and NO_TYPE not in stats.pred_types and stats.identical < min(stats.same_bounds, stats.n_true) / 2


def unknown_names(stats: CorpusStats, options: Options) -> Iterator[str]:
    """Signs of a mistyped filter or label map."""
    if isinstance(options.min_score, dict):
        yield from _unused_cutoffs(set(options.min_score), stats, options.label_map or {})
    if not (options.label_map or options.true_label_map or options.ignore_types or options.ignore_all_types_but):
        return
    renamed = [*(options.label_map or {}).items(), *(options.true_label_map or {}).items()]
    named = {*(options.ignore_types or ()), *(options.ignore_all_types_but or ()), *(old for old, _ in renamed)}
    targets = {new for _, new in renamed}
    for name in sorted(named - stats.given_types - targets):
        if meant := closest(name, stats.given_types - named - targets):
            yield f"a filter or label map names the type {name!r}, which neither side has. Did you mean {meant!r}?"
            return
    if options.ignore_all_types_but and stats.given_types and not (stats.true_types or stats.pred_types):
        yield f"the filter leaves nothing to score. The types present are {sorted(stats.given_types)}."


def _unused_cutoffs(named: set[str], stats: CorpusStats, label_map: Mapping[str, str | None]) -> Iterator[str]:
    present = {*stats.given_types, *stats.true_types}
    for name in sorted(named - set(label_map.values())):
        if (new := label_map.get(name)) and new not in named:
            yield f"`min_score` names the type {name!r}, which `label_map` renames first. Name {new!r} in its place."
        elif name not in present and (meant := closest(name, stats.pred_types.keys() - named)):
            yield f"`min_score` names the type {name!r}, which neither side has. Did you mean {meant!r}?"


def long_predictions_warning(strategy_name: str, counts: Floats) -> str | None:
    """What to say of a row of counts that owes too much to over-long predictions."""
    if counts[INFLATED] <= MAX_INFLATED_SHARE * counts[CORRECT]:
        return None
    return (
        f"{counts[INFLATED] / counts[CORRECT]:.0%} of the credit under {strategy_name} comes from predictions over "
        "three times as long as the true entities they touch. To hold them to account, add a TextCoverage precision "
        "goal: {'*': {'strategy': 'text_coverage', 'precision': 0.8}}."
    )


def warn_of_mistyped(what: str, named: Collection[str], present: Collection[str]) -> None:
    """Warn where a goal or a strategy is for an absent type whose name is like that of a present one."""
    for name in sorted(set(named) - set(present)):
        if meant := closest(name, set(present) - set(named)):
            warn(f"there is {what} for the type {name!r}, which neither side has. Did you mean {meant!r}?")


def _tags_among(types: set[str]) -> list[str]:
    """Types that are O and B-PER, or B-PER and I-PER. One such name alone may be a real type, as B-cell is."""
    marked = sorted(name for name in types if name[:2] in ("B-", "I-"))
    if marked and "O" in types:
        return ["O", *marked]
    return marked if len({name[2:] for name in marked}) < len(marked) else []


def _frequent_in_one(ours: Mapping[str, int], theirs: Mapping[str, int]) -> list[str]:
    enough = max(FREQUENT_COUNT, FREQUENT_SHARE * sum(ours.values()))
    return [name for name, count in ours.items() if count >= enough and name not in (*theirs, NO_TYPE)]

"""The flags that the commands share, and what they become in Python."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeAlias

import click

from spaneval.adapters.alignment import GOLD, PAIR_BY, PREDICTIONS
from spaneval.adapters.documents import Documents
from spaneval.adapters.tag_decoder import REPAIRS
from spaneval.core.exceptions import SpanEvalError
from spaneval.core.matching import MATCHINGS
from spaneval.formats.options import FORMATS, ROLES, UNITS, ReadOptions
from spaneval.formats.reader import read_whole
from spaneval.reports.table import FORMATS as TABLE_FORMATS
from spaneval.strategies import Strategy
from spaneval.strategy_names import as_strategies

Command: TypeAlias = Callable[..., Any]
SIDE_PREFIXES = {GOLD: "gold", PREDICTIONS: "pred"}
ONE_SIDE_HELP = (
    "The flags from --input-format to --trim apply to both sides. For one side, put gold- or pred- before the name: "
    "--gold-format, --gold-annotator, --pred-field, --pred-inclusive-end."
)


def comma_separated(_context: click.Context, _option: click.Parameter, values: Sequence[str]) -> list[str] | None:
    """A callback for a repeatable flag, each of whose values may be a list."""
    return [name.strip() for value in values for name in value.split(",") if name.strip()] if values else None


def pairs(context: click.Context, option: click.Parameter, values: Sequence[str]) -> dict[str, str | None] | None:
    """A callback for a repeatable flag whose values are OLD=NEW."""
    renamed: dict[str, str | None] = {}
    for item in comma_separated(context, option, values) or ():
        old, equals, new = map(str.strip, item.partition("="))
        if not (old and equals):
            raise click.BadParameter(f"write {item!r} as {option.metavar}.")
        if renamed.setdefault(old, new or None) != (new or None):
            raise click.BadParameter(f"{old!r} is given two values.")
    return renamed or None


def _fields(_context: click.Context, _option: click.Parameter, values: Sequence[str]) -> dict[str, list[str]] | None:
    fields: dict[str, list[str]] = {}
    for value in values:
        role, _, names = value.partition("=")
        if not names:
            raise click.BadParameter(f"write {value!r} as ROLE=NAME, such as text=body or tags=3.")
        fields.setdefault(role.strip(), []).extend(names.split(","))
    return fields or None


def _strategies(_context: click.Context, _option: click.Parameter, values: Sequence[str]) -> list[Strategy] | None:
    chosen: list[Any] = []
    by_type: dict[str, str] = {}
    for item in comma_separated(_context, _option, values) or ():
        entity_type, equals, name = map(str.strip, item.rpartition("="))
        if not equals:
            chosen.append(name)
            continue
        if not by_type:
            chosen.append(by_type)
        if by_type.setdefault(entity_type, name) != name:
            raise click.BadParameter(f"the type {entity_type!r} is given two strategies.")
    return as_strategies(chosen) if chosen else None


def _flag(flag: str, help: str, **settings: Any) -> dict[str, Any]:
    return {"flag": flag, "help": help, **settings}


_LIST: dict[str, Any] = {"multiple": True, "callback": comma_separated}
_MAP: dict[str, Any] = {"multiple": True, "callback": pairs, "metavar": "OLD=NEW"}
# Each flag stands under the name of its Python option, which is how messages come to name the flag.
SCORING_FLAGS = {
    "ignore_all_types_but": _flag(
        "--only --ignore-all-types-but", "Score only these types.", metavar="TYPE,...", **_LIST
    ),
    "ignore_types": _flag(
        "--ignore --ignore-types", "Leave these types out on both sides.", metavar="TYPE,...", **_LIST
    ),
    "label_map": _flag("--label-map", "Rename predicted types, before the filters. OLD= drops a type.", **_MAP),
    "true_label_map": _flag("--true-label-map", "The same for true types.", **_MAP),
    "matching": _flag("--matching", "In place of each strategy's own.", type=click.Choice(MATCHINGS)),
    "scheme": _flag("--scheme", "The scheme that --repair holds tags to. [default: IOB2]", metavar="NAME"),
    "repair": _flag("--repair", "Keep, drop or refuse tags that break the scheme.", type=click.Choice(REPAIRS)),
    "pair_by": _flag("--pair-by", "How documents pair. [default: id, else position]", type=click.Choice(PAIR_BY)),
    "common_only": _flag("--common-only", "Score only the documents that both sides have.", is_flag=True),
}
READING_FLAGS = {
    "input_format": _flag("--input-format", f"In place of the detected one: {', '.join(FORMATS)}.", metavar="NAME"),
    "encoding": _flag("--encoding", "The files' encoding. [default: utf-8]", metavar="NAME"),
    "fields": _flag(
        "--field",
        f"The field or column that holds one of: {', '.join(ROLES)}. Columns count from 1.",
        metavar="ROLE=NAME",
        multiple=True,
        callback=_fields,
    ),
    "annotator": _flag("--annotator", "Whose annotations to read, where a file holds several.", metavar="NAME"),
    "split": _flag("--split", "The split of a data set, on disk or on the Hub.", metavar="NAME"),
    "config": _flag("--config", "The configuration of a Hub data set.", metavar="NAME"),
    "labels": _flag("--labels", "The names of integer ids, in order.", metavar="NAME,...", **_LIST),
    "offset_unit": _flag("--offset-unit", "What offsets count. [default: characters]", type=click.Choice(UNITS)),
    "inclusive_end": _flag("--inclusive-end", "An end offset is that of the span's last character.", is_flag=True),
    "trim": _flag("--trim", "Take white space off the edges of spans.", is_flag=True),
}
MENTION_FLAGS = {
    "occurrences": _flag(
        "--occurrences",
        "Where predictions are strings without offsets: mark each as often as it is listed, or everywhere.",
        type=click.Choice(["listed", "all"]),
    ),
    "fuzzy": _flag("--fuzzy", "Place such a string on the most similar text, if it has no exact place.", is_flag=True),
    "repair_offsets": _flag("--repair-offsets", "Move a prediction to the text that it quotes.", is_flag=True),
}


@dataclass(frozen=True)
class Reading:
    """How each side is read: the keyword arguments of `read`."""

    of_gold: dict[str, Any]
    of_predictions: dict[str, Any]

    def gold(self, path: str) -> Documents:
        with progress_bar(path) as progress:
            return read_whole(path, ReadOptions(**self.of_gold, progress=progress))

    def predictions(self, path: str, gold: Documents) -> Documents:
        """A run, which borrows the gold's texts if it needs texts and has none."""
        with progress_bar(path) as progress:
            return read_whole(path, ReadOptions(**self.of_predictions, texts=gold, progress=progress))

    def pair(self, gold: str, pred: str | None) -> tuple[Documents, Documents]:
        """Both sides. Without `pred`, they are side by side in one file."""
        reading = self if pred else self.of_one_file()
        true = reading.gold(gold)
        return true, reading.predictions(pred or gold, true)

    def of_one_file(self) -> "Reading":
        """For one file with both sides. Unless flags name each side's own part of it, it is conlleval's."""
        gold, pred = self.of_gold, self.of_predictions
        choices = [(gold.get("annotator"), pred.get("annotator"))]
        choices += [(gold["fields"].get(role), pred["fields"].get(role)) for role in ("spans", "tags", "label")]
        if any(ours and theirs and ours != theirs for ours, theirs in choices):
            return self
        if any(map(any, choices)) or {gold.get("format"), pred.get("format")} - {None, "columns"}:
            raise SpanEvalError(
                "only one file is given. Name the predictions too, or tell its two sides apart with --gold-annotator "
                "and --pred-annotator, or with --gold-field and --pred-field."
            )
        return Reading(gold | {"format": "conlleval-gold"}, pred | {"format": "conlleval-pred"})


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """A function to call with the share of the work that is done. The bar shows on a terminal, after a second."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc=description, total=1, bar_format=layout, delay=1, leave=False) as bar:
        yield lambda share: bar.update(min(share, 1) - bar.n)


def scoring_options(command: Command) -> Command:
    """Add the flags of `evaluate`. The command gets them as `options`, a dict of its keyword arguments."""

    @wraps(command)
    def with_options(**given: Any) -> Any:
        options = _taken(given, SCORING_FLAGS)
        return command(**given, options=options)

    return _with_flags(with_options, SCORING_FLAGS)


def reading_options(command: Command) -> Command:
    """Add the flags of `read`, for both sides and for each alone. The command gets them as `reading`, a `Reading`."""

    @wraps(command)
    def with_reading(**given: Any) -> Any:
        scoring = dict(click.get_current_context().params)
        shared = _taken(given, READING_FLAGS) | _taken(scoring, ("scheme", "repair"))
        gold, pred = (_merged(shared, _taken(given, READING_FLAGS, f"{side}_")) for side in SIDE_PREFIXES.values())
        pairing = _taken(scoring, ("pair_by", "common_only"))
        reading = Reading(gold, pred | _taken(given, MENTION_FLAGS) | pairing)
        return command(**given, reading=reading)

    one_sided = {
        f"{side}_{name}": settings | {"flag": f"--{side}-{settings['flag'][2:].removeprefix('input-')}", "hidden": True}
        for side in SIDE_PREFIXES.values()
        for name, settings in READING_FLAGS.items()
    }
    return _with_flags(with_reading, READING_FLAGS | MENTION_FLAGS | one_sided)


strategy_option = click.option(
    "--strategy",
    "strategies",
    metavar="[TYPE=]NAME",
    multiple=True,
    callback=_strategies,
    help="strict, exact, partial, ent_type, any_overlap, contains, proportional_coverage, fully_covered, "
    "text_coverage, minimum_overlap_0.5 and so on. Repeatable. All those with a TYPE make one strategy by type.",
)
format_option = click.option(
    "--format", type=click.Choice(TABLE_FORMATS), default="text", show_default=True, help="How tables are printed."
)


def _with_flags(command: Command, flags: dict[str, dict[str, Any]]) -> Command:
    for name, settings in reversed(flags.items()):
        others = {key: value for key, value in settings.items() if key != "flag"}
        command = click.option(*settings["flag"].split(), name, **others)(command)
    return command


def _taken(given: dict[str, Any], names: Any, prefix: str = "") -> dict[str, Any]:
    """Remove these options from `given`, and return those that were set."""
    values = {name: given.pop(prefix + name, None) for name in names}
    return {name.removeprefix("input_"): value for name, value in values.items() if value not in (None, False)}


def _merged(shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    return shared | own | {"fields": shared.get("fields", {}) | own.get("fields", {})}

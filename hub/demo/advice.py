"""The library's messages in the page's own terms: each Python option becomes a button for the control that sets it."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from demo.controls import BOTH, CONTROLS, KINDS, Control, as_typed
from demo.request import GOLD, PREDICTIONS

_NOT_HERE = "This demo cannot read that. Convert it to JSON Lines with the spaneval command."
# Cures that take Python or a command, and what does the same on the page.
REWORDINGS = {
    r" The command spaneval inspect shows [^.]*\.": "",
    r" when you read or convert them| \(in read or to_documents\)": "",
    r"read or convert them with": "set",
    r"Pass `texts`(, or place them with from_mentions\(\))?": "Give the gold its texts",
    r"Use from_tags\(tags, tokens=\.\.\.\)": "Give each tag its token, as in CoNLL columns",
    r", or place quoted strings with from_mentions\(\)": ", or give none of them offsets",
    r", or use from_token_predictions\(\)": "",
    r"Pass (the names(?: of all ids)?|integer ids, with their names) as": r"Give \1 under",
    r"add a TextCoverage precision goal: .*": "tick the strategy text_coverage, and look at its precision.",
    r"Unpack it, and name the folder": "Unpack it, and upload its files together",
    r"Name one file, or a folder with one kind": "Upload one file, or several of one kind",
    r"score this file alone, or set": "give this file for both sides, and set",
    r"set `format` to 'conlleval-gold' or 'conlleval-pred'": "set `format='conlleval-gold'` for the gold and "
    "`format='conlleval-pred'` for the predictions",
    r"[\w.]+ is not installed\. In a clone of spaneval.*": f"this format needs a package. {_NOT_HERE}",
    r"Run: pip install \w+": "Unpack the file, and upload that.",
    r"name their ids with (`fields=[^`]+`)": r"name their ids with \1 for the gold and \1 for the predictions",
    r"all of them \(spans=\*\)": "all of them with `fields` (spans=*)",
    r"`fields` \(spans=NAME\)": "`fields`, as spans=NAME",
    r"`strategy='(\w+)'`": r"\1",
    r"The gold comes first\.": "`swap` to put that right.",
    # From here on, other ways to name a value become `option=value`.
    r"`(\w+)` to ('[^']*') or ('[^']*')": r"`\1=\2` or `\1=\3`",
    r"`(\w+)` to ('[^']*')": r"`\1=\2`",
    r"`fields` \((\w+)=([^()'`]+)\)": r"`fields={'\1': '\2'}`",
}
_OPTION = rf"`(\w+)(?:=([^`]+))?`(?: for the ({GOLD}|{PREDICTIONS}))?"
_OPTIONS = re.compile(f"{_OPTION}(?: and {_OPTION})*")


@dataclass(frozen=True)
class Cure:
    """A button in a message. It makes `changes` and scores again or, if there are none, leads to `control`."""

    label: str
    control: str
    changes: dict[str, str | bool]


@dataclass(frozen=True)
class Notice:
    """A message as pieces of text and cures."""

    kind: str  # "error", "warning" or "remark"
    parts: list[str | Cure]


def notice(kind: str, message: str, side: str | None = None, held: Mapping[str, str | bool] | None = None) -> Notice:
    """`side` is the one that the message is about, if that is known, and `held` what the controls hold now."""
    if side == PREDICTIONS and "no column holds tags" in message:  # which is what any prose gets
        message += " Or choose `raw_output` or `redacted`."
    for pattern, replacement in REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    message = re.sub(r"^[a-z](?=[a-z]* )", lambda letter: letter[0].upper(), message)
    return Notice(kind, list(_parts(message, side or PREDICTIONS, held or {})))


def _parts(message: str, usual_side: str, held: Mapping[str, str | bool]) -> Iterator[str | Cure]:
    done = 0
    for match in _OPTIONS.finditer(message):
        options = re.findall(_OPTION, match[0])
        last_side = options[-1][2] or usual_side  # "a and b for the gold" holds for both
        cures = [_cure(name, literal, side or last_side, held) for name, literal, side in options]
        known = [cure for cure in cures if cure]
        if len(known) == len(cures):
            yield message[done : match.start()]
            changes = {control: value for cure in known for control, value in cure.changes.items()}
            yield Cure(" and ".join(cure.label for cure in known), known[0].control, changes)
            done = match.end()
    yield message[done:]


def _cure(name: str, literal: str, side: str, held: Mapping[str, str | bool]) -> Cure | None:
    if name == "swap":
        return Cure("Swap the sides", "swap", {})
    if name and name in KINDS:
        return Cure(f"Predictions are {KINDS[name]}", "kind", {} if held.get("kind") == name else {"kind": name})
    found = [(scope, own) for scope in (BOTH, side, PREDICTIONS) for own in CONTROLS[scope] if own.name == name]
    if not found:
        return None
    scope, control = found[0]
    key, whose = f"{scope}-{name}", "" if scope == BOTH else f" ({scope})"
    if not control.hint:  # a message names a box that is ticked only to blame it, which the visitor should judge
        return Cure(control.label + whose, key, {} if held.get(key) else {key: True})
    if (value := _parsed(literal)) is None:
        return Cure(control.label + whose, key, {})
    typed = as_typed(_added_to(control, held.get(key), value))
    if control.choices and typed == control.hint:
        typed = ""
    return Cure(f"{control.label}{whose}: {as_typed(value)}", key, {key: typed})


def _parsed(literal: str) -> Any:
    try:
        return ast.literal_eval(literal)
    except (SyntaxError, ValueError, TypeError):
        return None


def _added_to(control: Control, held: str | bool | None, value: Any) -> Any:
    """A cure that names one more field or renaming keeps those that are there."""
    if held and isinstance(value, dict):
        with suppress(ValueError, TypeError):
            return control.value_of(held) | value
    return value

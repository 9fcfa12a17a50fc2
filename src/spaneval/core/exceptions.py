"""The one error and the one warning that spaneval raises."""

import sys
import warnings
from collections.abc import Iterable


class SpanEvalError(ValueError):
    """Bad input. The message says where it is, what was found and what to do.

    `side`, `document` and `entity` hold the place, as far as it is known, and `problem` the rest of the message.
    """

    def __init__(
        self, problem: str, side: str | None = None, document: int | None = None, entity: int | None = None
    ) -> None:
        super().__init__(problem)
        self.problem, self.side, self.document, self.entity = problem, side, document, entity

    def __str__(self) -> str:
        indices = "".join(f"[{index}]" for index in (self.document, self.entity) if index is not None)
        if not (self.side or indices):
            return self.problem
        return f"{self.side or 'documents'}{indices}: {self.problem}"


class SpanEvalWarning(UserWarning):
    """The score was computed, but something about the input may make it mislead."""


def warn(message: str) -> None:
    """Warn at the caller's own line, however deep in the package the cause lies."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "spaneval":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SpanEvalWarning, stacklevel=level)


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a slip or an abbreviation for."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    folded = name.casefold()
    matches = get_close_matches(folded, by_folded, n=1, cutoff=0.75)
    matches += [
        other
        for other in by_folded
        if len(stem := min(other, folded, key=len)) > 2 and other.startswith(stem) and folded.startswith(stem)
    ]
    return by_folded[matches[0]] if matches else None


def suggestion(name: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, then the choices."""
    choices = list(known)
    nearest = closest(str(name), choices)
    listed = ", ".join(map(repr, choices[:20])) + (", ..." if len(choices) > 20 else "")
    return (f"Did you mean {nearest!r}? " if nearest else "") + f"Choose from: {listed or '(none)'}."


def check_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse an option's value unless it is one of `choices`."""
    known = tuple(choices)
    if value not in known:
        raise SpanEvalError(f"{option}={value!r} is unknown. {suggestion(value, known)}")


def shown(value: object, width: int = 60) -> str:
    """A user's value as a message quotes it: escaped, and cut when long."""
    text = repr(value)
    return text if len(text) <= width else text[: width - 3] + "..."

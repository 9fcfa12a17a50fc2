"""Choosing one annotator's records."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from spaneval.core.exceptions import SpanEvalError, file_error, short_repr, suggestion
from spaneval.core.field_names import first_set

Record: TypeAlias = tuple[str, int, dict[str, Any]]  # a file, a line in it, and what stands there


NOBODY = "\0"  # as the `annotator`, it makes a reader say whose work it has, leaving out models


class WhichAnnotator(SpanEvalError):
    """The answer to `NOBODY`."""

    def __init__(self, people: Iterable[str]) -> None:
        super().__init__("no annotator is chosen.")
        self.people = sorted(people)


def of_one_annotator(
    records: Iterable[Record],
    annotator: object,
    person_keys: Sequence[str],
    task_keys: Sequence[str],
    skipped: Counter[str],
) -> Iterator[Record]:
    """The records of `annotator`. Without one, all records, provided that no task has two people's."""
    person_of: dict[str, str] = {}
    people: set[str] = set()
    for path, line, record in records:
        own = aliases(first_set(record, person_keys))
        people.update(own[:1] if annotator == NOBODY else own)
        if annotator is None and own:
            task = first_set(record, task_keys)
            if task is not None and person_of.setdefault(str(task), own[0]) != own[0]:
                raise file_error(
                    path,
                    line,
                    f"both {short_repr(person_of[str(task)])} and {short_repr(own[0])} annotated the task "
                    f"{short_repr(task)}. Choose one with `annotator`.",
                )
        if annotator is None or str(annotator) in own:
            yield path, line, record
        else:
            skipped["records of other annotators"] += 1
    if annotator is not None and str(annotator) not in people:
        raise unknown_annotator(path, annotator, people)


def unknown_annotator(path: str, annotator: object, people: set[str]) -> SpanEvalError:
    if annotator == NOBODY:
        return WhichAnnotator(people)
    return file_error(path, None, f"there is no `annotator` {annotator!r}. {suggestion(annotator, sorted(people))}")


def aliases(person: Any) -> list[str]:
    """The names by which `annotator` may choose someone."""
    if isinstance(person, dict):
        return [str(person[key]) for key in ("email", "id", "username") if key in person]
    return [] if person is None else [str(person)]

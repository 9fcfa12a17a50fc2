"""From a tool's records to one record for each document: accepted, not cancelled, and by one annotator."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from spaneval.core.exceptions import SpanEvalError, shown, suggestion
from spaneval.formats.names import Names, found
from spaneval.formats.shapes import Shape

Record: TypeAlias = tuple[str, int, dict[str, Any]]  # a file, a line in it, and what stands there


def annotations(records: Iterable[Record], shape: Shape, names: Names, annotator: object) -> Iterable[Record]:
    """A record for each annotation that counts."""
    if shape.tasks:
        return _of_tasks(records, names, annotator)
    if shape.verdict:
        return _accepted(records, shape.verdict)
    return _by_span_annotator(records, shape.span_annotator, annotator) if shape.span_annotator else records


def of_one_annotator(
    records: Iterable[Record], annotator: object, person_keys: Sequence[str], task_keys: Sequence[str]
) -> Iterator[Record]:
    """The records of `annotator`. Without one, all records, provided that no task has two people's."""
    person_of: dict[str, str] = {}
    people: dict[str, None] = {}
    for path, line, record in records:
        aliases = _aliases(next((record[key] for key in person_keys if record.get(key) is not None), None))
        people |= dict.fromkeys(aliases[:1])
        if annotator is not None:
            if str(annotator) in aliases:
                person_of[""] = aliases[0]
                yield path, line, record
            continue
        task = next((str(record[key]) for key in task_keys if record.get(key) is not None), None)
        if aliases and task is not None and person_of.setdefault(task, aliases[0]) != aliases[0]:
            raise SpanEvalError(
                f"{path}:{line}: both {shown(person_of[task])} and {shown(aliases[0])} annotated the task "
                f"{shown(task)}. Choose one with `annotator`."
            )
        yield path, line, record
    if annotator is not None and not person_of and people:
        raise SpanEvalError(
            f"{path}: nothing here is by the `annotator` {annotator!r}. {suggestion(annotator, people)}"
        )


def _aliases(person: Any) -> list[str]:
    if isinstance(person, dict):
        return [str(person[key]) for key in ("email", "id", "username") if key in person]
    return [] if person is None else [str(person)]


def _accepted(records: Iterable[Record], verdict: str) -> Iterator[Record]:
    for path, line, record in records:
        if record.get(verdict, "accept") == "accept":
            spans = record.get("spans")
            if isinstance(spans, list):
                kept = [span for span in spans if not isinstance(span, dict) or span.get(verdict) in ("accept", None)]
                record = record | {"spans": kept}
            yield path, line, record


def _by_span_annotator(records: Iterable[Record], key: str, annotator: object) -> Iterator[Record]:
    for path, line, record in records:
        by_person: dict[str, list[Any]] = {}
        spans = record.get("annotations")
        if isinstance(spans, list) and all(isinstance(span, dict) and key in span for span in spans):
            # Someone who marked nothing in a document leaves no trace in it.
            by_person = {} if annotator is None or key in record else {str(annotator): []}
            for span in spans:
                by_person.setdefault(str(span[key]), []).append(span)
        own = [record | {"annotations": spans, key: person} for person, spans in by_person.items()]
        yield from ((path, line, one) for one in own or [record])


def _of_tasks(records: Iterable[Record], names: Names, annotator: object) -> Iterator[Record]:
    """Label Studio's tasks. A model's predictions count where it is asked for, or where a task can have no others."""
    for path, line, task in records:
        try:
            done = task.get("annotations", task.get("completions"))
            work = [(one.get("completed_by"), one) for one in done or () if not _is_cancelled(one)]
            if done is None or annotator is not None:
                work += [(one.get("model_version"), one) for one in _dicts(task.get("predictions"))]
            if len({str(person) for person, _ in work}) < len(work) and _is_by(annotator, work):
                raise SpanEvalError(f"{path}:{line}: one annotator annotated this task twice. Delete one of the two.")
            data = task["data"]
            strings = [key for key, value in data.items() if isinstance(value, str)]
            text = next((data[key] for key in found(names["text"], data) or strings[:1] * (len(strings) == 1)), None)
            task_id = next((data[key] for key in found(names["id"], data) if len(names["id"]) == 1), task.get("id"))
            own = [{"id": task_id, "text": text, "annotator": person, "spans": _regions(one)} for person, one in work]
        except (AttributeError, KeyError, TypeError):
            problem = "this is no Label Studio task, with 'data' and a 'result' in each annotation. Set `format`."
            raise SpanEvalError(f"{path}:{line}: {problem}") from None
        yield from ((path, line, record) for record in own)


def _is_by(annotator: object, work: Sequence[tuple[Any, Any]]) -> bool:
    return annotator is None or sum(str(annotator) in _aliases(person) for person, _ in work) > 1


def _dicts(values: Any) -> list[dict[str, Any]]:
    return [value for value in values or () if isinstance(value, dict)]


def _is_cancelled(annotation: dict[str, Any]) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _regions(annotation: dict[str, Any]) -> list[dict[str, Any]]:
    """The labelled stretches of text, without relations, choices and notes."""
    results = [result for result in annotation["result"] if result.get("type", "labels").lower() == "labels"]
    return [{"score": result.get("score")} | result["value"] for result in results]

"""From a tool's records to one record for each document: accepted, not cancelled, and by one annotator."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from spaneval.core.exceptions import SpanEvalError, file_error, short_repr, suggestion
from spaneval.core.field_names import FieldNames, first_set, found
from spaneval.formats.records.shapes import VERDICTS, Shape

Record: TypeAlias = tuple[str, int, dict[str, Any]]  # a file, a line in it, and what stands there


def annotations(records: Iterable[Record], shape: Shape, names: FieldNames, annotator: object) -> Iterable[Record]:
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
    people: set[str] = set()
    for path, line, record in records:
        aliases = _aliases(first_set(record, tuple(person_keys)))
        people.update(aliases)
        if annotator is None and aliases:
            task = first_set(record, tuple(task_keys))
            if task is not None and person_of.setdefault(str(task), aliases[0]) != aliases[0]:
                raise file_error(
                    path,
                    line,
                    f"both {short_repr(person_of[str(task)])} and {short_repr(aliases[0])} annotated the task "
                    f"{short_repr(task)}. Choose one with `annotator`.",
                )
        if annotator is None or str(annotator) in aliases:
            yield path, line, record
    if annotator is not None and str(annotator) not in people:
        raise _unknown(path, annotator, people)


def _unknown(path: str, annotator: object, people: set[str]) -> SpanEvalError:
    return file_error(path, None, f"there is no `annotator` {annotator!r}. {suggestion(annotator, sorted(people))}")


def _aliases(person: Any) -> list[str]:
    if isinstance(person, dict):
        return [str(person[key]) for key in ("email", "id", "username") if key in person]
    return [] if person is None else [str(person)]


def _accepted(records: Iterable[Record], key: str) -> Iterator[Record]:
    def is_accepted(item: Any) -> bool:
        answer = item.get(key) if isinstance(item, dict) else None
        verdict = "accept" if answer is None else str(answer).strip().lower()
        if verdict not in VERDICTS:
            raise file_error(path, line, f"the {key} {short_repr(answer)} is unknown. {suggestion(answer, VERDICTS)}")
        return verdict == "accept"

    for path, line, record in records:
        if is_accepted(record):
            spans = record.get("spans")
            yield path, line, record | ({"spans": list(filter(is_accepted, spans))} if isinstance(spans, list) else {})


def _by_span_annotator(records: Iterable[Record], key: str, annotator: object) -> Iterator[Record]:
    people: set[str] = set()
    for path, line, record in records:
        spans = record.get("annotations")
        if not (isinstance(spans, list) and all(isinstance(span, dict) and key in span for span in spans)):
            yield path, line, record
            continue
        by_person: dict[str, list[Any]] = {}
        for span in spans:
            by_person.setdefault(str(span[key]), []).append(span)
        people.update(by_person)
        if annotator is not None:  # someone who marked nothing in a document leaves no trace in it
            by_person.setdefault(str(annotator), [])
        own = [record | {"annotations": spans, key: person} for person, spans in by_person.items()]
        yield from ((path, line, one) for one in own or [record])
    if people and annotator is not None and str(annotator) not in people:
        raise _unknown(path, annotator, people)


def _of_tasks(records: Iterable[Record], names: FieldNames, annotator: object) -> Iterator[Record]:
    """Label Studio's tasks. A model's predictions count where it is asked for, or where a task can have no others."""
    has_results = has_regions = False
    for path, line, task in records:
        try:
            done = task.get("annotations", task.get("completions"))
            work = [(one.get("completed_by"), one) for one in done or () if not _is_cancelled(one)]
            if done is None or annotator is not None:
                models = [one for one in task.get("predictions") or () if isinstance(one, dict)]  # or else their ids
                work += [(one.get("model_version"), one) for one in models]
            document = _task_fields(task, names)
            own = [document | {"annotator": person, "spans": _regions(one["result"])} for person, one in work]
        except (AttributeError, KeyError, TypeError):
            problem = "this is no Label Studio task, with 'data' and a 'result' in each annotation. Set `format`."
            raise file_error(path, line, problem) from None
        chosen = [str(person) for person, _ in work if annotator is None or str(annotator) in _aliases(person)]
        if len(set(chosen)) < len(chosen):
            raise file_error(path, line, "one annotator annotated this task twice. Delete one of the two.")
        has_results |= any(one["result"] for _, one in work)
        has_regions |= any(record["spans"] for record in own)
        yield from ((path, line, record) for record in own)
    if has_results and not has_regions:
        raise file_error(path, None, "none of the results is a labelled span of text. Export a project with <Labels>.")


def _is_cancelled(annotation: dict[str, Any]) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _task_fields(task: dict[str, Any], names: FieldNames) -> dict[str, Any]:
    data = task["data"]
    strings = [key for key, value in data.items() if isinstance(value, str)]
    texts = found(names["text"], strings) or (strings if len(strings) == 1 else [])
    # A task's number differs from one project to the next, so `fields` can name an id in its data.
    is_named = len(names["id"]) == 1
    task_id = first_set(data, tuple(found(names["id"], data))) if is_named else task.get("id")
    return {"id": task_id, "text": data[texts[0]] if texts else None}


def _regions(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The labelled stretches of text, without relations, choices and notes."""
    return [{"score": one.get("score")} | one["value"] for one in results if "labels" in (one.get("value") or ())]

"""Damaged copies of a file must give documents or an error of our own that names the file."""

import json
import os
import random
import warnings

import spaneval
from spaneval import SpanEvalError
from tests.formats.samples import json_lines, read_text

SPLINTERS = [
    *'\t\n\r ,;|#"[]{}:-.\\0O\0\ufeff😀',
    "null",
    "true",
    "[]",
    "{}",
    '""',
    "-1",
    "1e999",
    "9" * 30,
    "B-",
    "[[[]]]",
]
VALUES = [None, True, -1, 2.5, 10**30, "", "O", "12", [], {}, [[]], [None], [{}], {"start": 1}, [1, 2, 3], ["a", "b"]]


def mutated_text(content, rng):
    for _ in range(rng.randint(1, 3)):
        at, length = rng.randrange(len(content) + 1), rng.choice((0, 1, 1, 4, 30, 999))
        source = rng.randrange(len(content) + 1)
        filler = rng.choice((b"", rng.choice(SPLINTERS).encode(), rng.randbytes(1), content[source : source + 20]))
        content = content[:at] + filler + content[at + length :]
    return content


def mutated_value(value, rng):
    """Valid JSON with one value of another kind, which damage to the text would seldom give."""
    if not isinstance(value, list | dict) or not value or rng.random() < 0.15:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed = value.copy()
    changed[key] = mutated_value(value[key], rng)
    if rng.random() < 0.1:
        del changed[key]
    return changed


def check_mutations(tmp_path, name, content):
    rng, refused = random.Random(name), 0
    for round in range(int(os.environ.get("SPANEVAL_FUZZ_ROUNDS", 150))):
        damaged = mutated_text(content, rng)
        if round % 2 and name.endswith(".json"):
            damaged = json.dumps(mutated_value(json.loads(content), rng))
        elif round % 2 and name.endswith(".jsonl"):
            damaged = json_lines([mutated_value(list(map(json.loads, content.splitlines())), rng)]).strip("\n")
        options = rng.choice([{}, {}, {"trim": True}, {"offset_unit": "bytes"}, {"annotator": 1}, {"labels": ["O"]}])
        with warnings.catch_warnings(action="ignore", category=spaneval.SpanEvalWarning):
            try:
                documents = read_text(tmp_path, damaged, name, **options)
            except SpanEvalError as error:
                refused += 1
                message = str(error)
            else:
                if documents:  # a table of spans may be cut down to its header
                    spaneval.write(documents, tmp_path / "copy")
                    assert spaneval.read(tmp_path / "copy") == documents, damaged
                continue
        assert str(tmp_path) in message, damaged
    assert refused

"""One small corpus, written out in every format."""

import json

import spaneval

TEXTS = ["Måra Lind joined Halden .", "Nothing here", "Go to York"]
SPANS = [[("PER", 0, 9), ("ORG", 17, 23)], [], [("LOC", 6, 10)]]
TOKENS = [text.split() for text in TEXTS]
TAGS = [["B-PER", "I-PER", "O", "B-ORG", "O"], ["O", "O"], ["O", "O", "B-LOC"]]
TOKEN_SPANS = [[[0, 1, "PER"], [3, 3, "ORG"]], [], [[2, 2, "LOC"]]]
NUMBERED = list(zip((1, 2, 3), TEXTS, SPANS, strict=True))


def triples(documents):
    return [[(entity.entity_type, entity.start, entity.end) for entity in document] for document in documents]


def saved(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read_text(folder, content, name="file", **options):
    return spaneval.read(saved(folder, name, content), **options)


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def json_array(records):
    return json.dumps(list(records), ensure_ascii=False, indent=1)


def columns(row="{token}\t{tag}", top="", tags=TAGS):
    sentences = (
        "".join(
            row.format(n=n, token=token, tag=tag) + "\n" for n, (token, tag) in enumerate(zip(*pair, strict=True), 1)
        )
        for pair in zip(TOKENS, tags, strict=True)
    )
    return top + "\n".join(sentences)


def objects(spans, start="start", end="end", label="label"):
    return [{start: a, end: b, label: name} for name, a, b in spans]


def regions(text, spans):
    return [{"start": a, "end": b, "text": text[a:b], "labels": [name]} for name, a, b in spans]


def annotation(text, spans, **fields):
    relation = {"type": "relation", "from_id": "a", "to_id": "b", "labels": ["knows"]}
    return {"result": [*({"type": "labels", "value": value} for value in regions(text, spans)), relation], **fields}


def pubtator(number, text, spans):
    title, abstract = text.split(" ", 1)
    rows = "".join(f"{number}\t{a}\t{b}\t{text[a:b]}\t{name}\tD1\n" for name, a, b in spans)
    return f"{number}|t|{title}\n{number}|a|{abstract}\n{rows}{number}\tCID\tD1\tD2\n\n"


def span_rows(delimiter):
    rows = [("doc_id", "start", "end", "label", "text")]
    for number, text, spans in NUMBERED:
        rows += [(number, a, b, name, text) for name, a, b in spans] or [(number, "", "", "", text)]
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


FILES = {
    "tabs.conll": columns(),
    "conll2003.txt": columns("{token} NN B-NP {tag}", "-DOCSTART- -X- -X- O\n\n"),
    "header.tsv": columns("{token}\tNN\t{tag}", "token\tpos\ttag\n"),
    "plus.conllup": columns("{token}\t{tag}\t_", "# global.columns = FORM CONLL:NER MISC\n"),
    "uner.iob2": columns("{n}\t{token}\t{tag}\t-\t-", "# sent_id = 1\n# text = O\n"),
    "tags_first.bio": columns("{tag}\t{token}"),
    "semicolons.csv": columns("{token};{tag}", "Word;Tag\n"),
    "plain.jsonl": json_lines({"id": n, "text": text, "spans": objects(spans)} for n, text, spans in NUMBERED),
    "tags.jsonl": json_lines({"tokens": tokens, "ner_tags": tags} for tokens, tags in zip(TOKENS, TAGS, strict=True)),
    "doccano.jsonl": json_lines(
        {"id": n, "text": text, "label": [[a, b, name] for name, a, b in spans], "Comments": []}
        for n, text, spans in NUMBERED
    ),
    "relations.jsonl": json_lines(
        {"text": text, "entities": objects(spans, "start_offset", "end_offset"), "relations": [{"from_id": 0}]}
        for _, text, spans in NUMBERED
    ),
    "prodigy.jsonl": json_lines(
        {"text": text, "_input_hash": n, "answer": "accept", "tokens": [{"text": "x", "start": 0, "end": 1}]}
        | ({"spans": objects(spans)} if spans else {})
        for n, text, spans in NUMBERED
    ),
    "studio.json": json_array(
        {"id": n, "data": {"text": text}, "annotations": [annotation(text, spans, completed_by=1)], "predictions": []}
        for n, text, spans in NUMBERED
    ),
    "studio_min.json": json_array(
        {"id": n, "text": text, "annotator": 1, "annotation_id": n}
        | ({"ents_x": regions(text, spans)} if spans else {})
        for n, text, spans in NUMBERED
    ),
    "spacy.json": json_array(
        [text, {"entities": [[a, b, name] for name, a, b in spans]}] for _, text, spans in NUMBERED
    ),
    "gliner.json": json.dumps([{"tokenized_text": t, "ner": s} for t, s in zip(TOKENS, TOKEN_SPANS, strict=True)]),
    "presidio.json": json_array(
        {"full_text": text, "spans": objects(spans, "start_position", "end_position", "entity_type")}
        for _, text, spans in NUMBERED
    ),
    "wrapped.json": json.dumps({"documents": [{"text": text, "spans": objects(spans)} for _, text, spans in NUMBERED]}),
    "mentions.jsonl": json_lines(
        {"text": text, "entities": [{"text": text[a:b], "label": name} for name, a, b in spans]}
        for _, text, spans in NUMBERED
    ),
    "articles.txt": "".join(pubtator(*row) for row in NUMBERED),
    "rows.csv": span_rows(","),
    "rows.tsv": span_rows("\t"),
    "cells.csv": "text,spans\n"
    + "".join('{},"{}"\n'.format(text, json.dumps(objects(spans)).replace('"', '""')) for _, text, spans in NUMBERED),
}

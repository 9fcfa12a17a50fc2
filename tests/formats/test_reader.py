"""What holds for every format."""

import gzip
import os
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spaneval
from spaneval import SpanEvalError
from spaneval.formats import read_batches
from tests.formats.mutations import check_mutations
from tests.formats.samples import FILES, NUMBERED, SPANS, TEXTS, json_lines, objects, read_text, saved, triples

each_file = pytest.mark.parametrize("name", FILES)
SAVINGS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "blank lines": lambda text: ("\n \n" + text.replace("\n\n", "\n\t\n\n") + "\n\n").encode(),
}


@each_file
@pytest.mark.parametrize("saving", SAVINGS)
def test_the_content_alone_tells_the_format(tmp_path, name, saving):
    for own_name in (name, "no_suffix"):
        documents = read_text(tmp_path, SAVINGS[saving](FILES[name]), own_name)
        assert (triples(documents), documents.texts) == (SPANS, TEXTS)


@each_file
def test_gzip_and_other_encodings(tmp_path, name):
    assert triples(read_text(tmp_path, gzip.compress(FILES[name].encode()), name + ".gz")) == SPANS
    assert read_text(tmp_path, FILES[name].encode("utf-16"), name, encoding="utf-16").texts == TEXTS


@each_file
@pytest.mark.parametrize("size", [1, 2, 5])
def test_batches_have_the_size_asked_for(tmp_path, name, size):
    batches = list(read_batches(saved(tmp_path, name, FILES[name]), batch_size=size))
    assert [triples(batch) for batch in batches] == [SPANS[first : first + size] for first in range(0, 3, size)]


def test_batches_feed_a_tally(tmp_path):
    tally, path = spaneval.Tally(["strict"]), saved(tmp_path, "a", FILES["tabs.conll"])
    for true, pred in zip(read_batches(path, batch_size=2), read_batches(path, batch_size=2), strict=True):
        tally.update(true, pred)
    assert tally.metrics("strict").correct == 3


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=saved, args=(tmp_path, "pipe", FILES["plain.jsonl"]), daemon=True).start()
    assert triples(spaneval.read(tmp_path / "pipe")) == SPANS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "", r"a.conll:1: .*empty"),
        ("a.jsonl", " \n\n", r"a.jsonl:1: .*empty"),
        ("a.json", "[]", r"a.json:1: .*empty"),
        ("a.ann", "", r"a.ann:1: .*empty"),
        ("a.pubtator", "\n", r"a.pubtator:1: .*empty"),
        ("a.conll", "# a comment\n", r"a.conll:1: "),
        ("a.txt", "Just some prose.\nNothing is marked in it.\n", r"a.txt:\d: no column holds tags"),
        ("a.conll", b"a\tO\nb\tO\n\xe5\tO\n", r"a.conll:3: this is not utf-8 .*`encoding`"),
        ("a.conll", b"a\tO\n" * 9000 + b"\xe5\tO\n", r"a.conll:9001: this is not utf-8"),
        ("a.conll", "a\tO\n".encode("utf-16-le"), r"a.conll:1: this is binary.*UTF-16"),
        ("a.parquet", b"PAR1\x15\x00", r"a.parquet: .*cut short"),
        ("a.jsonl.gz", gzip.compress(FILES["plain.jsonl"].encode(), mtime=0)[:-9], r"a.jsonl.gz:\d: .*cut short"),
        ("a.jsonl", FILES["plain.jsonl"][:-9], r"a.jsonl:3: this is not valid JSON"),
        ("a.json", FILES["presidio.json"][:-2], r"a.json:\d\d: this is not valid JSON"),
        ("a.json", "[" * 100_000, r"a.json:1: .*nested too deeply"),
        ("a.jsonl", '{"spans": []}\n' + '{"a":' * 100_000, r"a.jsonl:2: .*nested too deeply"),
        ("a.conll", FILES["tabs.conll"][:-7], r"a.conll:12: 'York' has 1 of the file's 2 columns"),
        ("a.csv", FILES["rows.csv"][:-16], r"a.csv:5: this row has 3 cells"),
        ("a.txt", FILES["articles.txt"][:45], r"a.txt:3: "),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_bad_files_are_refused_with_file_and_line(tmp_path, name, content, message):
    with pytest.raises(SpanEvalError, match=message):
        read_text(tmp_path, content, name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "prodgy"}, "Did you mean 'prodigy'"),
        ({"encoding": "rot13"}, "is no `encoding`"),
        ({"fields": {"txt": "a"}}, "Did you mean 'text'"),
        ({"fields": {"text": "txet"}}, "Did you mean 'text'"),
        ({"annotator": "ann"}, "names no annotators"),
        ({"offset_unit": "tokens"}, "no tokens"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(SpanEvalError, match=message):
        read_text(tmp_path, FILES["plain.jsonl"], **options)


def test_missing_paths_and_mixed_folders(tmp_path):
    with pytest.raises(SpanEvalError, match="there is no such file"):
        spaneval.read(tmp_path / "gold.jsonl", split="test")
    with pytest.raises(SpanEvalError, match=r"no \.ann files"):
        spaneval.read(tmp_path)
    for name in ("plain.jsonl", "rows.csv"):
        saved(tmp_path, name, FILES[name])
    with pytest.raises(SpanEvalError, match="several kinds"):
        spaneval.read(tmp_path)


def test_a_folder_is_its_files_in_order_of_name(tmp_path):
    for number, text, spans in NUMBERED:
        saved(tmp_path, f"{number}.json", json_lines([{"text": text, "spans": objects(spans)}]))
    assert triples(spaneval.read(tmp_path)) == SPANS


def test_only_notes_about_the_data_are_left_out_of_a_folder(tmp_path):
    for name in ("README.txt", "LICENSE.txt", "lease.txt", "license_1.txt", "Licensing.txt"):
        saved(tmp_path, name, f"{name[:-4]}\tO\n")
    assert spaneval.read(tmp_path).texts == ["Licensing", "lease", "license_1"]


@pytest.mark.parametrize("place", ["{}.conll", "eng.{}.txt", "{}/part.conll", "{}/a.ann", "all/{}/a.ann"])
def test_a_split_is_chosen_from_a_folder(tmp_path, place):
    for split in ("train", "dev"):
        content = f"T1\t{split} 0 3\tAnn\n" if place.endswith(".ann") else f"Ann\tB-{split}\n"
        saved(tmp_path, place.format(split), content)
    assert triples(spaneval.read(tmp_path, split="dev")) == [[("dev", 0, 3)]]
    with pytest.raises(SpanEvalError, match=r"named for the `split` 'test'|no \.ann files"):
        spaneval.read(tmp_path, split="test")


def test_a_folder_without_splits_is_read_whole(tmp_path):
    for name in ("blood_test.ann", "x_ray.ann"):
        saved(tmp_path, name, "T1\tPER 0 3\tAnn\n")
    assert spaneval.read(tmp_path, split="test").ids == ["blood_test", "x_ray"]


def originals(folder):
    """Every sample, and those of the formats that are not one plain text."""
    spaneval.write(read_text(folder, FILES["tabs.conll"]), folder / "written")
    rows = [{"id": number, "text": text, "spans": objects(spans)} for number, text, spans in NUMBERED]
    pq.write_table(pa.Table.from_pylist(rows), folder / "table", compression="none")
    saved(folder, "brat.txt", TEXTS[0])
    return {name: content.encode() for name, content in FILES.items()} | {
        "written.jsonl": (folder / "written").read_bytes(),
        "table.parquet": (folder / "table").read_bytes(),
        "brat.ann": "T1\tPER 0 4;5 9\tMåra Lind\nT2\tORG 17 23\tHalden\nR1\tIn Arg1:T1 Arg2:T2\n".encode(),
        "plain.jsonl.gz": gzip.compress(FILES["plain.jsonl"].encode(), mtime=0),
    }


@pytest.mark.parametrize("name", [*FILES, "written.jsonl", "table.parquet", "brat.ann", "plain.jsonl.gz"])
def test_a_mutated_file_gives_a_result_or_our_own_error(tmp_path, name):
    check_mutations(tmp_path, name, originals(tmp_path)[name])

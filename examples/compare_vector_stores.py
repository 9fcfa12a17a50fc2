"""Score two FAISS stores as classifiers, and ask whether the data can tell them apart.

    pip install ".[train]" faiss-cpu
    python examples/compare_vector_stores.py [KNOWN.csv QUERIES.csv]

Each file has a text column and then a label column. Without files, a few invented help-desk messages are used.
"""

import sys
import zlib
from functools import cache

import faiss
import numpy as np
import pandas as pd
import torch
from datasets import Dataset, disable_progress_bars
from transformers import AutoModel, AutoTokenizer

import spaneval
from spaneval.compat.classifai import Evaluation

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
KNOWN = {
    "delivery": ["Where is my parcel?", "The courier never came", "My order is late"],
    "refund": ["I want my money back", "Please refund this order", "How do I return a broken lamp?"],
    "account": ["I forgot my password", "I cannot log in", "Change my e-mail address"],
    "payment": ["My card was declined", "I was charged twice", "Can I pay by invoice?"],
}
QUERIES = {
    "delivery": ["The package has not arrived", "When will it be shipped to me?", "Track my parcel"],
    "refund": ["Can you reimburse me?", "I would like to send the item back", "Is my refund approved?"],
    "account": ["Sign-in keeps failing", "Reset my passcode", "Update the e-mail on my profile"],
    "payment": ["You billed me two times", "Visa was rejected at checkout", "Which cards do you take?"],
}


class FaissStore:
    """Labelled texts in a `Dataset`, searched by the cosine of their embeddings."""

    def __init__(self, known, embed):
        self.embed = embed
        self.dataset = Dataset.from_pandas(known, preserve_index=False)
        vectors = self.unit_vectors(known["text"].tolist(), batch_size=64)
        self.dataset.add_faiss_index_from_external_arrays(vectors, "vectors", metric_type=faiss.METRIC_INNER_PRODUCT)

    def unit_vectors(self, texts, batch_size):
        vectors = np.vstack([self.embed(texts[i : i + batch_size]) for i in range(0, len(texts), batch_size)])
        faiss.normalize_L2(vectors)
        return vectors

    def search(self, query, n_results, batch_size):
        """`query` is a frame of `id` and `query`. The answer has a row for each hit."""
        vectors = self.unit_vectors(query["query"].tolist(), batch_size)
        scores, rows = self.dataset.search_batch("vectors", vectors, k=n_results)
        hits = self.dataset[rows.ravel()]
        return {
            "query_id": np.repeat(query["id"].tolist(), n_results),
            "doc_label": hits["label"],
            "doc_text": hits["text"],
            "rank": np.tile(np.arange(1, n_results + 1), len(query)),
            "score": scores.ravel(),
        }


def embed_trigrams(texts, size=2048):
    """Hashed counts of three-character pieces."""
    vectors = np.zeros((len(texts), size), dtype=np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for start in range(len(text) - 2):
            vector[zlib.crc32(text[start : start + 3].lower().encode()) % size] += 1
    return vectors


@cache
def minilm():
    return AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)


@torch.inference_mode()
def embed_minilm(texts):
    """The sum of the token vectors, which points the same way as their mean."""
    tokenizer, model = minilm()
    batch = tokenizer(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
    return (model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(dim=1).numpy()


def read_labelled(path):
    return pd.read_csv(path, header=0, names=["text", "label"], dtype=str, keep_default_na=False)


def as_frame(texts_by_label):
    rows = [(text, label) for label, texts in texts_by_label.items() for text in texts]
    return pd.DataFrame(rows, columns=["text", "label"])


def main(paths=()):
    disable_progress_bars()
    known, queries = map(read_labelled, paths) if paths else map(as_frame, (KNOWN, QUERIES))
    evaluation = Evaluation(queries, ["accuracy", "macro_precision", "macro_recall", "macro_f1"], batch_size=64)
    # As callables, so that only one index is in memory at a time.
    stores = [lambda: FaissStore(known, embed_trigrams), lambda: FaissStore(known, embed_minilm)]
    table = evaluation.evaluate(stores, ["trigrams", "all-MiniLM-L6-v2"])
    print(f"\n{table.round(4)}\n")
    spaneval.compare(None, evaluation.results).report()
    return table


if __name__ == "__main__":
    main(sys.argv[1:])

"""Fine-tune a small encoder to find personal data, and keep the checkpoint with the best goal score.

    python examples/train.py [OUTPUT_FOLDER]

It runs on a CPU. The sentences come from templates, and the validation set has names that training never shows.
"""

import random
import re
import sys

from datasets import Dataset, DatasetDict
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
    set_seed,
)

from spaneval.hf import attach, tokenize_spans

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LABELS = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC"]
GOALS = {
    "PER": {"strategy": "fully_covered", "recall": 0.95},  # no part of a name may leak
    "ORG": {"strategy": "strict", "recall": 0.8, "precision": 0.8},
    "*": {"strategy": "text_coverage", "precision": 0.9},  # and little else may be blacked out
}

TEMPLATES = [
    "{PER} joined {ORG} in {LOC} last spring.",
    "Please ask {PER} to call {ORG} before noon.",
    "{ORG} is closing its depot near {LOC}, said {PER}.",
    "The parcel for {PER} is still in {LOC}.",
    "We drove from {LOC} to {LOC} without a stop.",
    "According to {ORG}, the invoice was signed by {PER} and {PER}.",
    "Nobody at {ORG} has answered my letter.",
    "The meeting is off because the room is taken.",
]
WORDS = {
    "first": "Mara Tomas Ingrid Kwame Yuki Pavel Leila Oren Sofia Dmitri Aisha Hugo Noor Felix Ines Ravi",
    "last": "Lindqvist Okafor Brandt Moreau Tanaka Novak Haddad Weiss Rossi Petrov Mensah Silva Berg Costa Iyer Walsh",
    "brand": "Halden Tern Orbit Juniper Vantage Copperline Northway Alder Quill Meridian Brightwell Kestrel",
    "trade": "Freight Clinic Bank Foods Labs Energy Press Motors",
    "LOC": "Oslo Lima Leeds Accra Kyoto Porto Quito Graz Tunis Perth Riga Hanoi Cork Izmir Turin Dakar",
}


def sentences(n: int, held_out: bool) -> Dataset:
    """Rows with `text` and `spans`. Every fourth word of each list is held out for validation."""
    rng = random.Random(held_out)

    def word(kind: str) -> str:
        return rng.choice([own for rank, own in enumerate(WORDS[kind].split()) if (rank % 4 == 0) == held_out])

    parts_of = {"PER": ("first", "last"), "ORG": ("brand", "trade"), "LOC": ("LOC",)}
    rows = []
    for _ in range(n):
        text, spans = "", []
        for part in re.split(r"[{}]", " ".join(rng.sample(TEMPLATES, rng.randint(1, 3)))):
            phrase = " ".join(map(word, parts_of[part])) if part in parts_of else part
            if part in parts_of:
                spans.append({"start": len(text), "end": len(text) + len(phrase), "label": part})
            text += phrase
        rows.append({"text": text, "spans": spans})
    return Dataset.from_list(rows)


def main(output_dir: str = "span-model") -> Trainer:
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    raw = DatasetDict(train=sentences(600, held_out=False), validation=sentences(100, held_out=True))
    data = tokenize_spans(raw, tokenizer, LABELS, max_length=32, stride=8)
    trainer = Trainer(
        AutoModelForTokenClassification.from_pretrained(MODEL, id2label=dict(enumerate(LABELS))),
        TrainingArguments(
            output_dir,
            max_steps=40,
            learning_rate=1e-4,
            per_device_train_batch_size=16,
            per_device_eval_batch_size=32,
            eval_strategy="steps",
            eval_steps=8,
            save_steps=8,
            save_total_limit=1,
            load_best_model_at_end=True,
            metric_for_best_model="score",
            use_cpu=True,
            report_to=[],
        ),
        data_collator=DataCollatorForTokenClassification(tokenizer),
        train_dataset=data["train"],
        eval_dataset=data["validation"],
        processing_class=tokenizer,
    )
    attach(trainer, goals=GOALS)
    trainer.train()
    print(f"Best goal score: {trainer.state.best_metric:.3f}, in {trainer.state.best_model_checkpoint}")
    return trainer


if __name__ == "__main__":
    main(*sys.argv[1:2])

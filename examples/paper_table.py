"""Train two tiny taggers with three seeds on two data sets, and print a paper's table in LaTeX.

    python examples/paper_table.py

It runs on a CPU, in a loop without the Trainer. The sentences come from the templates of `train.py`.
"""

from collections import defaultdict

import torch
from datasets import Dataset, DatasetDict
from train import LABELS, MODEL, sentences
from transformers import AutoTokenizer, BertConfig, BertForTokenClassification, DataCollatorForTokenClassification

import spaneval
from spaneval.hf import SpanMetrics, tokenize_spans

WIDTHS = {"narrow": 16, "wide": 64}
SEEDS = (0, 1, 2)
TOKENIZER = AutoTokenizer.from_pretrained(MODEL)


def batches(data: Dataset, shuffle: bool) -> torch.utils.data.DataLoader:
    rows = data.select_columns(["input_ids", "attention_mask", "labels"])
    return torch.utils.data.DataLoader(rows, 16, shuffle, collate_fn=DataCollatorForTokenClassification(TOKENIZER))


def run(data: DatasetDict, width: int, seed: int) -> spaneval.Results:
    torch.manual_seed(seed)
    sizes = {"hidden_size": width, "intermediate_size": width, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = BertForTokenClassification(BertConfig(vocab_size=len(TOKENIZER), num_labels=len(LABELS), **sizes))
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3, fused=True)
    for batch in batches(data["train"], shuffle=True):
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    metrics = SpanMetrics(LABELS, data["test"])
    with torch.no_grad():
        for batch in batches(data["test"], shuffle=False):
            metrics.add_batch(model.eval()(**batch), batch)
    metrics.compute()
    return metrics.results


def main() -> None:
    train = sentences(400, held_out=False)
    splits = {
        "known names": sentences(500, held_out=False).select(range(400, 500)),
        "new names": sentences(100, held_out=True),
    }
    runs: dict[str, dict[str, list[spaneval.Results]]] = defaultdict(dict)
    for dataset, test in splits.items():
        data = tokenize_spans(DatasetDict(train=train, test=test), TOKENIZER, LABELS)
        for system, width in WIDTHS.items():
            runs[system][dataset] = [run(data, width, seed) for seed in SEEDS]
    print(spaneval.compare_runs(runs).render("latex"))


if __name__ == "__main__":
    main()

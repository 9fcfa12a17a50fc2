"""Real Trainers round small models, and the figures that they should give."""

import numpy as np
import torch
from transformers import (
    BertConfig,
    BertForTokenClassification,
    DataCollatorForTokenClassification,
    EvalPrediction,
    PretrainedConfig,
    Trainer,
    TrainingArguments,
)

import spaneval
from spaneval.adapters import from_token_predictions
from spaneval.hf import SpanMetrics
from tests.token_models import LABELS, tokenizer

HAS_SAMPLING_STRATEGY = "train_sampling_strategy" in TrainingArguments.__dataclass_fields__
GROUPED = {"train_sampling_strategy": "group_by_length"} if HAS_SAMPLING_STRATEGY else {"group_by_length": True}


class Lookup(torch.nn.Module):
    """A tagger whose logits depend on the token alone, so that neither batching nor padding can change them."""

    def __init__(self, labels=LABELS, hidden_states=False):
        super().__init__()
        self.table = torch.nn.Parameter(torch.randn(997, len(labels), generator=torch.Generator().manual_seed(0)))
        self.config = PretrainedConfig(id2label=dict(enumerate(labels)))
        self.hidden_states = hidden_states

    def forward(self, input_ids, attention_mask=None, token_type_ids=None, labels=None):
        logits = self.table[input_ids % len(self.table)]
        loss = {} if labels is None else {"loss": logits.sum() * 0}
        return loss | {"logits": logits} | ({"hidden_states": (logits.flip(2),)} if self.hidden_states else {})

    def logits(self, rows):
        return [self.table[torch.tensor(row, dtype=torch.long) % len(self.table)] for row in rows]


def small_bert(labels=LABELS):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    names = {"id2label": dict(enumerate(labels)), "label2id": {name: code for code, name in enumerate(labels)}}
    return BertForTokenClassification(BertConfig(vocab_size=len(tokenizer("bert")), **sizes, **names))


def trainer_for(folder, data, model=None, *, args=None, pads=None, **parts):
    defaults = {"use_cpu": True, "report_to": [], "disable_tqdm": True, "per_device_eval_batch_size": 4}
    return Trainer(
        model or Lookup(),
        TrainingArguments(str(folder), **defaults | (args or {})),
        data_collator=DataCollatorForTokenClassification(pads or tokenizer("bert")),
        eval_dataset=data,
        **parts,
    )


def expected_figures(rows, family="bert", aggregation="first", **options):
    """What `Lookup` scores on whole documents, with no Trainer, windows, padding or data set."""
    texts = [row["text"] for row in rows]
    encoding = tokenizer(family)(texts)
    logits = Lookup().logits(encoding["input_ids"])
    pred = from_token_predictions(logits, encoding, LABELS, texts=texts, aggregation=aggregation)
    return spaneval.evaluate([row["spans"] for row in rows], pred).to_dict(counts=True, **options)


def figures(logged, like, prefix="eval"):
    return {key: logged[f"{prefix}_{key}"] for key in like}


def padded(rows):
    width = max(map(len, rows))
    return np.array([[*row, *[-100] * (width - len(row))] for row in rows])


def perfect(data, other=0):
    """What the Trainer would hand over for a model that gives every label, and `other` where there is none."""
    labels = padded(list(data["labels"]))
    return EvalPrediction(np.where(labels == -100, other, labels), labels)


def own_loop(data, prepare=lambda loader: loader, model=None, device="cpu", **loading):
    """The figures of an evaluation in shuffled batches, with no Trainer."""
    rows, collate = data.select_columns(["input_ids", "labels"]), DataCollatorForTokenClassification(tokenizer("bert"))
    model, metrics = model or Lookup(), SpanMetrics(LABELS, data, counts=True)
    for batch in prepare(torch.utils.data.DataLoader(rows, 4, shuffle=True, collate_fn=collate, **loading)):
        metrics.add_batch(model(**batch.to(device)), batch)
    return metrics.compute()

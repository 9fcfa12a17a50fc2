"""Run by torchrun: evaluates in several ways, and each rank writes its figures to a file."""

import json
import os
import sys
from pathlib import Path

import torch

from spaneval.hf import SpanMetrics, attach, tokenize_spans
from tests.hf.trainers import GROUPED, own_loop, trainer_for
from tests.token_models import LABELS, sentences, span_data, tokenizer

ROWS = sentences(19) + sentences(4)
WAYS = {"plain": {}, "grouped": GROUPED, "batched": {"batch_eval_metrics": True} | GROUPED, "by hand": {}}


def main(folder):
    data = tokenize_spans(span_data(ROWS), tokenizer("bert"), LABELS, max_length=12, stride=3)
    assert len(data) % 8, "the last batch should need filling"
    logged = {}
    for way, args in WAYS.items():
        metrics = SpanMetrics(LABELS, data, counts=True)
        parts = {"compute_metrics": metrics, "preprocess_logits_for_metrics": metrics.preprocess_logits_for_metrics}
        trainer = trainer_for(folder, data, args=args | {"ddp_backend": "gloo"}, **parts)
        assert trainer.args.world_size == 2
        if way != "by hand":
            attach(trainer)
        logged[way] = trainer.evaluate()
    logged["loop"] = {f"eval_{key}": value for key, value in own_loop(data, trainer.accelerator.prepare).items()}
    Path(folder, f"rank{os.environ['RANK']}.json").write_text(json.dumps(logged))


if __name__ == "__main__":
    main(sys.argv[1])
    # Gloo's threads can abort a process that exits while they still run.
    torch.distributed.destroy_process_group()

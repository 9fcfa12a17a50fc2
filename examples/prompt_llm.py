"""Prompt a small instruction model for entities, and score what it writes with no parsing code.

    python examples/prompt_llm.py [NUMBER_OF_DOCUMENTS]

It runs on a CPU. The model's answers are saved in `spaneval-predictions/`, so a second run only scores them.
"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

from transformers import pipeline

import spaneval
from spaneval.hf import benchmark

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "List the people (PER), organisations (ORG) and places (LOC) in the text, as JSON.\n\nText: {}"
DEMONSTRATIONS = {
    "Ida Holm left Bergen to join Fjord Mills.": '{"PER": ["Ida Holm"], "ORG": ["Fjord Mills"], "LOC": ["Bergen"]}',
    "Send Omar Said the map of Cairo.": '{"PER": ["Omar Said"], "ORG": [], "LOC": ["Cairo"]}',
}


@cache
def generator() -> Any:
    return pipeline("text-generation", MODEL, dtype="float32", device="cpu")


def chat(text: str) -> list[dict[str, str]]:
    messages = []
    for shown, answer in DEMONSTRATIONS.items():
        messages += [{"role": "user", "content": PROMPT.format(shown)}, {"role": "assistant", "content": answer}]
    return [*messages, {"role": "user", "content": PROMPT.format(text)}]


def ask(texts: list[str]) -> list[str]:
    replies = generator()(list(map(chat, texts)), max_new_tokens=48, do_sample=False, return_full_text=False)
    return [reply[0]["generated_text"] for reply in replies]


def main(n_documents: int = 24) -> spaneval.Results:
    gold = spaneval.read(Path(__file__).parent / "data" / "gold.jsonl")[:n_documents]
    comparison = benchmark({"small": ask}, gold, versions={"small": "1"}, ignore_types=["DATE", "EMAIL"])
    results: spaneval.Results = comparison.results["small"]
    results.report("strict")
    return results


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))

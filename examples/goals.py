"""From goals to a loop that picks the best of several extractors."""

import re
from pathlib import Path

import spaneval
from spaneval import Goal

gold = spaneval.read(Path(__file__).parent / "data" / "gold.jsonl")

# A redactor must hide names and addresses, and leave most other text readable.
goals = {
    "PER": Goal("fully_covered", recall=0.9),
    "EMAIL": Goal("contains", recall=1.0),
    "*": Goal("text_coverage", precision=0.8),
}

EMAIL = r"[\w.]+@[\w.]+\w"
CAPITALISED = r"[A-Z]\w+"
extractors = {
    "two capitalised words": {"PER": f"{CAPITALISED} {CAPITALISED}", "EMAIL": EMAIL},
    "any capitalised word": {"PER": CAPITALISED, "EMAIL": EMAIL},
    "no email pattern": {"PER": CAPITALISED},
    "the whole text": {"PER": ".+"},
}


def extract(patterns: dict[str, str], text: str) -> list[tuple[str, int, int]]:
    return [(label, *match.span()) for label, pattern in patterns.items() for match in re.finditer(pattern, text)]


results = {
    name: spaneval.evaluate(gold, [extract(patterns, text) for text in gold.texts])
    for name, patterns in extractors.items()
}
for name, result in results.items():
    print(f"{result.score(goals):.2f}  {name}")

best = max(results, key=lambda name: results[name].score(goals))
print(f"\nBest: {best}\n")
results[best].report_goals(goals)

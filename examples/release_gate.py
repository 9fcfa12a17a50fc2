"""Decide whether a redactor may be released, from the text that it returns.

    python examples/release_gate.py

It exits with 1 if a goal is not shown to be met, or if the candidate leaks more than the last release. Nothing that it
prints quotes the texts, so it is safe in a CI log.
"""

import random
import re
import sys
from collections.abc import Callable

import spaneval
from spaneval import Goal
from spaneval.adapters import Documents, from_mentions, from_redacted

GOALS = {
    "PER": Goal("fully_covered", recall=0.97, confidence=0.95),
    "*": Goal("fully_covered", recall=0.95, confidence=0.95, per="document"),
}
NAMES = ["Mara Lindqvist", "Kwame Okafor", "Yuki Tanaka", "John Quincy Weiss", "Ines Costa", "Ravi Iyer"]
TEMPLATES = ["Please ask {} to call {} before noon.", "The parcel for {} is late, so ring {}.", "Both {} and {} work."]


def labelled_texts(n: int) -> Documents:
    rng, texts, mentions = random.Random(0), [], []
    for _ in range(n):
        name, phone = rng.choice(NAMES), f"555-01{rng.randrange(100):02}"
        texts.append(rng.choice(TEMPLATES).format(name, phone))
        mentions.append({"PER": [name], "PHONE": [phone]})
    return from_mentions(mentions, texts)


def redactor(name: str) -> Callable[[str], str]:
    return lambda text: re.sub(r"\d{3}-\d{4}", "<PHONE>", re.sub(name, "<PER>", text))


LAST = redactor(r"(?<= )[A-Z]\w+ [A-Z]\w+")  # leaves the third word of a name
CANDIDATE = redactor(r"(?<= )[A-Z]\w+(?: [A-Z]\w+)+")


def may_release(candidate: Callable[[str], str], last: Callable[[str], str]) -> bool:
    gold = labelled_texts(400)
    runs = {
        name: from_redacted(list(map(system, gold.texts)), gold.texts)
        for name, system in {"candidate": candidate, "last": last}.items()
    }
    comparison = spaneval.compare(
        gold, runs, strategy="fully_covered", metric="recall", baseline="last", show_text=False
    )
    results = comparison.results["candidate"]
    print(results.protection().round(3), results.leaks().head(), sep="\n\n", end="\n\n")
    results.report_goals(GOALS)
    comparison.report()
    return results.score(GOALS) >= 1 and not comparison.regressions()


if __name__ == "__main__":
    is_safe = may_release(CANDIDATE, LAST)
    print("Release." if is_safe else "Do not release.")
    sys.exit(0 if is_safe else 1)

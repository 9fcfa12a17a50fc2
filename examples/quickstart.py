"""From no configuration to a strategy for each type."""

import spaneval
from spaneval.strategies import MinimumOverlap

texts = [
    "Mara Lindqvist joined Halden Freight in Oslo.",
    "The Tern Valley Clinic moved to York on 3 May 2021.",
]
gold = [
    [("PER", 0, 14), ("ORG", 22, 36), ("LOC", 40, 44)],
    [("ORG", 4, 22), ("LOC", 32, 36), ("DATE", 40, 50)],
]
predictions = [
    [("PER", 5, 14), ("ORG", 22, 36), ("LOC", 40, 44)],  # misses the first name
    [("ORG", 0, 22), ("ORG", 32, 36), ("DATE", 40, 45)],  # takes in "The", mistypes York, misses the year
]
results = spaneval.evaluate(gold, predictions, texts=texts)

print("With no configuration: how much does the score depend on what counts as correct?\n")
results.report()

print("\nUnder one strategy:\n")
results.report("strict")

print("\nUnder the strategy that suits each type. A name must be hidden whole; half a date will do.\n")
by_type = {"PER": "fully_covered", "ORG": "contains", "DATE": MinimumOverlap(0.5)}
results.report(by_type)

print(f"\nF1 {results.metrics(by_type).f1:.3f}, from {results.signature(by_type)}")

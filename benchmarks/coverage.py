"""How often 95% intervals hold the truth, and how often an equal system is called behind.

Run `python -m benchmarks.coverage [TRIALS]`. The draws are seeded.
"""

import sys
import warnings
from dataclasses import dataclass

import numpy as np

import spaneval
from spaneval.core.arrays import Floats, Ints
from spaneval.reports.table import Cell, Table

SIZES = (5, 20, 100, 300, 1000)
RATES = (0.5, 0.8, 0.9, 0.95, 0.99, 0.995)
ROOM = 40  # characters for an entity and the spurious prediction beside it
Side = list[list[tuple[str, int, int]]]


@dataclass(frozen=True)
class Scenario:
    """How a test set is made. A cluster is the entities that share a rate: a document, or an article."""

    name: str
    cluster: int = 1  # the mean number of entities in one
    correlation: float = 0.0  # between two entities of a cluster
    strategy: str = "strict"
    has_articles: bool = False  # then each entity has a sentence of its own
    empty_documents: int = 0
    failing: float = 0.0  # the share of mistakes that comes from clusters that fail whole

    def rates(self, rate: float, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        """Each cluster's own chance that an entity is found. Their mean is `rate`."""
        if self.correlation:
            strength = 1 / self.correlation - 1
            return rng.beta(rate * strength, (1 - rate) * strength, shape)
        surviving = 1 - self.failing * (1 - rate)
        return (rng.random(shape) < surviving) * rate / surviving


SCENARIOS = (
    Scenario("One entity in each document"),
    Scenario("A rare type, among 2,000 documents", empty_documents=2000),
    Scenario("About 5 in each document, independent", 5),
    Scenario("About 5 in each document, correlation 0.3", 5, 0.3),
    Scenario("About 5 in each document, which fails whole", 5, failing=1),
    Scenario("About 5 in each document, half of the mistakes so", 5, failing=0.5),
    Scenario("Articles of about 25 sentences, correlation 0.2", 25, 0.2, has_articles=True),
    Scenario("partial, correlation 0.3", 5, 0.3, "partial"),
    Scenario("proportional_coverage, correlation 0.3", 5, 0.3, "proportional_coverage"),
    Scenario("text_coverage, correlation 0.3", 5, 0.3, "text_coverage"),
)


def layout(scenario: Scenario, n_entities: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each entity's cluster and document. Clusters differ in size, and there are at least two."""
    n_clusters = max(2, n_entities // scenario.cluster)
    shares = rng.dirichlet(np.full(n_clusters, 2.0))
    cluster = np.arange(n_clusters).repeat(1 + rng.multinomial(n_entities - n_clusters, shares))
    return cluster, np.arange(n_entities) if scenario.has_articles else cluster


def add_entities(true: Side, pred: Side, name: str, docs: Ints, rates: Floats, rng: np.random.Generator) -> None:
    """An entity that is not found is missed or cut in half, as often. Spurious ones are as many as the missed."""
    luck, lengths = rng.random((2, len(docs))), 2 * rng.integers(1, 10, len(docs))
    found, halved, spurious = luck[0] < rates, luck[0] > (1 + rates) / 2, luck[1] > (1 + rates) / 2
    for doc, length, is_found, is_halved, has_spurious in zip(
        *(column.tolist() for column in (docs, lengths, found, halved, spurious)), strict=True
    ):
        start = ROOM * len(true[doc])
        true[doc].append((name, start, start + length))
        if is_found or is_halved:
            pred[doc].append((name, start, start + (length if is_found else length // 2)))
        if has_spurious:
            pred[doc].append((name, start + ROOM // 2, start + ROOM // 2 + length))


def true_scores(strategy: str, rate: float) -> dict[str, float]:
    """The scores that `add_entities` gives in the long run."""
    credit = rate if strategy == "strict" else rate + (1 - rate) / 4
    actual = credit + (1 - rate) / 2 if strategy == "text_coverage" else 1
    return {"precision": credit / actual, "recall": credit, "f1": 2 * credit / (1 + actual)}


def coverage(scenario: Scenario, n_entities: int, rate: float, trials: int) -> float:
    """The share of intervals that hold the truth, for the worst of precision, recall and F1. A trial is a type."""
    rng = np.random.default_rng([n_entities, round(1000 * rate)])
    cluster, docs = layout(scenario, n_entities, rng)
    true: Side = [[] for _ in range(docs[-1] + 1 + scenario.empty_documents)]
    pred: Side = [[] for _ in true]
    for trial, rates in enumerate(scenario.rates(rate, (trials, cluster[-1] + 1), rng)):
        add_entities(true, pred, f"trial {trial}", docs, rates[cluster], rng)
    groups = cluster if scenario.has_articles else None
    table = spaneval.evaluate(true, pred).interval(scenario.strategy, groups=groups).drop("Overall")
    return min(
        ((table[f"{name}_low"] <= score) & (score <= table[f"{name}_high"])).mean()
        for name, score in true_scores(scenario.strategy, rate).items()
    )


def false_alarms(scenario: Scenario, n_systems: int, n_entities: int, trials: int) -> float:
    """The share of leaderboards of equal systems on which any is significantly behind."""
    rng, alarms = np.random.default_rng(n_systems), 0
    for trial in range(trials):
        cluster, docs = layout(scenario, n_entities, rng)
        gold: Side = [[] for _ in range(docs[-1] + 1)]
        places = [("A", ROOM * entity, ROOM * entity + 4) for entity in range(n_entities)]
        for doc, place in zip(docs.tolist(), places, strict=True):
            gold[doc].append(place)
        systems = {}
        for system, rates in enumerate(scenario.rates(0.8, (n_systems, cluster[-1] + 1), rng)):
            found = rng.random(n_entities) < rates[cluster]
            systems[str(system)] = [[span for span in spans if found[span[1] // ROOM]] for spans in gold]
        groups = cluster if scenario.has_articles else None
        comparison = spaneval.compare(gold, systems, groups=groups, resamples=100, permutations=2000, seed=trial)
        alarms += any(record["significantly_behind"] for record in comparison.to_dict()["results"])
    return alarms / trials


def main() -> None:
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    warnings.simplefilter("ignore", spaneval.SpanEvalWarning)
    rows: list[list[Cell]] = [
        [own.name, *(f"{min(coverage(own, size, rate, trials) for rate in RATES):.1%}" for size in SIZES)]
        for own in SCENARIOS
    ]
    title = f"Coverage by number of entities: the lowest of any score and rate, in {trials:,} trials each"
    print(Table(["Test set", *map("{:,}".format, SIZES)], rows, title).render("markdown"), end="\n\n", flush=True)

    counts = (2, 5, 20)
    rows = [
        [own.name, *(f"{false_alarms(own, count, 500, trials):.1%}" for count in counts)]
        for own in (SCENARIOS[0], SCENARIOS[3], SCENARIOS[6])
    ]
    title = "Leaderboards with a false alarm, by number of equal systems, on 500 entities"
    print(Table(["Test set", *map(str, counts)], rows, title).render("markdown"))


if __name__ == "__main__":
    main()

"""How often `compare_runs` tells two systems apart: falsely where they are equal, and rightly where they are not.

Run `python -m benchmarks.seeds [TRIALS]`. The draws are seeded.
"""

import sys

import numpy as np

import spaneval
from spaneval.reports.table import Cell, Table

RECALL, ENTITIES = 0.8, [("A", 0, 2), ("A", 4, 6)]
SPREADS, GAPS = (0, 0.01, 0.03), (0, 0.02, 0.05, 0.1)


def share_that_differ(n_seeds: int, spread: float, gap: float, trials: int, n_documents: int = 500) -> float:
    """A seed's recall has the sd `spread`. Some documents are hard for both systems, and some for one of them."""
    from scipy.special import ndtri

    rng, gold, differing = np.random.default_rng(n_seeds), spaneval.to_documents([ENTITIES] * n_documents), 0
    for trial in range(trials):
        shared, runs = rng.normal(size=(n_documents, 1)), {}
        for name, recall in (("first", RECALL), ("second", RECALL - gap)):
            own, noise = rng.normal(size=(n_documents, 1)), rng.normal(size=(n_seeds, n_documents, len(ENTITIES)))
            difficulty = (shared + own + noise) / 3**0.5
            found = difficulty < ndtri(rng.normal(recall, spread, (n_seeds, 1, 1)))
            sides = (
                [[span for span, is_found in zip(ENTITIES, row, strict=True) if is_found] for row in seed]
                for seed in found.tolist()
            )
            runs[name] = {"test": [spaneval.evaluate(gold, side) for side in sides]}
        table = spaneval.compare_runs(runs, resamples=200, permutations=1000, seed=trial).to_dict()
        differing += any(cell["significantly_behind"] for cell in table["results"])
    return differing / trials


def main() -> None:
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    rows: list[list[Cell]] = [
        [n_seeds, round(100 * spread), *(f"{share_that_differ(n_seeds, spread, gap, trials):.1%}" for gap in GAPS)]
        for n_seeds in (3, 5)
        for spread in SPREADS
    ]
    title = f"Trials in which two systems differ, by their true gap in points of recall, in {trials:,} trials each"
    print(Table(["Seeds", "SD of a seed", *(f"{100 * gap:g}" for gap in GAPS)], rows, title).render("markdown"))


if __name__ == "__main__":
    main()

"""Tune a rule-based redactor with Optuna, until little leaks and little is hidden that need not be.

python examples/tune_redactor.py
"""

import re
from pathlib import Path

import optuna

import spaneval
from spaneval import Goal

# The second goal is what stops the search from blacking out everything.
GOALS = {"*": [Goal("fully_covered", recall=0.9), Goal("text_coverage", precision=0.9)]}

CAPITALISED = r"\b[A-ZÀ-Þ]\w+"
COMMON_OPENERS = "The|An|Our|Please|Ask|Copy"


def redact(text, *, min_words, connectors, opener, numbers, emails, margin):
    """Runs of capitalised words, and perhaps numbers and e-mail addresses, with `margin` characters on each side."""
    gap = " (?:of |and )?" if connectors else " "
    start = {"keep": "", "skip": "(?!^)", "skip_common": rf"(?!^(?:{COMMON_OPENERS})\b)"}[opener]
    patterns = [rf"{start}{CAPITALISED}(?:{gap}{CAPITALISED}){{{min_words - 1},}}"]
    patterns += [r"\d+"] * numbers + [r"[\w.]+@[\w.]+\w"] * emails
    matches = (match for pattern in patterns for match in re.finditer(pattern, text))
    return [("PII", max(match.start() - margin, 0), min(match.end() + margin, len(text))) for match in matches]


def score_rules(gold, rules):
    predictions = spaneval.to_documents([redact(text, **rules) for text in gold.texts], texts=gold.texts, trim=True)
    return spaneval.evaluate(
        gold, predictions, true_label_map=dict.fromkeys(["PER", "ORG", "LOC", "DATE", "EMAIL"], "PII")
    )


def suggest_rules(trial):
    return {
        "min_words": trial.suggest_int("min_words", 1, 3),
        "connectors": trial.suggest_categorical("connectors", [False, True]),
        "opener": trial.suggest_categorical("opener", ["keep", "skip", "skip_common"]),
        "numbers": trial.suggest_categorical("numbers", [False, True]),
        "emails": trial.suggest_categorical("emails", [False, True]),
        "margin": trial.suggest_int("margin", 0, 4),
    }


def main():
    gold = spaneval.read(Path(__file__).parent / "data" / "gold.jsonl")
    tuning, held_out = gold[::2], gold[1::2]

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(lambda trial: score_rules(tuning, suggest_rules(trial)).score(GOALS), n_trials=80)

    print(f"The score rose from {study.trials[0].value:.2f} to {study.best_value:.2f}, with {study.best_params}.")
    print("\nOn held-out documents:\n")
    results = score_rules(held_out, study.best_params)
    results.report_goals(GOALS)
    print(f"\n{results.feedback(GOALS)}")


if __name__ == "__main__":
    main()

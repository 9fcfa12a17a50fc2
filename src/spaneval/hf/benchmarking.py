"""From models and a data set to a leaderboard, keeping each model's predictions for the next time."""

import hashlib
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeAlias

from spaneval._version import __version__
from spaneval.adapters.documents import Documents
from spaneval.adapters.inputs import to_documents
from spaneval.comparison import compare
from spaneval.core.exceptions import SpanEvalError, about_system, check_choice, located, short_repr
from spaneval.corpus.options import Options
from spaneval.corpus.sides import read_gold
from spaneval.formats.data_sets import is_data_set
from spaneval.formats.writer import write
from spaneval.hf.callables import file_name, saved_outputs
from spaneval.hf.inference import Inference, model_inputs, predict
from spaneval.reading import Reading, read
from spaneval.results import Results
from spaneval.runs import RUN_OPTIONS, RunComparison, compare_runs, one_strategy

OUTPUT_DIR = "spaneval-predictions"
# What lies in a model's folder without being loaded: its card, the Trainer's state and logs.
NOT_LOADED = (".md", ".pt", ".pth", ".jsonl", ".log")
PathLike: TypeAlias = str | os.PathLike[str]


def benchmark(
    models: Any,
    dataset: Any,
    *,
    split: str | None = None,
    config: str | None = None,
    predictions: Mapping[str, Any] | None = None,
    output_dir: PathLike = OUTPUT_DIR,
    batch_size: int = Inference.batch_size,
    max_length: int | None = None,
    stride: int | None = None,
    aggregation: str | None = None,
    device: str | None = None,
    versions: Mapping[str, str] | None = None,
    **options: Any,
) -> Any:
    """Run token-classification models and other systems over a data set, and `compare` them.

    Each model's predictions are saved in `output_dir` as it finishes, and used again only for the same weights, texts
    and settings. If a model fails the others still run, and then the failure is raised. A model that was trained under
    `attach` is by default tokenised, windowed and decoded as it was there.

    Args:
        models: One, a list, or a dict by the names that the table is to show. Each is a Hub name, a folder, a spaCy
            pipeline, or a function from a list of texts to their spans, mentions or raw outputs.
        dataset: Whatever `read` takes, with its `split` and `config`; a `Dataset`; or documents with their texts.
            For a dict of several by name, the result is that of `compare_runs`.
        predictions: Other systems for the same table, by name: files, or whatever `compare` takes. With several
            data sets, each is a dict by data set, or a path in which {dataset} stands for that one's name.
        output_dir: The folder of saved predictions.
        batch_size: The number of windows in a forward pass, or of texts in one call of a function.
        max_length: The number of tokens in a window. By default, the model's limit.
        stride: The number of tokens that neighbouring windows share. By default, a quarter of a window.
        aggregation: As in `from_token_predictions`. By default, "first".
        device: Where models run. By default, on a GPU if there is one.
        versions: For functions and pipelines, by name: any string that you change when the system changes. What they
            return is saved as it comes, and a later run takes it up only under the same version.
        **options: Those of `compare`, such as `strategy`, `ignore_types` and `label_maps`.
    """
    if type(dataset) is dict:
        settings = {name: own for name, own in locals().items() if name not in ("dataset", "predictions", "options")}
        return _on_several(dataset, predictions or {}, settings, options)
    shared = Options.of({name: options[name] for name in options.keys() & Options.__dataclass_fields__.keys()})
    decoding = shared.scheme, options.get("repair"), shared.decoding.outside or None
    inference = Inference(max_length, stride, aggregation, *decoding, batch_size, device)
    sources, others = _by_name(models), dict(predictions or {})
    for name in versions or ():
        check_choice("a name in `versions`", name, [own for own, source in sources.items() if callable(source)])
    if not (sources or others):
        raise SpanEvalError("there is nothing to score. Give `models`, `predictions` or both.")
    if clash := sources.keys() & others.keys():
        raise SpanEvalError(f"{min(clash)!r} names both a model and predictions. Give each its own name.")

    reading = Reading.of(shared, {"split": split, "config": config}, {})
    if isinstance(dataset, str | os.PathLike) or is_data_set(dataset):
        dataset = reading.gold(dataset)
    elif split or config:
        raise SpanEvalError("`split` and `config` choose from a data set that is given by its name or its folder.")
    gold = read_gold(dataset, options.pop("texts", None), shared, many=True)
    inputs = model_inputs(gold) if sources else []
    others |= reading.runs({name: own for name, own in others.items() if isinstance(own, str | os.PathLike)}, gold)
    # A slip in an option or in a file should show now, and not after hours of inference.
    with warnings.catch_warnings(action="ignore"):
        silent = _on_gold(to_documents([[]] * len(gold)), gold)
        compare(gold, dict.fromkeys(sources, silent) | others, **options)

    found: dict[str, Any] = {}
    failures = {}
    for name, source in sources.items():
        try:
            with about_system(name):
                if callable(source):
                    version = (versions or {}).get(name)
                    found[name] = saved_outputs(source, name, version, gold.texts or (), Path(output_dir), batch_size)
                else:
                    found[name] = _saved_predictions(source, gold, inputs, inference, Path(output_dir))
        except Exception as error:  # whatever a model's own code raises, the next model should still run
            failures[name] = error
    if failures:
        kept = [f"The other models' predictions are saved in {output_dir}."] if found else []
        reasons = [_reason(name, error) for name, error in failures.items()]
        raise SpanEvalError(" ".join(reasons + kept)) from next(iter(failures.values()))
    return compare(gold, found | others, **options)


def _on_several(
    datasets: dict[str, Any], predictions: Mapping[str, Any], settings: dict[str, Any], options: dict[str, Any]
) -> RunComparison:
    tested = {name: options.pop(name) for name in RUN_OPTIONS if name in options}
    strategy = one_strategy(options.get("strategy", "strict"))
    runs: dict[str, dict[str, Results]] = {}
    for name, dataset in datasets.items():
        own = {system: run for system, given in predictions.items() if (run := _run_on(given, name)) is not None}
        with located(within=f"data set {name!r}"):
            for system, results in benchmark(dataset=dataset, predictions=own, **settings, **options).results.items():
                runs.setdefault(system, {})[name] = results
    return compare_runs(runs, strategy=strategy, **tested)


def _run_on(given: Any, dataset: str) -> Any:
    if isinstance(given, Mapping):
        return given.get(dataset)
    if "{dataset}" not in str(given):
        raise SpanEvalError("with several data sets, name each one's predictions by a path with {dataset} in it.")
    return str(given).replace("{dataset}", dataset)


def _by_name(models: Any) -> dict[str, Any]:
    if isinstance(models, str | os.PathLike) or callable(models) or not isinstance(models, Iterable):
        models = [models]
    pairs = list(models.items() if isinstance(models, Mapping) else ((_name_of(model), model) for model in models))
    for _, model in pairs:
        if hasattr(model, "forward") and hasattr(model, "config") and not hasattr(model, "tokenizer"):
            raise SpanEvalError(
                f"a {type(model).__name__} is no Hub name or folder. Save the model, and pass its folder."
            )
        if not (isinstance(model, str | os.PathLike) or callable(model)):
            raise SpanEvalError(f"{short_repr(model)} is no Hub name or folder, and no function of texts.")
    if len({name for name, _ in pairs}) < len({id(model) if callable(model) else model for _, model in pairs}):
        raise SpanEvalError("two of the models have one name. Pass a dict of them by name.")
    return {name: model if callable(model) else os.path.expanduser(model) for name, model in pairs}


def _name_of(model: Any) -> str:
    return getattr(model, "__name__", type(model).__name__) if callable(model) else str(model)


def _saved_predictions(source: str, gold: Documents, inputs: list[Any], settings: Inference, folder: Path) -> Documents:
    """The model's predictions, from a file whose name is a digest of all that they depend on."""
    is_folder = os.path.isdir(source)
    revision = _digest_of_folder(Path(source)) if is_folder else _commit(source)
    # These two move a logit by rounding only.
    decisive = asdict(replace(settings, batch_size=1, device=None))
    title = Path(source).resolve().name if is_folder else source
    path = folder / file_name(title, [__version__, revision, decisive, inputs])
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        made = predict(source, None if is_folder else revision, inputs, settings, title)
        write(_on_gold(replace(made, settings={"revision": revision[:12], **made.settings}), gold), path)
    # Scoring the file, even when it is new, makes a first run and a rerun the same.
    saved = read(path)
    if saved.texts != list(gold.texts or ()):
        raise SpanEvalError(f"{path} was cut short or changed after it was saved. Delete it, to run the model again.")
    return _on_gold(saved, gold)


def _on_gold(predictions: Documents, gold: Documents) -> Documents:
    return replace(predictions, texts=gold.texts, ids=gold.ids)


def _commit(name: str) -> str:
    """The commit that a Hub name stands for now; or, without a connection, the last one that was downloaded."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json")).parent.name
    except (OSError, ValueError) as error:
        raise SpanEvalError(
            f"{name} is not a folder, and the Hub gave no model of that name ({type(error).__name__}). Check the name "
            "and the connection; for a private model, run: hf auth login."
        ) from error


def _digest_of_folder(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.is_file() and path.suffix not in NOT_LOADED and not path.name.startswith("."):
            with path.open("rb") as file:
                digest.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _reason(name: str, error: Exception) -> str:
    if isinstance(error, SpanEvalError):
        return str(error)
    first_line = str(error).strip().partition("\n")[0]
    return f"system {name!r}: {type(error).__name__}: {first_line.rstrip('.')}."

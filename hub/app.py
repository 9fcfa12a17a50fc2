"""The Space: paste or upload gold and predictions, choose strategies, and see the scores and the mistakes."""

import html
import sys
import tempfile
import warnings
from pathlib import Path

HERE = Path(__file__).resolve().parent
# In a Space the metric's script, spaneval.py, lies beside this file and would shadow the package. The bundled wheel
# goes before it on the path; Python imports a wheel of pure Python as it is.
sys.path[:0] = map(str, HERE.glob("spaneval_hf-*.whl"))

import spaneval  # noqa: E402
from spaneval.reports.table import Table  # noqa: E402
from spaneval.scoring.names import DEFAULT_STRATEGIES  # noqa: E402
from spaneval.support.extras import needs_extra  # noqa: E402

with needs_extra("demo"):
    import gradio as gr

SAMPLES = HERE / "examples" if (HERE / "examples").is_dir() else HERE.parent / "examples" / "data"
MAX_MEGABYTES = 20
STRATEGIES = {
    "strict": "the same boundaries and type",
    "exact": "the same boundaries",
    "partial": "the same boundaries, or half for an overlap",
    "ent_type": "an overlap of the same type",
    "any_overlap": "any overlap",
    "contains": "lying inside one prediction",
    "proportional_coverage": "the share of it that is covered",
    "fully_covered": "all but white space covered",
    "text_coverage": "each covered character",
}
COLUMNS = (
    "Ines B-PER\nOkafor I-PER\nleft O\nPort B-LOC\nAlba I-LOC\n\nHalden B-ORG\nFreight I-ORG\nhired O\nTomas B-PER\n"
)
CSS = """
.gradio-container { width: 100%; max-width: 1280px !important; margin: auto }
.source textarea { font: 12.5px/1.5 ui-monospace, monospace; white-space: pre; overflow: auto !important }
.upload { border: 0 !important }
.upload .wrap { flex-direction: row; gap: 8px; min-height: 0; padding: 0; font-size: 14px }
.upload .icon-wrap { width: 18px; margin: 0 }
#scores { overflow-x: auto }
#scores table { width: 100%; border: 0; font-variant-numeric: tabular-nums }
#scores tr, #scores td, #scores th { border: 0; padding: 6px 10px }
#scores tr { border-bottom: 1px solid var(--border-color-primary) }
#scores td:nth-child(2) { opacity: 0.75 }
@media (max-width: 700px) { #scores tr > :nth-child(2) { display: none } }
#scores td:nth-child(5) { font-weight: 600 }
#scores small { opacity: 0.75; overflow-wrap: anywhere }
#scores .warning, #scores .error { padding: 8px 12px; border-left: 4px solid #d97706; background: #d977061a }
#scores .error { border-color: #dc2626; background: #dc26261a }
#scores .html-container, #report .html-container { padding: 0 }
#report iframe { width: 100%; height: 85vh; border: 1px solid var(--border-color-primary); border-radius: 8px }
"""


def sample(name: str) -> str:
    return (SAMPLES / f"{name}.jsonl").read_text(encoding="utf-8")


EXAMPLES = {
    "a tagger with confidences": (sample("gold"), sample("tagger"), list(DEFAULT_STRATEGIES)),
    "redaction that leaks": (
        sample("gold"),
        sample("rules"),
        ["fully_covered", "any_overlap", "text_coverage"],
    ),
    "CoNLL columns": (
        COLUMNS,
        COLUMNS.replace("Okafor I-PER", "Okafor O").replace("-ORG", "-LOC"),
        list(DEFAULT_STRATEGIES),
    ),
}


def score(
    gold: str, predictions: str, strategies: list[str], gold_file: str | None = None, pred_file: str | None = None
) -> tuple[str, str]:
    """The table of scores and the full report, as HTML. Bad input gives a message in place of both."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", spaneval.SpanEvalWarning)
        try:
            true = spaneval.read(as_file(gold, gold_file, Path(folder, "gold")))
            pred = spaneval.read(as_file(predictions, pred_file, Path(folder, "predictions")), texts=true)
            results = spaneval.evaluate(true, pred)
            page = results.to_html(strategies=strategies)
            table = scores_table(results, strategies).render("html")
        except spaneval.SpanEvalError as error:
            return notice("error", error, folder), ""
    concerns = dict.fromkeys(str(each.message) for each in caught if each.category is spaneval.SpanEvalWarning)
    # The report has a script of its own, and quotes the user's text: it gets no access to this page.
    frame = f'<iframe title="Report" sandbox="allow-scripts" srcdoc="{html.escape(page)}"></iframe>'
    return "".join(notice("warning", concern, folder) for concern in concerns) + table, frame


def as_file(pasted: str, uploaded: str | None, stem: Path) -> Path:
    """One side as a file of our own making, so that nothing a visitor types is taken for a path or a Hub name."""
    if pasted.strip():
        uploaded = None  # an upload empties the box, so what is in it is newer
    elif not uploaded:
        raise spaneval.SpanEvalError(f"Paste or upload the {stem.name}, or choose an example.")
    content = Path(uploaded).read_bytes() if uploaded else pasted.encode(errors="replace")
    if len(content) > MAX_MEGABYTES * 2**20:
        raise spaneval.SpanEvalError(f"This demo takes up to {MAX_MEGABYTES} MB. Use the `spaneval score` command.")
    path = stem.with_suffix(Path(uploaded or "").suffix)
    path.write_bytes(content)
    return path


def scores_table(results: spaneval.Results, strategies: list[str]) -> Table:
    rows = []
    for name in strategies:
        metrics, interval = results.metrics(name), None
        if results.n_documents > 1:
            interval = "{f1_low:.2f} to {f1_high:.2f}".format_map(100 * results.interval(name).iloc[-1])
        rows.append([name, STRATEGIES[name], 100 * metrics.precision, 100 * metrics.recall, 100 * metrics.f1, interval])
    headings = [
        "Strategy",
        "A true entity earns credit for",
        "Precision (%)",
        "Recall (%)",
        "F1 (%)",
        "95% interval of F1",
    ]
    note = f"Documents: {results.n_documents:,}. Signature: {results.signature(strategies[0])}"
    return Table(headings, rows, notes=[note], text_columns=2)


def notice(kind: str, message: object, folder: str) -> str:
    text = str(message).replace(str(Path(folder, "_"))[:-1], "")
    return f'<p class="{kind}" role="alert">{html.escape(text)}</p>'


def side(label: str) -> tuple[gr.Textbox, gr.File]:
    """A box to paste in and a place to upload to. Using one empties the other, so what is scored is what is shown."""
    with gr.Column(), gr.Group():
        text = gr.Textbox(label=label, lines=8, max_lines=8, autoscroll=False, elem_classes="source")
        file = gr.File(
            label=f"{label} file", show_label=False, height=48, elem_classes="upload", elem_id=f"{label.lower()}-file"
        )
    file.upload(None, outputs=text, js="() => ''")
    first_character = "text => text.trim().slice(0, 1)"  # all that the server needs to see of each keystroke
    text.change(lambda typed: None if typed else gr.skip(), text, file, js=first_character, show_progress="hidden")
    return text, file


with gr.Blocks(title="spaneval", analytics_enabled=False, delete_cache=(600, 600)) as demo:
    gr.Markdown(
        "# spaneval\n"
        "Scores for NER, PII redaction and LLM extractors. Paste or upload JSON Lines, CoNLL columns, CSV, PubTator, "
        "or an export from doccano, Prodigy or Label Studio."
    )
    with gr.Row():
        examples = {name: gr.Button(f"Example: {name}", size="md") for name in EXAMPLES}
    with gr.Row():
        (gold, gold_file), (predictions, pred_file) = side("Gold"), side("Predictions")
    strategies = gr.CheckboxGroup(list(STRATEGIES), value=list(DEFAULT_STRATEGIES), label="Strategies")
    button = gr.Button("Score", variant="primary")
    outputs = [gr.HTML(elem_id="scores"), gr.HTML(elem_id="report")]

    inputs = [gold, predictions, strategies, gold_file, pred_file]
    # Warnings are caught for the whole process, so one visitor is scored at a time.
    scoring = {"fn": score, "inputs": inputs, "outputs": outputs, "concurrency_limit": 1, "concurrency_id": "score"}
    button.click(**scoring)
    for name, example in examples.items():
        triggers = [example.click, demo.load] if name == next(iter(EXAMPLES)) else [example.click]
        gr.on(triggers, lambda name=name: (*EXAMPLES[name], None, None), outputs=inputs).then(**scoring)

if __name__ == "__main__":
    theme = gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"])
    demo.launch(theme=theme, css=CSS, max_file_size=f"{MAX_MEGABYTES}mb", footer_links=["gradio"])

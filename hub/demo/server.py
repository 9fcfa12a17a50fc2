"""The Gradio app: one page, and one endpoint that scores."""

from pathlib import Path

from demo import workers
from demo.views import form_html

try:
    import gradio as gr
except ModuleNotFoundError:
    raise SystemExit('gradio is not installed. In a clone of spaneval, run: pip install ".[demo]"') from None

STATIC = Path(__file__).parent / "static"
SCRIPTS = ("dom.js", "side.js", "form.js", "drafts.js", "results.js", "page.js")  # each uses those before it


def serve() -> None:
    script = "\n".join((STATIC / name).read_text(encoding="utf-8") for name in SCRIPTS)
    style = (STATIC / "style.css").read_text(encoding="utf-8")
    with gr.Blocks(title="spaneval", analytics_enabled=False) as app:
        gr.HTML(form_html(), js_on_load=script, apply_default_css=False, elem_id="demo")
        gr.api(workers.score, api_name="score", queue=False)  # the workers have their own queues
    workers.start()
    app.launch(
        theme=gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        head=f"<style>{style}</style>",  # as `css`, Gradio would rewrite its selectors
        footer_links=["gradio"],
        max_file_size=1,  # files come with their request, so Gradio's own store of uploads has no use
        run_history=False,
        ssr_mode=False,
    )

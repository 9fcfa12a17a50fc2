"""Draws who gets credit for what, from the scorer itself: `python docs/site/credit.py > docs/credit.svg`."""

import spaneval

TEXT, TRUE = "Ask John Smith now", ("PER", 4, 14)
PREDICTIONS = {
    "the same": [TRUE],
    "another type": [("ORG", 4, 14)],
    "too short": [("PER", 9, 14)],
    "in two parts": [("PER", 4, 8), ("PER", 9, 14)],
    "too long": [("PER", 0, 14)],
}
STRATEGIES = (
    *("strict", "exact", "ent_type", "partial", "minimum_overlap_0.6"),
    *("any_overlap", "contains", "proportional_coverage", "fully_covered", "text_coverage"),
)
LEFT, TOP, COLUMN, ROW, LETTER = 170, 76, 146, 24, 7


def text(x: float, y: float, content: str, more: str = "") -> str:
    return f'<text x="{x}" y="{y}" {more}>{content}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{colour}" opacity="{opacity}"/>'


def picture() -> str:
    width, height = LEFT + COLUMN * len(PREDICTIONS), TOP + ROW * len(STRATEGIES) + 4
    parts = [box(0, 0, width, height, "white"), text(8, 36, "true, above"), text(8, 62, "predicted, below")]
    parts += [text(8, TOP + ROW * row + 16, name) for row, name in enumerate(STRATEGIES)]
    for column, (heading, spans) in enumerate(PREDICTIONS.items()):
        x, results = LEFT + COLUMN * column, spaneval.evaluate([TRUE], spans, texts=TEXT)
        parts += [text(x, 18, heading, 'font-weight="bold"'), text(x, 49, TEXT, f'textLength="{LETTER * len(TEXT)}"')]
        for y, (name, start, end) in [(32, TRUE), *((55, span) for span in spans)]:
            parts.append(
                box(x + LETTER * start, y, LETTER * (end - start), 4, "#2563eb" if name == "PER" else "#d97706")
            )
        for row, name in enumerate(STRATEGIES):
            recall, y = results.metrics(name).recall, TOP + ROW * row
            parts += [box(x, y, COLUMN - 20, ROW - 3, "#86d3a4", recall), text(x + 56, y + 15, f"{recall:g}")]
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" style="font: 12px monospace">'
    return "\n".join([svg, *parts, "</svg>"])


if __name__ == "__main__":
    print(picture())

import csv
import io
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from spaneval.reports.table import Table

HOSTILE = [
    "a|b",
    "<script>x</script>",
    "*a* _b_ `c`",
    "[a](b) ![c](d)",
    "a\\|b",
    "&amp;",
    "~~a~~",
    "FIRST_NAME",
    "# $x$",
]


class Cells(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts += [data] * bool(data.strip())


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_text_stays_text_in_markup(format):
    rendered = Table(["name", "n"], [[text, None] for text in HOSTILE]).render(format)
    cells = Cells(MarkdownIt().enable(["table", "strikethrough"]).render(rendered))
    assert cells.texts == ["name", "n", *HOSTILE]
    assert cells.tags == {"table", "thead", "tbody", "tr", "th", "td"}


def test_the_terminal_gets_no_control_characters_and_aligned_columns():
    assert Table(["name", "n"], [["人名", 1], ["e\u0301", 22], ["\x1b[2J\n", 0.5]]).render().splitlines() == [
        "name          n",
        "---------------",
        "人名          1",
        "e\u0301            22",
        "\\x1b[2J\\n  0.50",
    ]


def test_csv_cells_are_no_formulas():
    rendered = Table(["name", "n"], [["=1+1", -1], ['a,\n"b', 1 / 3], [" @x", None], ["a\rb", 0]]).render("csv")
    rows = list(csv.reader(io.StringIO(rendered, newline="")))
    assert rows[1:] == [["'=1+1", "-1"], ['a,\n"b', str(1 / 3)], ["' @x", ""], ["a\rb", "0"]]


def test_latex_commands_stay_text():
    rendered = Table(["a_b", "%"], [[r"\input{x} & $", 1]], notes=["one\n\\two"]).render("latex")
    assert r"\textbackslash{}input\{x\} \& \$" in rendered
    assert rendered.splitlines()[0] == r"% one\n\two"

"""What must hold of any report, and the screens to try it on."""

import re

import pytest

from tests.reports.windows import DESKTOP, PHONE

BROWSERS = ("chromium", "firefox")
on_every_screen = pytest.mark.parametrize(
    "screen", [(name, width) for name in BROWSERS for width in (DESKTOP, PHONE)], ids="{0[0]}-{0[1]}".format
)
in_every_browser = pytest.mark.parametrize("screen", [(name, DESKTOP) for name in BROWSERS], ids=BROWSERS)


def drawn(page, side):
    """Each label of one side with the text that its line lies over, once all is drawn."""
    page.listed()
    return page.run(
        """(side) => all(".text").flatMap((paragraph) => {
          const marks = [], open = {};
          for (const line of paragraph.querySelectorAll(`.line.${side}`)) {
            const lane = line.style.getPropertyValue("--lane");
            const isOwn = (label) => label.style.getPropertyValue("--lane") === lane;
            const label = [...line.querySelectorAll(`.label.${side}`)].find(isOwn);
            if (label) marks.push((open[lane] = [label.dataset.label, ""]));
            open[lane][1] += line.textContent;
          }
          return marks;
        })""",
        side,
    )


def assert_figures_lead_to_as_many(page, selector):
    """Follow each count. A split is one error and several entities, and the status then gives both."""
    followed = page.run(
        """(selector) => all(`${selector} td a`)
          .map((link) => (link.click(), [words(link), link.hash, words(all("#status")[0])]))""",
        selector,
    )
    assert followed
    for figure, address, status in followed:
        counts = re.match(r"(?:[\d,]+ of )?([\d,]+) \w+(?: \((?:[\d,]+ of )?([\d,]+) )?", status)
        assert figure.lstrip("✗≠") == (counts[2] or counts[1]), (figure, address, status)


def assert_nothing_is_wider_than_the_page(page):
    too_wide = page.run("""() => [
      ...all("table").filter((table) => table.offsetWidth > table.parentElement.clientWidth + 1),
      ...all("th, td").filter((box) => box.scrollWidth > box.clientWidth + 1),
      ...all("body *").filter((box) => box.getBoundingClientRect().right > document.documentElement.clientWidth + 1),
    ].map((box) => `${box.tagName} ${box.className} ${words(box).slice(0, 40)}`)""")
    assert not too_wide, too_wide

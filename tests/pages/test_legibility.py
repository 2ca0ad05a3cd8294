"""The text of a report and of its replays can be read at every width and in both themes."""

import pytest

from klondike_training import evaluate, write_report

# Each signed amount or percentage in the page's text, with the number of lines that it takes.
AMOUNTS = r"""() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const found = [], range = document.createRange();
  while (walker.nextNode())
    for (const match of walker.currentNode.data.matchAll(/[-+\u2212]\$[\d.]*\d|[\d.]+%/g)) {
      range.setStart(walker.currentNode, match.index);
      range.setEnd(walker.currentNode, match.index + match[0].length);
      found.push([match[0], new Set([...range.getClientRects()].map(({ top }) => top)).size]);
    }
  return found;
}"""
# Each visible text, with its contrast to the nearest background as WCAG defines it.
CONTRASTS = r"""() => {
  const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3)
    .map((x) => (x <= 10 ? x / 255 / 12.92 : ((x / 255 + 0.055) / 1.055) ** 2.4))
    .reduce((sum, x, index) => sum + x * [0.2126, 0.7152, 0.0722][index], 0.05);
  const background = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? background(node.parentElement) : colour;
  };
  const hasText = (node) => [...node.childNodes].some((child) => child.data?.trim());
  return [...document.querySelectorAll("main *")]
    .filter((node) => hasText(node) && node.checkVisibility()).map((node) => {
      const pair = [getComputedStyle(node).color, background(node)].map(luminance);
      return [node.textContent.slice(0, 40), Math.max(...pair) / Math.min(...pair)];
    });
}"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    runs = [evaluate(["value", "expert"], passes=n, deals="test:6", jobs=1) for n in (None, 3)]
    return write_report(*runs, out=tmp_path_factory.mktemp("report") / "report.html", review=20)


def test_no_amount_is_split_over_two_lines(open_page, report):
    page = open_page(report, width=360)
    amounts = page.evaluate(AMOUNTS)
    assert [text for text, lines in amounts if lines > 1] == []
    page.add_style_tag(content="p, .seat header { width: 1px; }")  # lines break wherever they can
    assert [text for text, lines in page.evaluate(AMOUNTS) if "$" in text and lines > 1] == []
    shown = "".join(text for text, lines in amounts if lines)
    assert "\N{MINUS SIGN}$" in shown and "-$" not in shown


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_all_text_stands_out_from_its_background(open_page, report, theme):
    page = open_page(report, theme=theme)
    page.locator(".hindsight button, .reveal").evaluate_all("all => all.forEach((x) => x.click())")
    contrasts = page.evaluate(CONTRASTS)
    assert any(text.startswith("Next: ") for text, _ in contrasts)
    assert [text for text, contrast in contrasts if contrast < 4.5] == []

"""The report in a browser: nothing in it is cut off, crossed out or overstated."""

import base64
import re

import pytest

from klondike_agents.learned.shipped import SHIPPED
from klondike_training import Results, Run, evaluate, write_report
from sample_runs import made_up_results

LONG_NAMES = [f"ppo.py:Mine:path=runs/progress-{number}/checkpoints/net.pt" for number in range(2)]

# The figures in a plot that a vertical line runs through. Its grid's lines are too faint to count.
CROSSED_FIGURES = """svg => {
  document.body.innerHTML = svg;
  const boxes = (nodes) => nodes.map((node) => node.getBoundingClientRect());
  const lines = boxes([...document.querySelectorAll("path[style*='stroke: #5d6964']")]);
  const texts = [...document.querySelectorAll("text")].filter((t) => /\\.\\d/.test(t.textContent));
  const crosses = (line, text) => line.height > 20 && text.left < line.x && line.x < text.right
    && line.top < text.top && text.bottom < line.bottom;
  return boxes(texts).map((text) => lines.some((line) => crosses(line, text)));
}"""

# The texts of a plot that reach beyond its edges.
CUT_OFF = """svg => {
  document.body.innerHTML = svg;
  const edge = document.querySelector("svg").getBoundingClientRect();
  const isOutside = ({ left, right, top, bottom }) =>
    left < edge.left || right > edge.right || top < edge.top || bottom > edge.bottom;
  return [...document.querySelectorAll("text")]
    .filter((text) => isOutside(text.getBoundingClientRect())).map((text) => text.textContent);
}"""


def wins(count, deals=100):
    return [52] * count + [0] * (deals - count)


def stopped(results):
    """The results as those of a longer run, by agents with every mark that a label can have."""
    entry = {"trained_on": 1000, "training": {"steps": 123_456_789, "finished": False}}
    changes = {
        "finished": False,
        "deal_count": 1000,
        "agents": dict.fromkeys(results.agents, entry),
    }
    return Results(results.info | changes, results.games.to_dict("records"))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    seeds = {f"mine/{seed}": wins(40 + seed) for seed in range(3)}
    agents = {
        "value": "value",
        "expert": "expert",
        "random": "random",
        "code": lambda _, m: m.argmax(),
    }
    agents["file"] = str(SHIPPED / "value-draw3.safetensors")
    long_title = {"draw": 1, "worry_back": False, "patience": 200, "max_episode_steps": 900}
    runs = [
        made_up_results(dict(zip(LONG_NAMES, [wins(76), wins(74)], strict=True)) | seeds, draw=1),
        made_up_results({"a": wins(30), "b": wins(30)[::-1]}, **long_title),
        made_up_results({"gambler": wins(10), "steady": [10, 11] * 49 + [8, 8]}, passes=3),
        evaluate(agents, deals="test:3", jobs=1),
        evaluate({"m/0": "value", "m/1": "expert", "x": "random"}, passes=3, deals="test:9"),
        stopped(made_up_results(dict.fromkeys(LONG_NAMES, wins(3, 9)), draw=1, passes=2)),
        trained := tmp_path_factory.mktemp("trained"),
    ]
    for number in range(2):
        name = f"a_long_sweep_of_trial_{number}_at_the_usual_learning_rate"
        with Run(trained / name, passes=3, deals=20, max_episode_steps=900, jobs=1) as run:
            run.validate("expert", 123_456_789)
    with pytest.MonkeyPatch.context() as patch:  # made-up games cannot be replayed
        patch.setattr("klondike_training.report.page.highlights", lambda comparisons: [])
        return write_report(
            *runs, out=tmp_path_factory.mktemp("report") / "report.html", adjusted=True, review=40
        )


def plots_on(page, selector):
    sources = page.locator(f"{selector} img").evaluate_all("plots => plots.map(plot => plot.src)")
    return [base64.b64decode(source.partition(",")[2]).decode() for source in sources]


def test_no_table_is_cut_off_at_any_width(open_page, report):
    page = open_page(report)
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    for width in (340, 360, 400, 500, 960, 1100):
        page.set_viewport_size({"width": width, "height": 800})
        hidden = page.locator(".scroll").evaluate_all(
            "s => s.map(s => s.scrollWidth - s.clientWidth)"
        )
        assert set(hidden) == {0}, width


def test_no_text_in_a_plot_is_cut_off(open_page, report):
    page = open_page(report)
    plots = plots_on(page, "main")
    assert any("patience=200" in plot for plot in plots)
    assert [text for plot in plots for text in page.evaluate(CUT_OFF, plot)] == []


def test_no_plot_names_a_shade_that_the_dark_theme_inverts(open_page, report):
    page = open_page(report, theme="dark")
    assert "invert" in page.locator(".plot").first.evaluate("plot => getComputedStyle(plot).filter")
    texts = re.findall(r">([^<]+)</text>", "".join(plots_on(page, "main")))
    assert "median" in texts
    assert not re.search("dark|light|black|white", " ".join(texts))


def test_the_counts_of_deals_are_explained(open_page, report):
    page = open_page(report)
    for pairs in page.locator(":not(#why) > details").all_text_contents():
        assert "Ahead : behind counts the deals on which" in pairs
        assert ("mean of its seeds" in pairs) == bool(
            re.search(r"\b(mine|m) over|over (mine|m)\b", pairs)
        )
    adjusted = page.locator("#adjusted details").all_text_contents()
    assert adjusted
    assert all("deals as played" in pairs and "not adjusted" in pairs for pairs in adjusted)


def test_no_line_runs_through_a_figure(open_page, report):
    page = open_page(report)
    for plot in plots_on(page, ":is(#win-rates, #dollars, #differences)"):
        assert set(page.evaluate(CROSSED_FIGURES, plot)) == {False}


def test_long_names_are_told_apart_in_every_plot(open_page, report):
    plots = [plot for plot in plots_on(open_page(report), "section:not(#why)") if "ppo.py" in plot]
    assert len(plots) == 9
    for plot in plots:
        assert set(re.findall(r"progress-\d", plot)) == {"progress-0", "progress-1"}


def test_a_run_for_dollars_has_its_interval_and_its_own_name(open_page, report):
    page = open_page(report)
    best = page.locator("#learning td:last-child").first.inner_text()
    assert re.fullmatch(r"(.\$[\d.]+)\s+(.\$[\d.]+) to (.\$[\d.]+)", best)
    (plot,) = plots_on(page, "#learning")
    assert set(re.findall(r"a_long…\d", plot)) == {"a_long…0", "a_long…1"}


def test_each_agent_has_its_kind(open_page, report):
    page = open_page(report)
    rows = {" ".join(text.split()) for text in page.locator("#win-rates th").all_inner_texts()}
    kinds = {"value shipped", "expert heuristic", "random chance", "file trained", "code your own"}
    assert rows > kinds
    assert any(row.startswith("mine your own, 3 seeds") for row in rows)
    assert "Shipped: plays with weights" in page.locator("#win-rates .kinds").inner_text()


def test_only_a_significant_lead_makes_a_best_agent(open_page, report):
    page = open_page(report)
    close, tied, _, _, clear, _ = page.locator(".masthead p").all_inner_texts()
    assert close.endswith(f"Its lead over {LONG_NAMES[1]} is not significant (p = 0.5).")
    assert tied.endswith("It ties with b.")
    assert "best" not in close + tied
    assert clear.endswith(
        "steady averages +$0.25 a game (\N{MINUS SIGN}$0.35 to +$0.85), the best of 2 agents."
    )
    assert "+$26.25" in page.locator("#differences table").nth(-2).inner_text()

import json
import re
import shutil
from collections import Counter
from io import StringIO
from itertools import combinations

import pandas as pd
import pytest

import klondike_training as kt
from klondike_agents.solver import shipped_verdict
from klondike_env import deal_set
from klondike_training.pages.short_names import short_names
from klondike_training.report.highlights import highlights
from klondike_training.report.reviews import reviews_of
from klondike_training.report.sources import Sources
from klondike_training.runs.curve_file import read_curve
from klondike_training.runs.deal_lists import digest_deals
from processes import run_klondike
from sample_runs import made_up_results


def highlights_in(runs):
    return highlights(reviews_of(comparisons_in(runs), least_games=0, jobs=1))


def comparisons_in(runs):
    return Sources(runs).comparisons()


def labels(comparison):
    return {method.label for method in comparison.methods}


def dots(axes):
    return [line.get_xdata()[0] for line in axes.lines if line.get_marker() == "o"]


def test_only_runs_with_the_same_rules_and_deals_are_paired(runs, odd_name):
    other_deals = kt.evaluate({"elsewhere": "expert"}, deals="1:41")
    usual, elsewhere, limited = comparisons_in([runs, runs / "first", other_deals])
    assert labels(usual) == {"expert (first)", "expert (second)", "random", odd_name}
    assert len(usual.leads(all_pairs=True)) == 6
    assert (labels(elsewhere), labels(limited)) == ({"elsewhere"}, {"vegas"})
    with pytest.raises(ValueError, match="the same deals and rules"):
        kt.plot_differences(runs / "limited", other_deals)


def test_seeds_from_several_runs_are_one_method_unless_two_runs_share_a_seed():
    first, second, third = (
        made_up_results({f"m/{n}": [52, 0], f"m/{n + 1}": [0, 0]}) for n in (0, 2, 1)
    )
    (pooled,), (apart,) = comparisons_in([first, second]), comparisons_in([first, third])
    assert [(each.label, each.seeds) for each in pooled.methods] == [("m", 4)]
    assert [(each.label, each.seeds) for each in apart.methods] == [
        ("m (run 1)", 2),
        ("m (run 2)", 2),
    ]
    assert dots(kt.plot_win_rates(first, second).axes[0]) == [0.25]


def test_limited_passes_are_ranked_and_compared_by_dollars():
    results = made_up_results({"gambler": [52, 0, 0, 0], "steady": [20, 21, 20, 21]}, passes=1)
    assert dots(kt.plot_scores(results).axes[0]) == [50.5, 13]
    assert dots(kt.plot_differences(results).axes[0]) == [37.5]
    assert dots(kt.plot_differences(results, metric="win_rate").axes[0]) == [25]


def test_long_names_keep_what_tells_them_apart():
    names = [f"ppo.py:Mine:path=runs/{run}/checkpoints/net.pt" for run in ("lr_3/a", "lr_3/b", "c")]
    assert short_names([*names, "expert"]) == [
        "ppo.py…lr_3…a…",
        "ppo.py…lr_3…b…",
        "ppo.py…c…",
        "expert",
    ]
    assert len(set(short_names(["x" * 30 + middle + "x" * 30 for middle in "ab"]))) == 2


def test_plots_show_the_figures_of_the_results(runs):
    results = kt.load_results(runs / "first")
    summary = results.summary()
    assert summary["win_rate"].is_monotonic_decreasing
    assert dots(kt.plot_win_rates(results).axes[0]) == summary["win_rate"].tolist()
    assert dots(kt.plot_scores(results).axes[0]) == summary["score"].tolist()
    (lead,) = dots(kt.plot_differences(results).axes[0])
    assert lead == pytest.approx(100 * results.paired()["difference"][0])

    expert = results.games.query("agent == 'expert'")
    bars = {
        bar.get_label(): bar[0].get_width() for bar in kt.plot_endings(results).axes[0].containers
    }
    assert bars["conceded"] == (expert["end_reason"] == "conceded").mean()
    tops, _, floor = kt.plot_cards_left(results).axes[0].patches[0].get_data()
    left = Counter(expert.query("not won")["face_down"])
    heights = (floor - tops) / max(floor - tops) * max(left.values())
    assert heights.round().tolist() == [left[count] for count in range(22)]


def test_the_ceiling_is_that_of_the_deals_where_their_verdicts_are_shipped(runs):
    (shipped,) = comparisons_in([runs / "first"])
    verdicts = [shipped_verdict(deal, draw=3) for deal in deal_set("test")[:40]]
    assert shipped.ceiling.low == verdicts.count("winnable") / 40
    (other,) = comparisons_in([kt.evaluate("expert", draw=1, deals="0:5")])
    assert other.ceiling.low == 0.905


def test_limited_passes_get_vegas_scores_and_no_rates_of_people(runs):
    axes = kt.plot_scores(runs / "limited").axes[0]
    assert "Vegas" in axes.get_xlabel()
    assert dots(axes) == kt.load_results(runs / "limited").summary()["vegas_score"].tolist()
    remarks = {
        name: " ".join(text.get_text() for text in kt.plot_win_rates(runs / name).axes[0].texts)
        for name in ("first", "limited")
    }
    assert "people" in remarks["first"] and "people" not in remarks["limited"]
    assert "ceiling" in remarks["first"] and "ceiling" in remarks["limited"]


def test_learning_curves_share_a_panel_by_rules(tmp_path, write_training_run):
    write_training_run(tmp_path / "_a", [0.1, 0.2])
    write_training_run(tmp_path / "b", [0.3], method="value")
    write_training_run(tmp_path / "c", [0.5, 0.6], draw=1)
    write_training_run(tmp_path / "just started", [])
    draw_1, draw_3 = kt.plot_learning_curves(tmp_path).axes
    assert draw_1.lines[0].get_xydata().tolist() == [[2, 0.5], [4, 0.6]]
    assert [text.get_text().strip() for text in draw_3.get_legend().texts] == ["_a", "b"]
    assert kt.plot_learning_curves(tmp_path / "c").axes[0].get_xlabel() == "training steps"
    assert draw_1.xaxis.get_major_formatter().format_ticks([0.2, 2000]) == ["0.2", "2k"]


def test_a_methods_mean_is_drawn_over_its_seeds(tmp_path, write_training_run):
    write_training_run(tmp_path / "ppo" / "0", [0.1, 0.2, 0.5])
    write_training_run(tmp_path / "ppo" / "1", [0.3, 0.6])
    (axes,) = kt.plot_learning_curves(tmp_path).axes
    *seeds, mean = axes.lines
    assert [line.get_linewidth() < mean.get_linewidth() for line in seeds] == [True, True]
    assert mean.get_xydata().tolist() == [[1000, 0.2], [2000, 0.4]]
    assert [text.get_text().strip() for text in axes.get_legend().texts] == ["ppo, 2 seeds"]


def test_runs_with_other_settings_get_no_mean(tmp_path, write_training_run):
    for seed, rate in enumerate([0.1, 0.01]):
        file = write_training_run(tmp_path / "sweep" / str(seed), [0.1, 0.2 + rate]) / "run.json"
        info = json.loads(file.read_text())
        info["settings"]["learning_rate"] = rate
        file.write_text(json.dumps(info))
    (axes,) = kt.plot_learning_curves(tmp_path).axes
    assert [text.get_text().strip() for text in axes.get_legend().texts] == ["sweep/0", "sweep/1"]
    assert len(axes.lines) == 2
    page = kt.write_report(tmp_path, review=0).read_text()
    assert "sweep/0 has learning_rate = 0.1, but sweep/1 has 0.01" in page


@pytest.mark.parametrize(
    "text",
    [
        "steps,win_rate\n100,0.1\n200,0.2\n,0.3\n",
        "steps, win_rate, loss\n100, 0.1, \n150, , 0.5\n200, 0.2, 0.4\n",
        "steps,win_rate,dollars,method\n200,0.2,,\n100,0.1,,\n",
        "time/total_timesteps,train/loss,validation/win_rate\n64,3,\n100,,0.1\n200,,0.2\n",
    ],
    ids=["a row without steps", "spaces", "empty columns", "SB3's log"],
)
def test_a_log_plots_as_pandas_reads_it(text, caplog):
    (axes,) = kt.plot_learning_curves(pd.read_csv(StringIO(text))).axes
    assert axes.lines[0].get_xydata().tolist() == [[100, 0.1], [200, 0.2]]
    assert ("leaves out 1 of its 3 rows, which have no steps" in caplog.text) == ("\n," in text)


def test_each_method_in_a_dataframe_is_plotted_by_the_metric_that_it_has():
    wins = pd.DataFrame({"method": "a", "steps": [1, 2], "win_rate": [0.1, 0.2]})
    dollars = pd.DataFrame({"method": "b", "steps": [1, 2], "dollars": [-9, 4]})
    panels = kt.plot_learning_curves(pd.concat([wins, dollars])).axes
    assert [list(axes.lines[0].get_ydata()) for axes in panels] == [[0.1, 0.2], [-9, 4]]


def test_a_dataframe_plots_beside_runs(runs):
    frame = pd.DataFrame({"steps": [0, 40, 10, 30], "win_rate": [0, 0.8, 0.4, 0.4]})
    with_seeds = frame.assign(method="mine", seed=[0, 0, 1, 1])
    (axes,) = kt.plot_learning_curves(with_seeds, runs / "_training").axes
    assert list(axes.lines[2].get_ydata()) == pytest.approx([0.3, 0.5])
    assert len(axes.get_legend().texts) == 2
    (axes,) = kt.plot_learning_curves(frame.assign(dollars=[-40, 5, -20, -1])).axes
    assert "dollars" in axes.get_ylabel()
    assert list(axes.lines[0].get_ydata()) == [-40, -20, -1, 5]


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"step": [1], "win_rate": [0.5]}, "needs the columns steps.* has step, win_rate"),
        ({"steps": [1], "win_rate": [None]}, "with numbers in them"),
        ({"steps": [None], "win_rate": [0.5]}, "has no steps"),
        ({"steps": [1], "win_rate": [0.5], " win_rate": [0.6]}, "two columns called win_rate"),
        ({"steps": [1], "win_rate": [50]}, "not a percentage"),
        ({"steps": [1], "win_rate": ["50%"]}, "win_rate must hold numbers"),
        ({"steps": [1, 2, 1, 2], "win_rate": [0.5] * 4}, "repeats its steps"),
    ],
)
def test_an_unclear_dataframe_is_refused(columns, complaint):
    with pytest.raises(ValueError, match=complaint):
        kt.plot_learning_curves(pd.DataFrame(columns))


@pytest.mark.parametrize("separator", [";", "\t", ", "])
def test_a_curve_reads_as_a_spreadsheet_saved_it(tmp_path, write_training_run, separator):
    run = write_training_run(tmp_path / "run", [0.25, 0.5])
    file, clean = run / "progress.csv", read_curve(run)
    rows = zip(file.read_text().splitlines(), ["notes", "try 2", ""], strict=True)
    text = "".join(f"{row},{note}\n" for row, note in rows).replace(",", separator)
    file.write_text(f"{text} \n", encoding="utf-8-sig", newline="\r\n")
    assert read_curve(run) == clean
    file.write_text(text.replace(separator, ";").replace(".", ","))
    with pytest.raises(ValueError, match="line 2: win_rate must be a plain number, not '0,25'"):
        read_curve(run)


def test_games_lost_by_an_illegal_move_are_among_the_endings():
    results = kt.evaluate(lambda _, mask: mask.argmin(), deals="0:3", illegal="terminate", jobs=1)
    (axes,) = kt.plot_endings(results).axes
    assert [text.get_text() for text in axes.get_legend().texts] == ["illegal"]
    assert [bar.get_width() for bar in axes.patches] == [1]


def test_the_report_says_what_it_skipped(tmp_path, caplog, write_training_run):
    write_training_run(tmp_path / "good", [0.1])
    write_training_run(tmp_path / "early", [])
    (tmp_path / "mine" / "logs").mkdir(parents=True)
    kt.solve_deals([0], out=tmp_path / "solved", nodes=1, progress=False)
    page = kt.write_report(tmp_path, review=0).read_text()
    reasons = [
        "early: it has not been validated",
        "mine: no run.json",
        "solved: it is from `klondike solve`",
    ]
    assert len(caplog.messages) == 3
    assert [reason for reason in reasons if reason in page and reason in caplog.text] == reasons


def test_the_replays_show_what_their_headings_say(runs):
    win, loss = highlights_in([runs / "first"])
    assert win.heading == "expert wins where random loses"
    assert [game["won"] for game in win.data["games"]] == [True, False]
    assert loss.heading == "expert loses a deal that could be won"
    assert loss.data["games"][0]["hindsight"]["turningPoints"]


def test_the_replays_do_not_depend_on_how_long_the_games_took():
    real = kt.evaluate(["value", "random"], deals="test:6", jobs=1)
    rows = real.games.to_dict("records")
    slow = [row | {"seconds": 1 / row["seconds"]} for row in rows]
    usual, loaded = (highlights_in([kt.Results(real.info, x)]) for x in (rows, slow))
    assert usual == loaded
    assert [bool(each.data["games"][0]["decisions"]) for each in loaded] == [True, True]


def test_a_report_does_not_repeat_a_deep_search():
    real = kt.evaluate("value", deals="test:2", jobs=1)
    rows = [row | {"spec": "lookahead:effort=64"} for row in real.games.to_dict("records")]
    first, *_ = highlights_in([kt.Results(real.info, rows)])
    assert "effort=64. Use klondike replay" in first.data["games"][0]["whyUnranked"]


def test_a_list_of_deals_is_named_and_the_other_runs_are_adjusted(tmp_path, caplog):
    kt.evaluate("expert", deals="3,7,12", jobs=1, out=tmp_path / "hard-ones")
    kt.evaluate("expert", deals="test:3", jobs=1, out=tmp_path / "final")
    page = kt.write_report(tmp_path, adjusted=True, review=0).read_text()
    for text in (page, caplog.text):
        assert "no luck-adjusted figures for hard-ones: " in text
    assert page.count("luck-adjusted win rate") == 1


def test_the_command_reports_on_a_demo_that_was_stopped(runs, tmp_path, capsys):
    (tmp_path / "run.json").write_text('{"format": 1, "command": "demo"}')
    run = shutil.copytree(runs / "first", tmp_path / "evaluate")
    info = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(info | {"finished": False}))
    rows = (run / "games.jsonl").read_text().splitlines(keepends=True)
    (run / "games.jsonl").write_text(rows[0] + rows[1][:50])

    assert str(tmp_path / "report.html") in run_klondike(capsys, "report", tmp_path).out
    page = (tmp_path / "report.html").read_text()
    assert "Unfinished" in page
    assert not re.search(r"\bnan\b|>random<", re.sub(r"base64,[\w+/]+", "", page))


def stopped_results(kept):
    """Agents that win the even deals of 0 to 7, with only the games in `kept` stored."""
    whole = made_up_results({agent: [52, 0] * 4 for agent in kept})
    rows = [whole.row(agent, deal) for agent in kept for deal in kept[agent]]
    agents = {agent: {"trained_on": 3} for agent in kept}
    return kt.Results(whole.info | {"finished": False, "agents": agents}, rows)


def test_an_unfinished_run_shows_only_its_fair_sample_and_its_marks(tmp_path, monkeypatch):
    results = stopped_results({"a": [0, 1, 3, 5, 7], "b": [0, 1, 2, 3, 7], "late": [1, 3]})
    assert dots(kt.plot_win_rates(results).axes[0]) == [0.5, 0.5]
    for plot in ("win_rates", "differences", "endings", "scores", "cards_left"):
        labels = getattr(kt, f"plot_{plot}")(results).axes[0].get_yticklabels()
        text = " ".join(" ".join(label.get_text() for label in labels).split())
        assert "a (trained on 3 of these deals) (unfinished; first 2 of 8 deals)" in text
    monkeypatch.setattr("klondike_training.report.page.highlights", lambda comparisons: [])
    page = kt.write_report(results, out=tmp_path / "report.html", review=0).read_text()
    assert "first 4 of 8 deals)</th><td>2</td>" in page  # b's losses, without that on deal 7
    assert "no game to count yet for late." in page


def test_a_curve_is_marked_if_its_run_trained_on_the_validation_deals(tmp_path, write_training_run):
    file = write_training_run(tmp_path / "run", [0.1]) / "run.json"
    info = json.loads(file.read_text()) | {"steps": 1000}
    info["settings"]["deals"] = "validation:5"
    file.write_text(json.dumps(info | {"deal_digest": digest_deals(deal_set("validation")[:5])}))
    file.with_name("best.safetensors").touch()
    (legend,) = kt.plot_learning_curves(tmp_path).axes[0].get_legend().texts
    assert "trained on these deals" in legend.get_text()
    assert "trained on 5 of these deals" in kt.write_report(tmp_path, review=0).read_text()


def test_the_command_refuses_bad_input(runs, tmp_path, capsys, write_training_run):
    def error(*arguments):
        return run_klondike(capsys, "report", *arguments).error

    assert "is not a folder" in error(tmp_path / "nowhere")
    assert "there are no runs" in error(tmp_path)
    assert "ends in .html" in error(runs, "--out", runs / "first" / "run.json")
    run = write_training_run(tmp_path / "run", [])
    assert "nothing to report" in error(run)
    with (run / "progress.csv").open("a") as curve:
        curve.write("1000,1,2,0.1\n")
    assert "progress.csv, line 2" in error(run)
    assert not list(tmp_path.rglob("*.html"))


def test_a_method_shows_each_seed_and_their_mean_number_of_losses(tmp_path):
    results = kt.evaluate({"m/0": "expert", "m/1": "tactics", "m/2": "greedy"}, deals="0:100")
    page, rates = (
        kt.write_report(results, out=tmp_path / "r.html", review=0).read_text(),
        results.summary().win_rate,
    )
    assert ", ".join(map("{:.1%}".format, rates)) + f"; SD {100 * rates.std():.1f}" in page
    assert f"<th>m</th><td>{100 * (1 - rates.mean()):.1f}</td>" in page
    assert results.table().splitlines()[2].endswith(f"| {100 * rates.std():.1f} |")


@pytest.mark.parametrize("file", ["first/run.json", "first/games.jsonl", "_training/progress.csv"])
def test_a_damaged_run_is_left_out_and_named(runs, tmp_path, capsys, file):
    copy = shutil.copytree(runs, tmp_path / "runs")
    (copy / file).write_text("{damaged\n")
    ending, name = run_klondike(capsys, "report", copy, "--review", 0), file.partition("/")[0]
    assert ending.status == 1
    assert (
        ending.err.splitlines()[-1] == f"error: the report leaves out damaged runs: {copy / name}"
    )
    page = (copy / "report.html").read_text()
    assert f"Left out {name}: it is damaged" in page
    assert "vegas" in page


@pytest.mark.parametrize("plot", ["win_rates", "differences", "endings", "scores", "cards_left"])
@pytest.mark.parametrize("draw", [1, 3])
def test_no_labels_collide_where_agents_are_close_and_names_long(plot, draw):
    agents = {
        f"WWWW my very long experiment {n}": "expert" if n % 2 else "tactics" for n in range(6)
    }
    figure = getattr(kt, f"plot_{plot}")(kt.evaluate(agents, draw=draw, deals="test:40"))
    figure.draw_without_rendering()
    (axes,) = figure.axes
    low, high = axes.get_xlim()
    ticks = [each for each in axes.get_xticklabels() if low <= each.get_position()[0] <= high]
    texts = [each for each in (*axes.texts, *ticks, *axes.get_yticklabels()) if each.get_text()]
    pairs = combinations(texts, 2)
    assert [(a, b) for a, b in pairs if a.get_window_extent().overlaps(b.get_window_extent())] == []

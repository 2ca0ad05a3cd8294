"""Scores with intervals, methods with seeds, and tables for papers."""

import csv
import io

import numpy as np
import pytest
from scipy import stats

from klondike_training import evaluate, print_results
from klondike_training.evaluation.methods import group_labels
from sample_runs import made_up_results

SEEDS = {"mix/0": "expert", "mix/1": "tactics", "mix/2": "random"}


@pytest.fixture(scope="module")
def vegas():
    agents = {"expert": "expert", "pair/0": "random", "pair/1": "tactics", **SEEDS}
    return evaluate(agents, passes=3, deals="0:80", jobs=1)


def by_deal(results, column):
    return results.games.pivot(index="deal", columns="agent", values=column).astype(float)


@pytest.mark.parametrize("metric", ["score", "vegas_score"])
def test_scores_get_students_interval_and_the_paired_t_test(vegas, metric):
    scores, row = by_deal(vegas, metric), vegas.summary(metric).loc["expert"]
    alone = stats.ttest_1samp(scores["expert"], 0).confidence_interval()
    assert row[[metric, "low", "high"]].tolist() == pytest.approx([scores["expert"].mean(), *alone])
    pairs = vegas.paired(metric).set_index(["agent", "other"]).sort_index()
    pair, test = pairs.loc["expert", "mix/1"], stats.ttest_rel(scores["expert"], scores["mix/1"])
    expected = [*test.confidence_interval(), test.pvalue]
    assert pair[["low", "high", "p_value"]].tolist() == pytest.approx(expected)
    assert pairs.loc["expert", "mix/0"]["difference":"p_value"].tolist() == [0, 0, 0, 1]


def test_with_limited_passes_dollars_stand_beside_the_wins(vegas):
    summary, paired = vegas.summary(), vegas.paired()
    assert summary["high"].between(0, 1).all()
    assert summary["vegas_high"].equals(vegas.summary("vegas_score")["high"])
    assert paired["vegas_p_value"].equals(vegas.paired("vegas_score")["p_value"])
    assert "vegas_low" not in evaluate("expert", deals=[0]).summary()


def test_with_limited_passes_agents_rank_by_dollars_not_wins():
    cards = {"gambler": [52, 0, 0, 0], "steady": [20, 21, 20, 21]}
    results = made_up_results(cards, passes=1)
    words = " ".join(repr(results).split())
    assert "steady +$50.50 +$45.91 to +$55.09 0.0%" in words
    assert "steady over gambler +$37.50" in words
    assert results.table().splitlines()[2].startswith(r"| steady | 4 | +\$50.50 |")
    assert results.table(metric="win_rate").splitlines()[2].startswith("| gambler | 4 | 25.0% |")


def test_seeds_are_one_method_and_two_have_no_interval(vegas):
    methods, dollars = vegas.by_method(), by_deal(vegas, "vegas_score")
    assert methods["seeds"].to_dict() == {"expert": 0, "pair": 2, "mix": 3}
    mix, means = methods.loc["mix"], dollars[list(SEEDS)].mean()
    assert [mix["vegas_score"], mix["std"]] == pytest.approx([means.mean(), means.std()])
    assert mix["low"] < means.min() < means.max() < mix["high"]
    assert methods.loc["expert", "low"] == vegas.summary("vegas_score").loc["expert", "low"]
    assert methods.loc["pair", ["low", "high"]].isna().all()
    assert vegas.paired(by_method=True)["p_value"].notna().tolist() == [False, True, False]
    for text in (repr(vegas), vegas.table(), vegas.table("latex")):
        assert "fewer than three seeds has no interval" in text


def test_a_method_counts_only_the_deals_that_all_its_seeds_have_played():
    results = made_up_results({"m/0": [52, 0, 52, 52], "m/1": [0, 0], "m/2": [], "none": []})
    assert results.by_method().loc["m", "seeds":"win_rate"].tolist() == [2, 2, 0.25]
    assert results.by_method().loc["none", "deals"] == 0
    assert len(results.table("csv").splitlines()) == 2


@pytest.mark.parametrize("wins", [0, 2])
def test_seeds_that_win_the_same_deals_prove_no_more_than_one_agent(wins):
    games = [52] * wins + [0] * (40 - wins)
    methods = made_up_results(dict.fromkeys(["m/0", "m/1", "m/2", "one"], games)).by_method()
    assert methods.loc["m", "high"] == methods.loc["one", "high"] > 0.08


@pytest.mark.parametrize(("wins", "p_value"), [(0, 1), (5, 0.0625)])
def test_a_few_deals_do_not_settle_a_lead_over_seeds(wins, p_value):
    seeds = dict.fromkeys(["m/0", "m/1", "m/2"], [52] * wins + [0] * (40 - wins))
    lead = made_up_results(seeds | {"one": [0] * 40}).paired(by_method=True).iloc[0]
    assert lead["p_value"] == p_value
    assert lead["high"] - lead["low"] > 0.17


def test_labels_are_grouped_only_by_a_number_after_the_last_slash():
    labels = ["ppo", "ppo/0", "runs/a/1/", "runs/a/2/", "runs/b", "ppo/10", "7"]
    assert group_labels(labels) == {
        "ppo": ["ppo"],
        "ppo/*": ["ppo/0", "ppo/10"],
        "runs/a": ["runs/a/1/", "runs/a/2/"],
        "runs/b": ["runs/b"],
        "7": ["7"],
    }


def test_names_stay_text_in_each_format_of_table():
    results = made_up_results({"=a|b_c": [52, 52], "[50%]\\": [52, 0]})
    assert r"| =a\|b\_c | 2 | 100.0% | 34.2 to 100.0% |" in results.table("markdown")
    assert r"{[}50\%]\textbackslash{} & 2 & 50.0\% & 9.5 to 90.5\% \\" in results.table("latex")
    first, second = csv.DictReader(io.StringIO(results.table("csv")))
    assert (first["method"], second["method"]) == ("'=a|b_c", "[50%]\\")
    assert float(second["low"]) == results.summary()["low"].iloc[1]


def test_an_unknown_metric_or_format_names_the_choices(vegas):
    for call in (vegas.summary, vegas.paired, vegas.by_method):
        with pytest.raises(ValueError, match="'win_rate', 'score', 'vegas_score', not 'wins'"):
            call("wins")
    with pytest.raises(ValueError, match="'markdown', 'latex', 'csv', not 'html'"):
        vegas.table("html")


@pytest.mark.parametrize("width", [40, 80])
def test_the_terminal_breaks_no_name_and_cuts_no_figure(capsys, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    names = [f"ppo.py:Mine:path=runs/progress-{number}/net.pt" for number in range(2)]
    results = made_up_results(dict(zip(names, np.triu(np.full((2, 4), 52)).tolist(), strict=True)))
    print_results(results)
    words = capsys.readouterr().out.split()
    assert [words.count(name) for name in names] == [2, 2]
    assert set(words) >= {word for word in repr(results).split() if word.strip("-")}


def test_intervals_stay_within_what_a_game_can_make():
    results = made_up_results({"m/0": [0] * 8, "m/1": [0] * 7 + [52], "m/2": [52] * 8}, passes=3)
    (row,) = results.by_method().itertuples()
    assert (row.low, row.high) == (-52, 208)


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize("metric", ["win_rate", "vegas_score"])
def test_an_interval_leaves_out_zero_exactly_when_its_test_is_significant(seeds, metric):
    rng, verdicts = np.random.default_rng(0), []
    for deals in [*range(2, 40, 2)]:
        cards = {
            f"{name}/{seed}" if seeds > 1 else name: 52 * (rng.random(deals) < rate)
            for name, rate in (("a", 0.7), ("b", 0.3))
            for seed in range(seeds)
        }
        results = made_up_results({name: each.tolist() for name, each in cards.items()})
        (lead,) = results.paired(metric, by_method=True).itertuples()
        verdicts.append(lead.p_value < 0.05)
        assert verdicts[-1] == (not lead.low <= 0 <= lead.high), lead
    assert set(verdicts) == {True, False}

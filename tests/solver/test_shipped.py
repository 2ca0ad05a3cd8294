import gymnasium as gym
import pytest

from klondike_agents.solver import shipped_verdict, solve, winnable_deals
from klondike_agents.solver.shipped import shipped_dollars
from klondike_env import Rules, deal_set
from klondike_training import evaluate, write_report

SETS = ["test", "validation", "train"]


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(("draw", "published"), [(1, 0.905), (3, 0.819)])
def test_the_shipped_verdicts_are_the_solvers_and_meet_the_published_ceiling(name, draw, published):
    deals = deal_set(name)[:10_000]
    for deal in deals[::167]:
        verdict = solve(deal, draw=draw, seconds=None, nodes=10_000).verdict
        assert verdict in ("unknown", shipped_verdict(deal, draw=draw))
    assert len(winnable_deals(name, draw=draw)) / len(deals) == pytest.approx(published, abs=0.012)


@pytest.mark.parametrize("rules", [Rules(1, 1), Rules(3, 3), Rules(3, None, False, False)], ids=str)
def test_what_is_shipped_for_other_rules_is_the_solvers(rules):
    for deal in deal_set("test")[:10_000:333]:
        found = solve(deal, rules=rules, seconds=None, nodes=30_000)
        assert found.verdict in ("unknown", shipped_verdict(deal, rules))
        if rules.passes:
            score, bound = shipped_dollars(deal, rules)
            assert found.vegas_score <= score <= bound <= found.vegas_bound


def test_results_show_the_share_of_the_best_dollars(tmp_path):
    results = evaluate("expert", passes=3, deals="test:40", out=tmp_path)
    games, best = results.games, [solve(deal, passes=3).vegas_score for deal in results.games.deal]
    share = games["on_foundations"].sum() / sum((dollars + 52) / 5 for dollars in best)
    assert games["vegas_best"].tolist() == best and (games["vegas_score"] <= best).all()
    assert results.summary().loc["expert", "vegas_share"] == pytest.approx(share)
    for text in (repr(results), write_report(results, review=0).read_text(encoding="utf-8")):
        assert "of best" in text and f"{share:.1%}" in text


def test_there_is_no_verdict_for_other_deals_or_other_rules():
    last = deal_set("test")[9_999]
    assert shipped_verdict(last, Rules(draw=1)) in ("winnable", "unwinnable")
    assert shipped_verdict(last + 1) is None
    assert shipped_verdict(7) is None
    for rules in ({"passes": 2}, {"worry_back": False}, {"split_runs": False}):
        assert shipped_verdict(last, **rules) is None


def test_winnable_train_deals_are_a_pool():
    env = gym.make("Klondike-Draw3-v0", deals=winnable_deals(draw=3))
    for seed in range(30):
        env.reset(seed=seed)
        assert env.unwrapped.deal in deal_set("train")
        assert shipped_verdict(env.unwrapped.deal, draw=3) == "winnable"


def test_an_unknown_set_is_named():
    with pytest.raises(ValueError, match="'train', not 'training'"):
        winnable_deals("training")

import gymnasium as gym
import pytest

from klondike_agents.solver import shipped_verdict, solve, winnable_deals
from klondike_env import Rules, deal_set

SETS = ["test", "validation", "train"]


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(("draw", "published"), [(1, 0.905), (3, 0.819)])
def test_the_shipped_verdicts_are_the_solvers_and_meet_the_published_ceiling(name, draw, published):
    deals = deal_set(name)[:10_000]
    for deal in deals[::167]:
        verdict = solve(deal, draw=draw, seconds=None, nodes=10_000).verdict
        assert verdict in ("unknown", shipped_verdict(deal, draw=draw))
    assert len(winnable_deals(name, draw=draw)) / len(deals) == pytest.approx(published, abs=0.012)


def test_there_is_no_verdict_for_other_deals_or_other_rules():
    last = deal_set("test")[9_999]
    assert shipped_verdict(last, Rules(draw=1)) in ("winnable", "unwinnable")
    assert shipped_verdict(last + 1) is None
    assert shipped_verdict(7) is None
    for rules in ({"passes": 3}, {"worry_back": False}, {"split_runs": False}):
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

"""Luck has mean zero whatever the judge says, so taking it out narrows and never misleads."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from klondike_agents import load
from klondike_agents.learned.luck import LuckEstimator
from klondike_agents.learned.shipped import value_weights
from klondike_env import Game, KlondikeEnv, Rules, parse_move
from klondike_training import evaluate, load_results, write_report
from klondike_training.evaluation import luck
from klondike_training.evaluation.statistics import estimate_adjusted_rate
from processes import run_klondike

SMALL_GAME = "Foundations: 8H 9D KC KS\nStock: <TD> <KD>\n1: <{}> <{}> <{}> QH\n2: <{}> <{}> JD"


def nonsense(rules):
    weights, rng = value_weights(rules), np.random.default_rng(0)
    arrays = {name: rng.permuted(array) for name, array in weights.arrays.items()}
    return replace(weights, arrays=arrays)


def actions_of(agent, game):
    env, over = KlondikeEnv(**vars(game.rules)), False
    observation, info = env.reset(options={"position": game})
    agent.reset(0)
    while not over:
        observation, _, over, _, info = env.step(agent.act(observation, info["action_mask"]))
    return [parse_move(move) for move in env.game.moves]


@pytest.mark.parametrize("rules", [Rules(3), Rules(1, passes=1), Rules(split_runs=False)], ids=str)
@pytest.mark.parametrize("weights", [value_weights, nonsense])
def test_over_every_order_of_a_small_game_the_luck_sums_to_nothing(rules, weights):
    judge, agent, lucks = LuckEstimator(rules, weights(rules)), load("expert", **vars(rules)), []
    for cards in permutations(["9H", "TH", "JH", "KH", "QD"]):
        text = SMALL_GAME.format(*cards).replace("QH\n", "QH\n3: KC\n").replace("9D KC", "9D QC")
        game = Game.from_text(text, rules)
        lucks.append(judge.luck_of_cards(game.state, actions_of(agent, game)))
    assert np.std(lucks) > 1e-5
    assert np.mean(lucks) == pytest.approx(0, abs=1e-12)


@pytest.fixture(scope="module")
def many():
    """The wins of 3,000 games, and their luck by the shipped judge."""
    games, _, luck_of, _ = evaluate("ppo", draw=1, deals="0:3000").played("ppo")
    return games["won"].to_numpy(float), luck_of()


def test_intervals_of_disjoint_sets_cover_and_are_narrower(many):
    won, lucks = many
    assert abs(lucks.mean()) < 3 * lucks.std() / len(lucks) ** 0.5
    truth = luck.without_luck(won, lucks).mean()
    sets = [
        luck.without_luck(*each)
        for each in zip(won.reshape(-1, 50), lucks.reshape(-1, 50), strict=True)
    ]
    assert (
        np.mean([low <= truth <= high for _, low, high in map(estimate_adjusted_rate, sets)])
        >= 0.88
    )
    assert np.var(sets) < won.var() / 3


def test_a_bad_judge_gives_a_wider_interval_and_no_wrong_one(many):
    results, judge = (
        evaluate("ppo", draw=1, deals="0:400"),
        LuckEstimator(Rules(1), nonsense(Rules(1))),
    )
    games = results.games
    lucks = [
        judge.luck(row.deal, list(map(parse_move, row.moves.split()))) for row in games.itertuples()
    ]
    bad = estimate_adjusted_rate(luck.without_luck(games["won"].to_numpy(float), np.array(lucks)))
    (good,), (raw,) = (results.summary(adjusted=each).itertuples() for each in (True, False))
    assert good.high - good.low < bad.high - bad.low <= 1.01 * (raw.high - raw.low)
    assert bad.low < luck.without_luck(*many).mean() < bad.high


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    agents = {"m/0": "expert", "m/1": "tactics", "m/2": "greedy", "ppo": "ppo", "random": "random"}
    return evaluate(agents, draw=1, deals="test:100", out=tmp_path_factory.mktemp("luck")).folder


def test_every_table_has_the_raw_columns_and_says_that_it_is_adjusted(run):
    results = load_results(run)
    for table in results.summary, results.paired, results.by_method:
        raw, adjusted = table(), table(adjusted=True)
        assert list(adjusted) == list(raw)
        assert (adjusted.columns.name, raw.columns.name) == ("luck-adjusted", None)
        assert (adjusted.high - adjusted.low).mean() < (raw.high - raw.low).mean()
    raw, adjusted = results.summary(), results.summary(adjusted=True)
    assert adjusted.loc["random"].tolist() == raw.loc["random"].tolist()
    assert adjusted.wins.equals(raw.wins)
    assert results.paired(adjusted=True).only_agent.equals(results.paired().only_agent)
    assert "Win rate | 95% interval | Luck-adjusted win rate" in results.table(adjusted=True)
    assert "adjusted_win_rate_low" in results.table("csv", adjusted=True)


def test_with_limited_passes_the_dollars_are_adjusted():
    results = evaluate("expert", draw=1, passes=3, deals="0:200")
    (raw,), (adjusted,) = (results.summary(adjusted=each).itertuples() for each in (False, True))
    assert adjusted.vegas_high - adjusted.vegas_low < 0.9 * (raw.vegas_high - raw.vegas_low)
    assert adjusted.vegas_score == results.by_method(adjusted=True).vegas_score.item()


def test_the_luck_is_worked_out_once_and_again_if_its_file_is_damaged(run, monkeypatch):
    first = load_results(run).summary(adjusted=True)
    with monkeypatch.context() as patch:
        patch.delattr(LuckEstimator, "luck")
        assert load_results(run).summary(adjusted=True).equals(first)
    (file,) = run.glob("luck-*.json")
    file.write_text(file.read_text()[:99])
    assert load_results(run).summary(adjusted=True).equals(first)


def test_the_commands_show_it_beside_the_raw_figure(run, tmp_path, capsys):
    command = ["evaluate", "expert", "tactics", "--deals", "0:30", "--adjusted", "--out", tmp_path]
    out = run_klondike(capsys, *command).out
    assert out.index("win rate") < out.index("luck-adjusted win rate") < out.index("adjusted lead")
    assert "uck-adjusted" not in write_report(run, out=tmp_path / "raw.html", review=0).read_text()
    assert (
        run_klondike(
            capsys, "report", run, "--adjusted", "--review", 0, "--out", tmp_path / "a.html"
        ).status
        == 0
    )
    assert "luck-adjusted win rate" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize("deals", [[3, 7, 12], [list(range(52))]])
def test_deals_that_may_have_been_chosen_by_their_cards_are_refused(deals, tmp_path, capsys):
    with pytest.raises(ValueError, match="chosen by its cards"):
        evaluate("expert", deals=deals).summary(adjusted=True)
    command = ["evaluate", "expert", "--deals", "3,7", "--adjusted", "--out", tmp_path / "run"]
    assert "chosen by its cards" in run_klondike(capsys, *command).error
    assert not (tmp_path / "run").exists()


def test_a_row_with_an_illegal_move_is_refused():
    with pytest.raises(ValueError, match="KS-up where that is not legal"):
        LuckEstimator(Rules()).luck(0, [parse_move("KS-up")])


@pytest.mark.filterwarnings("error")
def test_a_hopeless_position_is_judged_without_an_overflow():
    results = evaluate("expert", deals=[2_000_000_215], split_runs=False, worry_back=False)
    assert np.isfinite(results.played("expert").luck()).all()


def test_luck_is_judged_on_no_more_threads_than_jobs(tmp_path, monkeypatch):
    asked, open_workers = [], luck.open_workers
    monkeypatch.setattr(luck, "open_workers", lambda jobs: asked.append(jobs) or open_workers(jobs))
    evaluate("expert", deals="0:2", jobs=1, out=tmp_path).summary(adjusted=True)
    load_results(tmp_path, jobs=3).summary(adjusted=True)
    assert asked == [1, 3]

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest

import twin
from klondike_agents import BatchedAgent, load
from klondike_env import CONCEDE, DRAW, deck_of
from klondike_training import evaluate, load_results
from playing import first_in_mask, moves_of, untimed
from processes import count_lines, run_klondike

pytestmark = pytest.mark.quick

BASELINES = ["random", "greedy", "tactics", "expert"]
TABLE_PLAYERS = ["random", "tactics", "expert"]


@pytest.fixture(scope="module")
def usual():
    return evaluate(BASELINES, deals="0:40", jobs=1)


@pytest.mark.parametrize(
    ("agents", "rules"),
    [
        (BASELINES, {"draw": 1}),
        (BASELINES, {"draw": 3, "worry_back": False}),
        (TABLE_PLAYERS, {"draw": 1, "passes": 1}),
        (TABLE_PLAYERS, {"draw": 3, "passes": 3, "split_runs": False}),
    ],
)
def test_every_row_is_what_its_moves_give_on_the_twin(agents, rules):
    games = evaluate(agents, deals="0:10", **rules).games
    assert len(games) == 10 * len(agents)
    for row in games.itertuples():
        end = twin.replay(row.deal, row.moves, **rules)
        assert (row.won, row.end_reason == "won") == (end.won, end.won)
        assert (row.face_down, row.on_foundations) == (end.cards_face_down, end.cards_up)
        assert (row.score, row.vegas_score) == (end.score, end.vegas_score)
        assert row.move_count == len(row.moves.split())


def test_a_row_is_the_game_that_its_spec_and_seed_give_one_step_at_a_time(usual):
    for row in usual.games.query("deal < 5").itertuples():
        agent = load(row.spec, **asdict(usual.rules))
        assert moves_of(agent, row.deal, row.seed) == row.moves


@pytest.mark.parametrize("options", [{"jobs": 3}, {"batch_size": 1, "jobs": 1}, {"batch_size": 7}])
def test_the_games_do_not_depend_on_how_the_work_is_split(usual, options):
    assert untimed(evaluate(BASELINES, deals="0:40", **options)) == untimed(usual)


def test_any_executor_can_play(usual):
    with ThreadPoolExecutor(2) as executor:
        assert untimed(evaluate(BASELINES, deals="0:40", cluster=executor)) == untimed(usual)


def test_a_game_depends_on_the_seed_and_not_on_the_other_deals(usual):
    moves = usual.row("random", 9)["moves"]
    assert evaluate("random", deals=[30, 9]).row("random", 9)["moves"] == moves
    assert evaluate("random", deals=[30, 9], seed=1).row("random", 9)["moves"] != moves


def test_an_agent_is_not_told_the_deal_through_its_seed(usual):
    games = usual.games.query("agent == 'random'")
    assert (games["seed"] - games["deal"]).nunique() == games["seed"].nunique() == 40


def test_deals_keep_their_order_and_all_their_digits(tmp_path):
    deals = [2**64 - 1, 7, 2**63 + 1, 3]
    evaluate("expert", deals=deals, out=tmp_path)
    assert load_results(tmp_path).games["deal"].tolist() == deals


def test_a_deck_is_played_like_its_number(tmp_path):
    evaluate("expert", deals=[5, deck_of(5)], out=tmp_path)
    results = load_results(tmp_path)
    assert results.row("expert", deck_of(5))["moves"] == results.row("expert", 5)["moves"]


def test_each_way_to_lose_has_its_name():
    agents = {"quits": lambda *_: CONCEDE, "draws": lambda *_: DRAW}
    games = evaluate(agents, deals=[0, 46]).games
    assert games["end_reason"].tolist() == ["conceded", "conceded", "step_limit", "locked"]
    assert games["move_count"].tolist() == [0, 0, 1000, 8]


def test_planning_applies_to_functions_and_is_kept_in_the_spec():
    results = evaluate(["playing:first_in_mask", "expert"], deals=[1], planning=True)
    mine, expert = results.games.itertuples()
    assert (mine.spec, expert.spec) == ("playing:first_in_mask:planning=true", "expert")
    assert mine.moves.startswith("draw " * 8)
    assert moves_of(load(mine.spec), 1) == mine.moves
    assert "first_in_mask (planning)" in repr(results)


def test_an_agent_with_state_gets_its_games_one_by_one_and_in_order():
    class Diary:
        def __init__(self):
            self.entries = []

        def reset(self, seed):
            self.entries.append(seed)

        def act(self, observation, mask):
            self.entries.append("act")
            time.sleep(0.001)
            return CONCEDE

    diary = Diary()
    seeds = evaluate(diary, deals="0:20", jobs=4).games["seed"]
    assert diary.entries == [entry for seed in seeds for entry in (seed, "act")]


def test_a_batched_agent_may_scribble_on_what_it_is_given():
    class Scribbler(BatchedAgent):
        name = "first_in_mask"

        def start(self, seeds):
            def policy(games, observations, masks):
                actions = np.argmax(masks, axis=1)
                games[:], observations[:], masks[:] = 10**9, np.nan, True
                return actions

            return policy

    tidy = evaluate(first_in_mask, deals="0:5")
    assert untimed(evaluate(Scribbler(), deals="0:5")) == untimed(tidy)


def test_seconds_count_an_agents_work_and_its_waiting():
    def worker(observation, mask):
        start = time.thread_time()
        while time.thread_time() < start + 0.05:
            pass
        return CONCEDE

    def sleeper(observation, mask):
        time.sleep(0.1)
        return CONCEDE

    seconds = evaluate([worker, sleeper], deals=[0], jobs=1).summary()["seconds"]
    assert seconds["worker"] >= 0.05
    assert seconds["sleeper"] >= 0.09


def test_seconds_leave_out_compiling():
    import numba

    def compiler(observation, mask):
        start = time.thread_time()
        action = numba.njit(lambda: CONCEDE)()
        spent.append(time.thread_time() - start)
        return action

    spent = []
    assert evaluate(compiler, deals=[0]).games["seconds"][0] < spent[0] / 2


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        ([], {}, "no agents"),
        (["expert", "expert"], {}, "two agents are called expert"),
        ({"a\nb": "expert"}, {}, "printable"),
        (["expert", "gready"], {}, "unknown agent 'gready'"),
        ("expert", {"deals": "1,2,1"}, "deal 1 is listed 2 times"),
        ("expert", {"jobs": 0}, "jobs must be"),
        ("expert", {"seed": -1}, "seed must be"),
        ("expert", {"batch_size": 0}, "batch_size must be"),
        ("expert", {"move_seconds": float("nan")}, "move_seconds must be"),
    ],
)
def test_a_bad_argument_leaves_nothing_behind(tmp_path, agents, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(agents, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_without_a_folder_nothing_is_written_or_shown(tmp_path, monkeypatch, capsys, usual):
    monkeypatch.chdir(tmp_path)
    evaluate("expert", deals="0:3")
    assert (list(tmp_path.iterdir()), *capsys.readouterr()) == ([], "", "")


def test_the_command_writes_the_games_and_prints_their_table(tmp_path, monkeypatch, capsys, usual):
    monkeypatch.chdir(tmp_path)
    ending = run_klondike(capsys, "evaluate", *BASELINES, "--deals", "0:40")
    assert ending.status == 0
    assert f"{usual.win_rate('expert'):.1%}" in ending.out
    assert untimed(load_results("runs/evaluate-1")) == untimed(usual)
    info = json.loads((tmp_path / "runs/evaluate-1/run.json").read_text())
    assert (info["format"], info["deals"], info["seed"], info["finished"]) == (1, "0:40", 0, True)
    assert info["rules"] == {"draw": 3, "passes": None, "worry_back": True, "split_runs": True}
    assert "numba" in info["versions"]


def test_the_command_passes_on_every_rule(tmp_path, capsys):
    flags = ["--draw", 1, "--passes", 2, "--no-worry-back", "--no-split-runs", "--seed", 4]
    run_klondike(capsys, "evaluate", "random", "--deals", "3", "--out", tmp_path, *flags)
    rules = {"draw": 1, "passes": 2, "worry_back": False, "split_runs": False}
    assert untimed(load_results(tmp_path)) == untimed(
        evaluate("random", deals=[3], seed=4, **rules)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["exprt"], "unknown agent 'exprt'"), (["expert", "--resume"], "--resume needs --out")],
)
def test_the_command_fails_in_one_line(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in run_klondike(capsys, "evaluate", *arguments).error
    assert list(tmp_path.iterdir()) == []


def test_a_slow_agents_rows_are_on_disk_while_it_plays_on(tmp_path):
    def slow(observation, mask):
        time.sleep(0.3)
        written.append(count_lines(tmp_path / "games.jsonl"))
        return CONCEDE

    written = []
    evaluate(slow, deals="0:5", out=tmp_path)
    assert written[-1] >= 3

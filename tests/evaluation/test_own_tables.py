"""Agents that take other observations, answer in words, or trained at another table."""

import re
import threading

import numpy as np
import pytest

from klondike_agents import BatchedAgent, load, planning
from klondike_agents.wrappers import as_batched
from klondike_env import CONCEDE, DRAW, Game, move_text
from klondike_training import Run, evaluate, load_results, replay
from klondike_training.report.comparison import compare
from klondike_training.runs.folder import read_run
from playing import first_in_mask, moves_of, steps_of, untimed

SHORT = {"deals": "0:3", "max_episode_steps": 40}


class Watcher:
    """Plays the first move in the mask, and keeps what it was shown."""

    def __init__(self, observation=None):
        self.observation, self.shown = observation, []

    def reset(self, seed):
        pass

    def act(self, observation, mask):
        self.shown.append((observation, mask))
        return first_in_mask(observation, mask)


def shown_by_environment(deal, **keywords):
    return [step[:2] for step in steps_of(Watcher(), {"deal": deal}, **keywords)]


@pytest.mark.parametrize("play", [lambda a, **k: evaluate(a, deals=[2], **k), replay])
@pytest.mark.parametrize(
    ("kind", "table"),
    [
        ("cards", {}),
        ("visible", {"repeats": "allow"}),
        ("pixels", {}),
        ("text", {"repeats": "allow"}),
    ],
)
def test_an_agent_is_shown_what_its_environment_showed(play, kind, table):
    table = table | {"max_episode_steps": 30}
    expected = shown_by_environment(2, observation=kind, **table)
    table |= {"deal": 2, "hindsight": False} if play is replay else {}
    says, silent = Watcher(kind), Watcher()
    play(says, **table)
    play(silent, observation=kind, **table)
    np.testing.assert_equal([says.shown, silent.shown], [expected, expected])


@pytest.mark.parametrize(("kind", "repeats"), [("cards", "allow"), ("text", "mask")])
def test_a_planning_agent_is_shown_what_the_planning_ids_show(kind, repeats):
    agent = Watcher(kind)
    evaluate(agent, deals=[2], planning=True, repeats=repeats, max_episode_steps=300)
    expected = shown_by_environment(2, planning=True, observation=kind, repeats=repeats)
    assert len(agent.shown) > 5
    np.testing.assert_equal(agent.shown, expected[: len(agent.shown)])


def test_the_adapter_shows_its_agent_the_observation_that_it_takes():
    direct, adapted = Watcher("cards"), Watcher("cards")
    moves = moves_of(planning(adapted), 2)
    assert evaluate(direct, deals=[2], planning=True).games.moves[0] == moves
    np.testing.assert_equal(adapted.shown, direct.shown)


def test_shipped_agents_keep_their_own_observation_beside_another():
    results = evaluate(["expert", first_in_mask], observation="visible", **SHORT)
    taken = [entry["observation"] for entry in results.info["agents"].values()]
    assert taken == ["features", "visible"]
    assert untimed(results)[:3] == untimed(evaluate("expert", **SHORT))


@pytest.mark.parametrize(
    ("agent", "keywords", "message"),
    [
        (Watcher("pixel"), {}, "an agent's observation must be .*'pixels'"),
        (Watcher("visible"), {"planning": True}, "hides the stock"),
        (first_in_mask, {"planning": True, "observation": "pixels"}, "hides the stock"),
        ("expert", {"observation": "text"}, "no agent would get observation='text'"),
        ("expert", {"repeats": "ban"}, "repeats must be"),
        ("expert", {"illegal": "skip"}, "illegal must be"),
        ("expert", {"max_episode_steps": 0}, "max_episode_steps must be"),
    ],
)
def test_a_table_that_cannot_be_is_refused_before_anything_is_written(
    tmp_path, agent, keywords, message
):
    with pytest.raises(ValueError, match=message):
        evaluate(agent, out=tmp_path / "run", **keywords)
    assert not (tmp_path / "run").exists()


def first_on_offer(prompt, mask):
    """Stands in for a language model: it reads the prompt alone, and writes carelessly."""
    name = re.search(r"draw|concede|\w\w-\w+", prompt.rpartition(":")[2])[0]
    return f" {name.lower().replace('-', ' ').replace('t', '10', name[0] == 'T')}\n"


first_on_offer.observation = "text"


@pytest.mark.parametrize("is_planning", [False, True])
def test_a_moves_name_plays_as_its_action(is_planning):
    table = {"deals": "0:6", "max_episode_steps": 120, "planning": is_planning}
    by_name, by_action = (evaluate({"a": a}, **table) for a in (first_on_offer, first_in_mask))
    assert untimed(by_name) == untimed(by_action)


def test_every_name_in_a_game_is_read_as_its_own_move():
    expert = load("expert")

    class Spoken:
        reset = expert.reset

        def act(self, observation, mask):
            return move_text(expert.act(observation, mask))

    spoken = evaluate(Spoken(), deals="0:12").games.moves
    assert list(spoken) == list(evaluate("expert", deals="0:12").games.moves)
    assert moves_of(as_batched(Spoken()), 0) == spoken[0]


def test_columns_may_be_named_by_number_whatever_the_observation():
    column = next(n for n, cards in enumerate(Game.deal(0).piles.columns, 1) if cards[-1] == 0)
    table = {"deals": [0], "max_episode_steps": 1, "observation": "pixels"}
    assert evaluate(lambda *_: f"{column} up", **table).games.moves[0] == "AH-up"


@pytest.mark.parametrize("answer", ["I would rather not", "KH up", "", None, 999, DRAW - 3])
@pytest.mark.parametrize("is_planning", [False, True])
def test_a_bad_answer_can_lose_the_game_instead_of_the_run(answer, is_planning):
    table = {"deals": [0, 1], "planning": is_planning, "max_episode_steps": 20}
    with pytest.raises(ValueError, match=r"deal 0, move \d+: (returned|chose)"):
        evaluate(lambda *_: answer, **table)
    lost = evaluate(lambda *_: answer, illegal="terminate", **table).games
    assert list(lost.end_reason) == ["illegal"] * 2
    assert list(lost.move_count) == [8 * is_planning] * 2
    ignored = evaluate(lambda *_: answer, illegal="ignore", **table).games
    assert list(ignored.end_reason) == ["step_limit"] * 2
    assert list(ignored.moves) == list(lost.moves)


def test_a_bad_answer_loses_only_its_own_game_and_an_exception_still_stops_the_run():
    class Mixed(BatchedAgent):
        def start(self, seeds):
            return lambda games, *_: [["concede", "nonsense", CONCEDE][game] for game in games]

    games = evaluate(Mixed(), deals="0:3", illegal="terminate").games
    assert list(games.end_reason) == ["conceded", "illegal", "conceded"]
    with pytest.raises(ValueError, match="raised ZeroDivisionError"):
        evaluate(lambda *_: 1 / 0, deals=[0], illegal="terminate")


def test_a_lost_game_is_replayed_as_it_was_recorded():
    shown = replay(lambda *_: "pass", deal=0, illegal="terminate", planning=True, hindsight=False)
    assert "lost after 8 moves (illegal)" in str(shown)


def test_an_agent_that_waits_has_a_game_under_way_for_each_job():
    everyone = threading.Barrier(12, timeout=30)

    class Remote:
        thread_safe = True

        def reset(self, seed):
            self.answers = ["concede", "draw"]

        def act(self, observation, mask):
            everyone.wait()
            return self.answers.pop()

    assert list(evaluate(Remote(), deals="0:24", jobs=12).games.moves) == ["draw"] * 24


def test_an_async_agent_is_told_what_to_write_instead():
    async def remote(observation, mask):
        return DRAW

    with pytest.raises(ValueError, match=r"cannot be async: .* thread_safe = True"):
        evaluate(remote, illegal="terminate")


@pytest.mark.parametrize(
    "change", [{"repeats": "allow"}, {"illegal": "terminate"}, {"max_episode_steps": np.int64(9)}]
)
def test_runs_at_another_table_are_neither_paired_nor_resumed(tmp_path, change):
    ((name, value),) = change.items()
    usual = evaluate("expert", deals="0:3")
    evaluate("tactics", deals="0:3", out=tmp_path, **change)
    assert read_run(tmp_path)[name] == value
    first, second = compare([usual, load_results(tmp_path)])
    assert (name in first.title, f"{name}={value}" in second.title) == (False, True)
    with pytest.raises(ValueError, match=f"started with {name} = "):
        evaluate("tactics", deals="0:3", out=tmp_path, resume=True)


def test_agents_with_different_observations_are_paired():
    runs = [
        evaluate({kind: first_in_mask}, observation=kind, **SHORT) for kind in ("cards", "text")
    ]
    assert len(compare(runs)) == 1


def test_a_row_from_another_table_is_replayed_with_its_rankings():
    results = evaluate("ppo", deals=[1], repeats="allow", max_episode_steps=25)
    for row in results.row("ppo", 1), results.games.iloc[0]:
        (game,) = replay(row, hindsight=False)._playthroughs
        assert len(game.game.moves) == 25
        assert game.decisions


def test_a_run_validates_at_its_own_table(tmp_path):
    table, agent = {"observation": "visible", "max_episode_steps": 5}, Watcher()
    with Run(tmp_path, deals=1, **table) as run:
        run.validate(agent, 0)
    np.testing.assert_equal(agent.shown, shown_by_environment(10**9, **table))
    with pytest.raises(ValueError, match="started with observation = "):
        Run(tmp_path, deals=1, resume=True)

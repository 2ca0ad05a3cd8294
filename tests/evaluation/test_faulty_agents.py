import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from klondike_agents import BatchedAgent
from klondike_env import CONCEDE, DRAW, Game, InputError, parse_move
from klondike_training import evaluate, load_results
from klondike_training.cli import main
from playing import first_in_mask, untimed
from processes import run_klondike, wait_until


def third_view(deal):
    game = Game.deal(deal)
    game.play("draw")
    game.play("draw")
    return game.observation()


def failing(fault):
    """An agent that draws three times and concedes, but does `fault()` on deal 12, move 3."""
    trap = third_view(12)

    def mine(observation, mask):
        if np.array_equal(observation, trap):
            return fault()
        return DRAW if len(Game.from_observation(observation).piles.waste) < 9 else CONCEDE

    return mine


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: 1 / 0, r"raised ZeroDivisionError: .* \(test_faulty_agents.py, line \d+\)"),
        (lambda: sys.exit(0), "raised SystemExit"),
        (lambda: parse_move("KH-up"), "chose KH-up, which is not legal; the mask has .*draw"),
        (lambda: 158, "returned 158; actions are"),
        (lambda: -1, "returned -1"),
        (lambda: 156.0, "returned 156.0"),
        (lambda: True, "returned True"),
        (lambda: None, "returned None"),
        (lambda: "KH up", "chose KH-up, which is not legal; the mask has .*draw"),
        (lambda: "I pass", "returned 'I pass'; .*draw"),
        (lambda: (DRAW, None), r"returned \(156, None\)"),
    ],
)
def test_a_fault_is_reported_with_the_deal_and_the_move(fault, message):
    with pytest.raises(ValueError, match=f"^mine, deal 12, move 3: {message}"):
        evaluate(failing(fault), deals="10:14")


def test_the_agents_own_exception_is_the_cause():
    with pytest.raises(ValueError) as failure:
        evaluate(failing(lambda: {}["key"]), deals=[12])
    assert isinstance(failure.value.__cause__, KeyError)


class Batched(BatchedAgent):
    def __init__(self, policy):
        self.policy = policy

    def start(self, seeds):
        return lambda games, observations, masks: self.policy(observations, masks)


def test_the_game_at_fault_is_found_within_a_batch():
    one = failing(lambda: 1 / 0)
    agent = Batched(lambda observations, masks: list(map(one, observations, masks)))
    with pytest.raises(ValueError, match="deal 12, move 3: raised ZeroDivisionError"):
        evaluate(agent, deals="10:14")


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([CONCEDE], r"a batch of 4 that starts with deal 10, move 1: .* shape \(4,\)"),
        ([-1] * 4, "deal 10, move 1: returned -1; actions are 0 to 157"),
    ],
)
def test_a_batch_needs_one_action_for_each_game(actions, message):
    with pytest.raises(ValueError, match=message):
        evaluate(Batched(lambda *_: actions), deals="10:14")


def test_an_agent_that_never_answers_is_reported():
    release = threading.Event()
    try:
        with pytest.raises(ValueError, match=r"deal 12, move 3: no answer in 0\.5 s"):
            evaluate(failing(release.wait), deals=[12], move_seconds=0.5)
        assert len(evaluate(first_in_mask, deals=[12]).games) == 1  # nothing stays locked
    finally:
        release.set()


def test_an_agent_that_answers_too_late_is_not_asked_again():
    release, threads = threading.Event(), []

    def late(observation, mask):
        threads.append(threading.current_thread())
        release.wait()
        return DRAW

    with pytest.raises(ValueError, match="deal 12, move 1: no answer"):
        evaluate(late, deals=[12], move_seconds=0.5)
    release.set()
    wait_until(lambda: not threads[0].is_alive(), seconds=10)
    assert len(threads) == 1


def test_an_endless_loop_is_reported_and_ends_with_the_command(tmp_path):
    (tmp_path / "mine.py").write_text("def spin(observation, mask):\n    while True: pass\n")
    command = [sys.executable, "-c", "from klondike_training.cli import main; main()", "evaluate"]
    command += ["mine.py:spin", "--deals", "12", "--move-seconds", "0.5"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert ended.returncode == 1
    assert "deal 12, move 1: no answer in 0.5 s" in ended.stderr


def test_the_limit_is_for_a_move_and_not_for_a_game():
    def slow(observation, mask):
        threading.Event().wait(0.1)
        return DRAW

    assert evaluate(slow, deals=[46], move_seconds=0.5).games["move_count"][0] == 8


def test_the_games_before_a_fault_are_kept_for_the_mended_agent(tmp_path):
    with pytest.raises(ValueError, match="deal 12"):
        evaluate(failing(lambda: None), deals="10:14", out=tmp_path)
    assert load_results(tmp_path).games["deal"].tolist() == [10, 11]
    mended = failing(lambda: DRAW)
    resumed = evaluate(mended, deals="10:14", out=tmp_path, resume=True)
    assert untimed(resumed) == untimed(evaluate(mended, deals="10:14"))


@pytest.mark.parametrize(
    "fault", [lambda: parse_move("no"), lambda: np.stack([]), lambda: statistics.mean([])]
)
def test_a_fault_inside_a_library_points_to_the_users_line(fault):
    line = fault.__code__.co_firstlineno
    with pytest.raises(ValueError, match=rf"\(test_faulty_agents.py, line {line}\)$"):
        evaluate(failing(fault), deals=[12])


def test_a_function_with_the_wrong_parameters_is_named():
    with pytest.raises(ValueError, match=r"lambda, deal 12, move 1: .* but 2 were given"):
        evaluate(lambda observation: DRAW, deals=[12])


@pytest.mark.parametrize(
    ("name", "value"), [("plays", "Planning"), ("batch_size", 0), ("batch_size", None)]
)
def test_an_attribute_that_means_nothing_is_refused(name, value):
    agent = Batched(lambda observations, masks: masks.argmax(axis=1))
    setattr(agent, name, value)
    with pytest.raises(ValueError, match=f"an agent's {name} must be"):
        evaluate(agent, deals=[12])


def test_a_module_with_a_name_like_ours_is_still_the_users():
    assert type("Mine", (Batched,), {"__module__": "klondike_mine"})(None).runs_user_code


@pytest.mark.parametrize(
    "source",
    [
        "def act(observation, mask):\n    return int('seven')\n",
        "class act:\n    def __init__(self):\n        int('seven')\n",
        "int('seven')\n",
    ],
    ids=["playing", "constructing", "importing"],
)
def test_the_command_leaves_an_exception_in_a_users_code_its_traceback(tmp_path, source):
    (file := tmp_path / f"crash_{len(source)}.py").write_text(source)
    with pytest.raises(ValueError, match="seven") as failure:
        main(["evaluate", f"{file}:act", "--deals", "3", "--out", str(tmp_path / "run")])
    assert not isinstance(failure.value, InputError)
    assert str(failure.value.__cause__).startswith("invalid literal")


@pytest.mark.parametrize(
    ("name", "message"), [("act", "chose KH-up"), ("typo", "has no attribute 'typo'")]
)
def test_a_bad_answer_or_name_is_one_line(tmp_path, capsys, name, message):
    (file := tmp_path / f"wrong_{name}.py").write_text("def act(*_): return 'KH-up'\n")
    ending = run_klondike(capsys, "evaluate", f"{file}:{name}", "--out", tmp_path / "run")
    assert message in ending.error


def test_the_time_that_an_agent_waits_for_another_thread_is_counted():
    with ThreadPoolExecutor(1) as elsewhere:

        def waits(observation, mask):
            elsewhere.submit(time.sleep, 0.02).result()
            return DRAW

        games = evaluate(waits, deals=[46], jobs=1).games
    assert games.seconds[0] >= 0.02 * games.answers[0] > 0


@pytest.mark.parametrize("planning", [False, True])
def test_a_model_that_is_asked_again_is_told_why_once(planning):
    answers, prompts = iter(["KD-gap", "Let me think.", 30, "AH-up", "concede"]), []

    def ask(prompt, mask):
        prompts.append(prompt.splitlines())
        return next(answers)

    how = {"observation": "text", "illegal": "ignore", "planning": planning}
    row = evaluate(ask, deals=[7], **how).games.iloc[0]
    assert row.illegal_texts == ["KD-gap", "Let me think.", "30"]
    first, *again, after_a_move = prompts
    for prompt, answer in zip(again, row.illegal_texts, strict=True):
        assert answer in prompt[-2] and "was not played" in prompt[-2]
        assert [*prompt[:-2], prompt[-1]] == first
    assert not any("was not played" in line for line in after_a_move)

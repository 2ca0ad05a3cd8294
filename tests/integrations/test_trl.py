"""TRL's GRPO trains a real small model, on games and on single decisions."""

import functools
import runpy
from collections import Counter

import pandas as pd
import pytest
from safetensors import safe_open

from klondike_env import TextGame, deal_set

pytestmark = pytest.mark.heavy


def has_changed(folder, model):
    from huggingface_hub import hf_hub_download

    files = f"{folder}/model.safetensors", hf_hub_download(model, "model.safetensors")
    after, before = (safe_open(file, "pt").get_tensor("model.norm.weight") for file in files)
    return after.isfinite().all() and (after != before).any()


def test_the_rollouts_of_a_group_play_one_deal_and_update_the_model(
    example, run, small_model, monkeypatch
):
    script, prompts, replies = example("trl_games.py", "trl"), [], []

    def watch(method, returned):
        @functools.wraps(method)  # TRL describes a tool by its signature and its docstring
        def watched(*arguments, **keywords):
            returned.append(method(*arguments, **keywords))
            return returned[-1]

        monkeypatch.setattr(TextGame, method.__name__, watched)

    expected = TextGame(planning=True, patience=16).reset(deal=deal_set("train")[0])
    watch(TextGame.reset, prompts)
    watch(TextGame.play, replies)
    run(script, f"{small_model} --steps 1 --rollouts 4 --moves 1 --out model")
    assert Counter(prompts) == {expected: 4}
    assert len(replies) == 4
    assert not all(reply.startswith("Not played") for reply in replies)
    assert has_changed("model", small_model)


def test_decisions_reward_each_move_on_offer(example):
    script = runpy.run_path(example("trl_decisions.py", "trl"))
    rows = script["decisions"]("validation:30", draw=3)
    assert len(rows) == len(set(rows["deal"]) & set(deal_set("validation")[:30])) > 20
    for row in rows:
        assert row["prompt"].endswith(f"Moves: {', '.join(row['moves'])}")
        assert len(row["rewards"]) == len(row["moves"]) > 1
        assert 0 <= min(row["rewards"]) <= max(row["rewards"]) <= 1
    best = [row["moves"][row["rewards"].index(max(row["rewards"]))] for row in rows]
    assert script["summary"](best, rows)["cost"] == "0.0 ± 0.0"

    rows = {"moves": [["AH-up", "2H-3S"]] * 4, "rewards": [[0.5, 0.3]] * 4}
    answers = ["**AH-up**", "Move: 2h-3s", "AH-up, 2H-3S", "KS-gap"]
    assert script["win_chance"](answers, **rows) == [0.5, 0.3, -1, -1]
    summary = script["summary"](answers, rows)
    assert [figure.split()[0] for figure in summary.values()] == ["50.0", "30.0", "10.0"]


def test_training_on_decisions_reports_beside_the_shipped_agents(example, run, small_model):
    script = example("trl_decisions.py", "trl")
    printed = run(script, f"{small_model} --no-rules --steps 1 --deals validation:3 --out model")
    assert has_changed("model", small_model)
    answers = pd.read_json("model/answers.json", convert_axes=False)
    assert {int(deal) for deal in answers.index} <= set(deal_set("validation")[:3])
    for name in ("before training", "after training", "random", "expert", "value"):
        assert f"\n{name} " in printed
        assert answers[name].str.strip().all()

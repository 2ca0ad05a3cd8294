from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax

from klondike_agents import load
from klondike_agents.learned.shipped import SHIPPED
from klondike_agents.network.features import Features, features_of
from klondike_agents.network.weights import Weights
from klondike_env import ACTIONS, CONCEDE, KlondikeVectorEnv
from klondike_training import train_ppo
from klondike_training.train.architecture import Architecture
from klondike_training.train.settings import PPOSettings
from klondike_training.train.teaching import CloningTeacher, ValueGuidedTeacher, teacher_for

VALUE, POLICY = SHIPPED / "value-draw1.safetensors", SHIPPED / "ppo-draw1.safetensors"


@pytest.fixture(scope="module")
def positions():
    """Some way into their games, with their masks and the moves that the value prefers."""
    envs, random = KlondikeVectorEnv(300, draw=1, planning=True), np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    for _ in range(8):
        masks = info["action_mask"]
        observations, *_, info = envs.step((masks * random.random(masks.shape)).argmax(1))
    player, games = load(VALUE, draw=1, moves="planning", search=False), np.arange(envs.num_envs)
    preferred = player.start(games)(games, observations, info["action_mask"])
    return [each[preferred != CONCEDE] for each in (observations, info["action_mask"], preferred)]


def zeros_in(path, name):
    weights = Weights.read(path)
    return replace(weights, arrays=weights.arrays | {name: np.zeros_like(weights.arrays[name])})


@pytest.mark.parametrize(
    ("start", "teacher", "kind"),
    [
        (POLICY, VALUE, ValueGuidedTeacher),
        (None, VALUE, CloningTeacher),
        (VALUE, VALUE, CloningTeacher),
        (POLICY, POLICY, CloningTeacher),
        (SHIPPED / "ppo-draw3.safetensors", VALUE, CloningTeacher),
    ],
)
def test_only_a_policy_for_the_same_game_is_guided_by_the_value(start, teacher, kind):
    architecture = Architecture(PPOSettings.checked({"draw": 1, "start_from": start}))
    assert type(teacher_for(architecture, Weights.read(teacher))) is kind


def test_a_policy_for_split_runs_is_guided_under_whole_runs():
    settings = PPOSettings.checked({"draw": 1, "split_runs": False, "start_from": POLICY})
    assert type(teacher_for(Architecture(settings), Weights.read(VALUE))) is ValueGuidedTeacher


def test_a_policy_for_unlimited_passes_does_not_set_the_targets_for_one_pass():
    architecture = Architecture(PPOSettings.checked({"draw": 1, "passes": 1, "start_from": POLICY}))
    value = Weights.read(SHIPPED / "value-draw1-passes1.safetensors")
    assert type(teacher_for(architecture, value)) is CloningTeacher


def test_the_target_for_a_policy_without_preferences_is_the_best_afterstate(positions):
    teacher = ValueGuidedTeacher(Weights.read(VALUE), zeros_in(POLICY, "policy_head"), None)
    observations, masks, preferred = positions
    logits, masks = teacher.start(np.arange(len(masks)))(observations, masks)
    assert np.array_equal(np.where(masks, logits, -np.inf).argmax(1), preferred)


def test_a_guided_policy_pays_for_a_wrong_move_by_how_much_it_loses():
    teacher = ValueGuidedTeacher(Weights.read(VALUE), Weights.read(POLICY), None)
    policy = torch.tensor([[0.0, 20.0]] * 2).log_softmax(1)
    targets = torch.tensor([[0.0, -5.0], [0.0, -30.0]]).log_softmax(1)
    assert teacher.divergence(policy, targets).tolist() == pytest.approx([5, 30], abs=0.01)


def test_the_importance_weights_make_up_for_the_steps_that_are_left_out():
    steps, teacher = 20_000, ValueGuidedTeacher(Weights.read(VALUE), Weights.read(POLICY), None)
    masks, (own, targets) = np.ones((steps, ACTIONS), bool), np.zeros((2, steps, ACTIONS))
    is_off = np.arange(steps) % 4 == 0
    targets[is_off, 0] = 20
    random = np.random.default_rng(0)
    batch = teacher.batch_of(Features.array(steps), masks, own, targets, is_off, random)
    assert batch.weights[batch.returns].tolist() == [1] * is_off.sum()
    assert len(batch.weights) < steps / 3 + 200
    assert batch.weights.sum() == pytest.approx(steps, rel=0.05)


def test_a_policy_learns_what_its_teacher_prefers(tmp_path, positions):
    start = tmp_path / "start.safetensors"
    start.write_bytes(zeros_in(POLICY, "policy_head").to_bytes())
    sizes = {"steps": 2048, "games": 64, "rollout_steps": 8, "batch_size": 64, "epochs": 1}
    loop = {"algorithm": "threaded", "distillation_share": 1, **sizes}
    run = train_ppo(
        tmp_path / "run", draw=1, start_from=start, teacher=VALUE, validation_deals=1, **loop
    )
    observations, masks, preferred = positions
    _, logits = Weights.read(run / "last.safetensors").network()(features_of(observations))
    policy = softmax(np.where(masks, logits, -np.inf), 1)
    learned, at_first = policy[range(len(masks)), preferred].mean(), (1 / masks.sum(1)).mean()
    assert learned > at_first + 0.3

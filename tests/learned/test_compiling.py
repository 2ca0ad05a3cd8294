"""The networks' kernels under other compiler settings. Each case needs a new process."""

import json
import os
import subprocess
import sys

import pytest

NUMBERS = """
import json, torch
from klondike_agents import load
from klondike_agents.network.features import features_of
from klondike_agents.network.pytorch.running import arrays_of, pack
from klondike_agents.network.pytorch.modules import SmallNetwork, WideNetwork
from klondike_agents.network.wide import CompiledWide
from klondike_env import Game
from klondike_env.envs.threads import Threads
from klondike_training.train.compiled_gradients import differentiable

game = Game.deal(3)
for _ in range(9):
    game.play("draw")
observation, mask = game.observation(), game.action_mask()
numbers = [move.probability for move in load("ppo").ranked_moves(observation, mask)]
numbers += [move.win_chance for move in load("value").ranked_moves(observation, mask)[:1]]
torch.manual_seed(0)
features, network = features_of(observation[None]), SmallNetwork(True, layers=2)
numbers += [float(x.sum()) for x in CompiledWide(arrays_of(WideNetwork(True, 1, 128)))(features)]
values, logits = differentiable(network, pack(features), Threads())
(values.sum() + logits.square().sum()).backward()
numbers += [weights.grad.abs().sum().item() for weights in network.parameters()]
print(json.dumps(numbers))
"""


@pytest.mark.parametrize("setting", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_moves_and_gradients_are_the_same_with(setting, capsys):
    exec(NUMBERS, {})
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", NUMBERS]
    result = subprocess.run(command, env=os.environ | {setting: "1"}, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    assert json.loads(result.stdout) == pytest.approx(json.loads(capsys.readouterr().out), 1e-3)

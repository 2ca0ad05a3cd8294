"""RLlib's PPO with action masks."""

import re

import pytest

from klondike_env import KlondikeEnv

pytestmark = pytest.mark.heavy


def test_rllib_keeps_to_the_mask_and_learns(example, run, tmp_path, monkeypatch):
    script, in_mask, step = example("rllib_ppo.py", "ray"), [], KlondikeEnv.step

    def watched_step(env, action):
        in_mask.append(env.action_masks()[action])
        return step(env, action)

    monkeypatch.setattr(KlondikeEnv, "step", watched_step)
    monkeypatch.setenv("HOME", str(tmp_path))  # for Ray's token and its results
    # This process would ask cloud providers' metadata addresses, even with usage reports off.
    monkeypatch.setattr("ray._private.services.start_api_server", lambda *_, **__: (None, None))
    printed = run(script, "--draw 1 --steps 4096 --deals validation:100")
    assert len(in_mask) >= 4096
    assert all(in_mask)
    assert int(re.search(r"^ rllib-ppo +(\d+) ", printed, re.MULTILINE)[1]) > 30

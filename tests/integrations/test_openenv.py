"""The OpenEnv server, driven by OpenEnv's own client."""

import json
import re

import pytest

from klondike_env import Game, TextGame, move_text
from klondike_training import demonstrations

pytestmark = pytest.mark.heavy

DEAL = 1_234_567


def test_clients_play_separate_games_and_see_no_hidden_card(example, serve):
    server, address = serve(example("openenv_server.py", "openenv"), "--draw", "1")
    import psutil
    from openenv.core import GenericEnvClient

    sockets = psutil.Process(server.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]

    shown = demonstrations("greedy", draw=1, deals=[DEAL], planning=True)
    with (
        GenericEnvClient(base_url=address).sync() as first,
        GenericEnvClient(base_url=address).sync() as second,
    ):
        opening, other = first.reset(deal=DEAL), second.reset(seed=5)
        expected = TextGame(draw=1, planning=True, patience=60).reset(seed=5)
        assert other.observation["text"] == expected.lstrip()

        state, others_state = first.state(), second.state()
        sent = json.dumps([opening.observation, state])
        face_down = re.findall(r"<(\w\w)>", Game.deal(DEAL).to_text().partition("\n1:")[2])
        assert len(face_down) == 21
        assert not set(face_down) & set(re.findall(r"\w+", sent.replace("TD is the ten", "")))
        assert str(DEAL) not in sent
        assert state.keys() == {"episode_id", "step_count", "prompt"}

        refused = first.step({"move": "no idea at all"})
        assert (refused.reward, refused.done) == (0, False)
        assert refused.observation["text"].startswith("Not played")
        assert refused.observation["moves"] == opening.observation["moves"]

        results = [first.step({"move": move_text(action)}) for action in shown.actions]
        assert [result.reward for result in results] == pytest.approx(shown.rewards, abs=1e-6)
        assert [result.done for result in results] == shown.terminated.tolist()
        assert first.state()["step_count"] == 1 + len(results)
        assert second.state() == others_state

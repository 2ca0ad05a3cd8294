"""Klondike as an OpenEnv environment, for trainers of language models. It needs `openenv`.

    python examples/openenv_server.py --port 8000

Each client has a session with a game of its own:

    with GenericEnvClient(base_url="http://localhost:8000").sync() as game:
        moves = game.reset(seed=7).observation["moves"]
        result = game.step({"move": moves[0]})

The server has no authentication, so only this computer can reach it unless `--host` says otherwise.
"""

import uuid
from functools import partial

import typer
import uvicorn
from openenv.core import Action, Environment, Observation, State, create_app
from pydantic import Field

from klondike_env import TextGame


class Move(Action):
    move: str = Field(description="A move's name such as 7H-8S, or a model's whole answer.")


class Reply(Observation):
    text: str = Field(description="At first the rules and the position, and then what changed.")
    moves: list[str] = Field(description="The moves on offer.")


class View(State):
    """What the player knows. Clients can read it, so it has no unseen card and no deal number."""

    prompt: str = Field(description="The rules, the whole position and the moves on offer.")


class Klondike(Environment[Move, Reply, View]):
    """One session's game. It takes the keywords of `TextGame`."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, **keywords):
        super().__init__()
        self._game = TextGame(**keywords)
        self._episode_id, self._steps = None, 0

    def reset(self, seed=None, episode_id=None, deal=None):
        """Starts the game of `deal`, or else that of `seed`, or else a random one."""
        text = self._game.reset(deal=deal, seed=seed)
        self._episode_id, self._steps = episode_id or str(uuid.uuid4()), 0
        return self._reply(text.lstrip(), reward=None)

    def step(self, action, timeout_s=None):
        """Plays a move. An illegal one changes nothing, and the reply says why it is illegal."""
        before = self._game.reward
        text = self._game.play(action.move)
        self._steps += 1
        return self._reply(text, reward=self._game.reward - before)

    @property
    def state(self):
        prompt = self._game.observation
        return View(episode_id=self._episode_id, step_count=self._steps, prompt=prompt)

    def _reply(self, text, reward):
        over = self._game.over
        moves = [] if over else self._game.observation.rpartition("Moves: ")[2].split(", ")
        return Reply(text=text, moves=moves, reward=reward, done=over)


def main(
    draw: int = 3,
    planning: bool = True,
    patience: int = 60,
    sessions: int = typer.Option(64, help="The most clients at once."),
    host: str = "127.0.0.1",
    port: int = 8000,
):
    make = partial(Klondike, draw=draw, planning=planning, patience=patience)
    make().reset()  # compiles the game now, so that the first client does not wait
    app = create_app(make, Move, Reply, "klondike", max_concurrent_envs=sessions, state_cls=View)
    uvicorn.run(app, host=host, port=port)


if __name__ == "__main__":
    typer.run(main)

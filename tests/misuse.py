"""Every public way into a kernel, called with damaged arguments. Run it under bounds checks.

A call may answer or refuse, but the refusal must be a ValueError or a TypeError of Python's: an
IndexError is a kernel's overrun, and one of Numba's errors means that a wrong type reached it.
"""

import sys
import warnings
from dataclasses import asdict
from functools import cache, partial

import gymnasium as gym
import numpy as np
from numba.core.errors import NumbaError

from klondike_agents import load, win_chance
from klondike_env import (
    Game,
    Piles,
    Positions,
    afterstates,
    deck_of,
    env_id,
    outcomes,
    sample_actions,
    sample_worlds,
)
from klondike_env.encoders.registry import ENCODERS

ROWS = 3
TABLES = (
    {},
    {"planning": True},
    {"draw": 1},
    {"passes": 2},
    {"split_runs": False, "worry_back": False},
)
AGENTS = [  # each with its index in TABLES
    *((name, 0) for name in ("random", "expert", "tactics")),
    *((name, table) for name in ("greedy", "ppo") for table in (0, 1)),
    *(("value", table) for table in (0, 1, 3, 4)),
]
DTYPES = (bool, np.int8, np.uint8, np.int64, np.uint64, np.float16, ">f4", complex, object, str)
EXTREMES = (-1, 0, 1, 2, 52, 158, 255, 256, 2**31, 2**63 - 1, 0.5, 1e-30, 1e30, np.nan, -np.inf)


def choose(rng, options):
    return options[rng.integers(len(options))]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    memory = bytearray(b" " + array.tobytes())
    return np.frombuffer(memory, array.dtype, offset=1).reshape(array.shape)


def strided(array):
    return array.repeat(2, axis=-1)[..., ::2]


SAME_VALUES = (read_only, unaligned, strided, np.asfortranarray, np.ndarray.tolist)


def reshaped(rng, array):
    shapes = (array[1:], array[:0], array[0], array[None], array[..., 1:], array.T, array.ravel())
    return choose(rng, (*shapes, array.repeat(40, axis=0), np.zeros(()), None, "text"))


def retyped(rng, array):
    return array.astype(choose(rng, DTYPES))


def with_extreme(rng, array):
    value = np.asarray(choose(rng, EXTREMES))
    changed = array.astype(np.result_type(array, value))
    changed.flat[rng.integers(array.size)] = value
    return changed


def with_strays(rng, array):
    """Some entries take others' values, which keeps them in range."""
    share = choose(rng, (0.003, 0.03, 1))
    return np.where(rng.random(array.shape) < share, rng.choice(array.ravel(), array.shape), array)


def filled(rng, array):
    return np.full_like(array, rng.integers(2))


DAMAGES = (reshaped, retyped, with_extreme, with_strays, with_strays, filled)


@cache
def steps_at(table):
    """Observations and masks from all stages of random games."""
    envs, rng = gym.make_vec(env_id(3), ROWS, **TABLES[table]), np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    steps = []
    for _ in range(60):
        steps.append((observations, info["action_mask"] != 0))
        observations, *_, info = envs.step(sample_actions(info["action_mask"], rng))
    return steps


def stepped(make, actions, **keywords):
    env = make(env_id(3), **keywords)
    env.reset(seed=0)
    return env.step(actions)[0]


def restarted(**options):
    envs = gym.make_vec(env_id(3), ROWS)
    envs.reset(seed=0)
    return envs.reset(options=options)[0]


def played_on(game):
    game = game.copy().resample_hidden(0)
    for planning in (False, True) * 10:
        for move in game.legal_moves(planning=planning)[:1]:
            game.play(move, planning=planning)
    return [game.observation(kind) for kind in ENCODERS]


def from_counts(face_down, foundations, stock):
    piles = asdict(Game.deal(0).piles) | {"face_down": face_down, "foundations": foundations}
    return played_on(Game(Piles(**piles | {"stock": stock})))


def environment_calls(rng):
    """Each function, with arguments that suit it."""
    observations, masks = choose(rng, steps_at(0))
    deck, piles, three = np.array(deck_of(0)), Game.deal(0).piles, np.arange(ROWS)
    worlds, kind = sample_worlds(observations, 1, 0), choose(rng, list(ENCODERS))
    states = np.array([game.state for game in worlds])
    yield partial(stepped, gym.make_vec, num_envs=ROWS, observation=kind), [three + 154]
    yield partial(stepped, gym.make_vec, num_envs=ROWS, threads=2), [three + 154]
    yield lambda actions: stepped(gym.make, *np.atleast_1d(actions)), [np.array([156])]
    yield lambda deals: restarted(deal=deals), [three]
    yield lambda cards: restarted(deck=cards), [deck]
    yield lambda chosen: restarted(reset_mask=chosen), [three > 0]
    yield lambda rows: restarted(position=worlds[np.asarray(rows, int) % ROWS]), [three]
    yield lambda games: restarted(position=Positions(games)), [np.array(list(worlds))]
    yield lambda pool: stepped(gym.make_vec, [157], deals=pool, autoreset_mode="SameStep"), [three]
    yield lambda cards: played_on(Game.from_deck(cards)), [deck]
    yield from_counts, list(map(np.array, (piles.face_down, piles.foundations, piles.stock)))
    for view in observations[0], worlds[0].observation("cards"):
        yield lambda view: played_on(Game.from_observation(view)), [view]
    yield lambda masks: ENCODERS[kind].encode(states, np.asarray(masks)), [masks]
    yield lambda masks: sample_actions(masks, 0), [masks]
    yield lambda views: restarted(position=sample_worlds(views, 1, 0)), [observations]
    yield afterstates, [observations, masks]
    yield outcomes, [afterstates(observations, masks).observations]
    yield win_chance, [observations]
    yield win_chance, [afterstates(observations, masks).observations]


@cache
def loaded(name, table):
    rules = dict(TABLES[table])
    return load(name, moves="planning" if rules.pop("planning", False) else "table", **rules)


def batch_act(agent, seeds, *inputs):
    return agent.start(seeds)(*inputs)


def single(agent, method, *inputs):
    agent.reset(0)
    return getattr(agent, method)(*inputs)


def agent_calls(rng):
    for name, table in AGENTS:
        agent, games = loaded(name, table), np.arange(ROWS)
        observations, masks = choose(rng, steps_at(table))
        yield partial(batch_act, agent), [games, games, observations, masks]
        for method in "act", "ranked_moves":
            yield partial(single, agent, method), [observations[0], masks[0]]


def from_another_game(rng, array):
    """An observation or a mask in its place, of other cards and often of other rules."""
    others = choose(rng, steps_at(rng.integers(len(TABLES))))
    fitting = [
        rows if array.ndim == 2 else rows[0] for rows in others if rows.shape[1] == array.shape[-1]
    ]
    return (fitting or [array[::-1]])[0]


def answer(function, arguments):
    try:
        return function(*arguments)
    except (ValueError, TypeError) as error:
        assert not isinstance(error, NumbaError), error
        assert "matching definition" not in str(error), error
        return "refused"


def misuse(function, arguments, rng):
    """Returns how many calls were refused."""
    expected, refusals = answer(function, arguments), 0
    for index, array in enumerate(arguments):

        def answer_with(other, index=index):
            return answer(function, [*arguments[:index], other, *arguments[index + 1 :]])

        if not array.dtype.hasobject:
            np.testing.assert_equal(answer_with(choose(rng, SAME_VALUES)(array)), expected)
        for damage in (reshaped,) if array.dtype.hasobject else (*DAMAGES, from_another_game):
            refusals += isinstance(answer_with(damage(rng, array)), str)
    return refusals


def main(rounds):
    warnings.simplefilter("ignore")  # NumPy's, of the casts above
    rng, refusals = np.random.default_rng(0), 0
    for _ in range(rounds):
        for calls in environment_calls, agent_calls:
            refusals += sum(misuse(*call, rng) for call in calls(rng))
    print(refusals)


if __name__ == "__main__":
    main(int(sys.argv[1]))

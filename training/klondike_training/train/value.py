"""`klondike train value`: TD(λ) on afterstates, which trains the network that our search uses.

An *afterstate* is the position after a move, before any card that it reveals is known.
The network estimates the expected return of an afterstate: the probability of a win, or for dollars
the share of the remaining cards that will reach the foundations. Training repeats three steps:

1. `roll_out` plays a few moves in each of many games. At each move the network estimates every
   candidate afterstate, and `_choose` samples one of them from a softmax over those estimates.
2. `write_targets` gives each chosen afterstate its TD(λ) target.
3. The network learns once from each target, by `cross_entropy_gradients`.

With a teacher, the teacher's network plays instead, and the targets are its own estimates.

The algorithm is all in this file. `self_play.py` deals the games and lists their afterstates, and
`pipeline.py` spreads the playing and the learning over threads, a cluster or a GPU.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from klondike_agents.compact import load_position
from klondike_agents.network.features import Features
from klondike_agents.network.pytorch.running import one_torch_thread, pack
from klondike_agents.network.weights import Weights
from klondike_agents.search.best_first import MOST_MOVES
from klondike_agents.search.returns import (
    Objective,
    objective_at,
    return_logit,
    return_of_stopping,
    sigmoid,
)
from klondike_env.checks import with_keywords
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int64s, Record, Records
from klondike_env.deals import deal_pool
from klondike_env.engine.cards import CARDS
from klondike_env.engine.scoring import dollars_for
from klondike_env.engine.shuffle import next_uniform
from ..runs.curve_file import Point
from ..runs.folder import StrPath
from ..runs.workers import open_workers
from .architecture import Architecture
from .checkpoint import teacher_of
from .defaults import settings_for
from .devices import Forward
from .muon import MuonAdamW
from .pipeline import NetworkFactory, Pipeline, Rollout
from .self_play import SelfPlay, deal_again, enter, list_afterstates, new_games
from .settings import ValueSettings
from .threaded_gradients import threaded_cross_entropy
from .training import Controls, Training, open_training

# A game stops early once its estimate is this close to the best or the worst result, because it has
# little left to teach.
_SETTLED = 0.003

# Rows in one call of the network when shapes are fixed. A game has about four afterstates, so with
# two rows for each game little of a call is padding.
_ROWS_PER_GAME, _MOST_ROWS = 2, 1024


@with_keywords(ValueSettings)
@one_torch_thread()
def train_value(
    out: StrPath,
    *,
    resume: bool = False,
    minutes: float | None = None,
    jobs: int | None = None,
    cluster: str | Executor | None = None,
    device: str = "auto",
    progress: bool = True,
    on_validation: Callable[[Point], object] | None = None,
    **settings: Any,
) -> Path:
    """Train a value network, of the kind that the `value` and `lookahead` agents search with.

    The keywords from `draw` on are the run's settings, which docs/training.md explains.

    Args:
        out: A new or empty folder for the run.
        resume: Whether to continue the run in `out` from its checkpoint.
        minutes: A time limit, after which the run stops at a checkpoint.
        jobs: How many threads to use. The default is one for each core.
        cluster: The address of a Dask scheduler, or an executor, whose workers play the games. The
            weights depend on neither `jobs` nor `cluster`.
        device: `"cpu"`, a GPU such as `"cuda"`, or `"auto"`, which uses a GPU only when that is
            faster.
        progress: Whether to show a progress bar.
        on_validation: A function that is called with each new point of the learning curve, as a
            dict. If it returns False, the run stops at a checkpoint.

    Returns:
        The run's folder, which `evaluate` takes as an agent.

    Example:
        ```python
        run = train_value("runs/value", draw=1, steps=100_000)
        print(evaluate(run, draw=1))
        ```
    """
    controls = Controls(resume, minutes, jobs, progress, on_validation)
    chosen, where = settings_for("value", settings, out if resume else None, device)
    architecture, teacher = Architecture(chosen), teacher_of(chosen)
    torch.manual_seed(chosen.seed)
    model = architecture.build().to(where)
    optimizer = MuonAdamW(model, chosen.weight_decay)
    with (
        open_workers(jobs, cluster) as workers,
        open_training(out, architecture, model, optimizer, controls) as training,
    ):
        _train(training, chosen, teacher, workers.executor, is_remote=cluster is not None)
    return Path(out)


def _train(
    training: Training,
    settings: ValueSettings,
    teacher: Weights | None,
    actors: Executor,
    is_remote: bool,
) -> None:
    random = np.random.default_rng([settings.seed, training.steps])  # new deals after a resume
    seeds = random.integers(2**63, size=settings.games)
    pool, for_dollars = deal_pool(settings.pool()), settings.objective == "vegas"
    games = new_games(settings.training_rules(), seeds, pool)
    shards = [new_shard(part) for part in np.array_split(games, min(settings.shards, len(games)))]
    rows = min(_ROWS_PER_GAME * len(shards[0].games), _MOST_ROWS)
    pipeline = Pipeline(training, actors, shards, rows, random, is_remote)
    gradients = threaded_cross_entropy(training, pipeline) or cross_entropy_gradients
    how = PlaySettings(for_dollars, settings.choose_temperature(), settings.td_lambda, pool)

    while training.goes_on:
        is_taught = settings.is_taught(training.steps)
        play = partial(roll_out, how, settings.rollout_steps, is_taught)
        rollout = pipeline.play(play, teacher if is_taught else None)
        learning_rate = settings.learning_rate * min(training.remaining / settings.decay_share, 1)
        losses = pipeline.learn(gradients, rollout.columns, learning_rate)
        training.advance(len(rollout.columns[0]), losses | _mean_result(rollout, for_dollars))


class PlaySettings(NamedTuple):
    """The settings that the kernels need."""

    for_dollars: bool
    temperature: float  # of the softmax over the afterstates' logits
    td_lambda: float
    pool: Int64s  # the deals to play; if it is empty, every game gets a new deal


class Transition(Record):
    """One move of one game. Its figures are expected returns of the whole game, from 0 to 1."""

    best: float  # that of the best afterstate, or the game's result if it ends here
    goes_on: bool  # whether an afterstate was chosen; only then do the next two fields count
    chosen: float  # that of the chosen afterstate
    certain: float  # the part of `chosen` that is already earned, by the cards that are up


class Shard(NamedTuple):
    """Some of the games, each with its latest move, whose target must wait for the next move."""

    games: Records
    transitions: Records
    features: Records  # of the afterstates that were chosen


def new_shard(games: Records) -> Shard:
    return Shard(games, Transition.array(len(games)), Features.array(len(games)))


def roll_out(
    settings: PlaySettings, steps: int, is_taught: bool, make_network: NetworkFactory, shard: Shard
) -> Rollout:
    """Play `steps` moves in each game of a shard, and return afterstates with their targets.

    The result depends on the arguments alone, so a cluster can repeat the task of a lost worker.
    """
    network, games, shape = make_network(), shard.games.copy(), (steps + 1, len(shard.games))
    transitions = Transition.array(math.prod(shape)).reshape(shape)
    chosen = Features.array(math.prod(shape)).reshape(shape)
    transitions[0], chosen[0] = shard.transitions, shard.features
    candidates = Features.array(MOST_MOVES * len(games))
    estimated: list[tuple[Tensor, Tensor]] = []  # by a teacher
    for step in range(1, steps + 1):
        count = list_afterstates(games, candidates)
        logits, _ = network(candidates[: max(count, 1)])
        if is_taught:
            estimates = torch.from_numpy(expit(logits[:count]))
            estimated.append((pack(candidates)[:count].clone(), estimates))
        _move_all(games, settings, candidates, logits, transitions[step], chosen[step])

    goes_on = transitions["goes_on"]
    if is_taught:
        columns = [torch.cat(column) for column in zip(*estimated, strict=True)]
    else:
        targets = np.empty((steps, len(games)), np.float32)
        write_targets(transitions, settings.td_lambda, targets)
        (moves,) = goes_on[:-1].ravel().nonzero()
        columns = [pack(chosen.ravel().take(moves)), torch.from_numpy(targets.take(moves))]
    results = transitions["best"][1:][~goes_on[1:]].tolist()  # a settled game counts as estimated
    return Rollout(Shard(games, transitions[-1], chosen[-1]), columns, results, is_taught)


@kernel
def _move_all(
    games: Records,
    settings: PlaySettings,
    candidates: Records,
    logits: Floats,
    transitions: Records,
    chosen: Records,
) -> None:
    """Make one move in each game, or deal it again if it ends. `candidates` lists game by game."""
    end = 0
    for index in range(len(games)):
        game: SelfPlay = games[index]
        start, end = end, end + game.choice_count
        choice = _choose(game, settings, logits[start:end], transitions[index])
        if transitions[index].goes_on:
            chosen[index] = candidates[start + choice]
            enter(game, load_position(game.choices[choice]))
        else:
            deal_again(game, settings.pool)


@kernel
def _choose(game: SelfPlay, settings: PlaySettings, logits: Floats, out: Transition) -> int:
    """Sample an afterstate from the softmax of the logits, and return its index.

    This also fills `out`, and so decides whether the game goes on. Choices are compared by what is
    still to be earned (`objective`), while targets count the whole game (`from_start`).
    """
    position, from_start = load_position(game.position), Objective(settings.for_dollars, 0)
    objective = objective_at(position, settings.for_dollars)
    choice, best, highest = 0, 1.0 if game.can_win else 0.0, -math.inf
    for index in range(len(logits)):
        logit = return_logit(load_position(game.choices[index]), logits[index], objective)
        game.random, chance = next_uniform(game.random)
        score = logit - settings.temperature * math.log(-math.log(chance))  # the Gumbel trick
        best = max(best, sigmoid(logit))
        if score > highest:
            choice, highest = index, score
    earned = return_of_stopping(position, from_start)
    out.best = earned + (1 - earned) * best
    out.goes_on = len(logits) > 0 and min(best, 1 - best) > (1e-9 if game.plays_out else _SETTLED)
    if out.goes_on:
        after = load_position(game.choices[choice])
        out.certain = return_of_stopping(after, from_start)
        out.chosen = sigmoid(return_logit(after, logits[choice], from_start))
    return choice


@kernel
def write_targets(transitions: Records, td_lambda: float, out: Floats) -> None:
    """Write the target of each chosen afterstate, by `[step, game]`, except for the last step.

    The target is the λ-return of the next move. That return is the estimate of the move's best
    afterstate, plus λ times the TD error at the afterstate that was really chosen. An exploring
    move therefore does not lower the targets before it.
    """
    for game in range(out.shape[1]):
        later = transitions[len(out), game].best
        for step in range(len(out) - 1, -1, -1):
            move: Transition = transitions[step, game]
            if move.goes_on:
                # The network estimates a share of what has not been earned yet.
                target = (later - move.certain) / (1 - move.certain)
                out[step, game] = min(max(target, 0.0), 1.0)
            later = move.best + move.goes_on * td_lambda * (later - move.chosen)


def cross_entropy_gradients(forward: Forward, batch: Sequence[Tensor]) -> dict[str, Tensor]:
    """Compute the gradients of the loss for a batch of afterstates and their targets."""
    features, targets = batch
    logits, _ = forward(features)
    loss = binary_cross_entropy_with_logits(logits, targets)
    loss.backward()
    return {"loss": loss}


def _mean_result(rollout: Rollout, for_dollars: bool) -> dict[str, float]:
    if not rollout.results:
        return {}
    if for_dollars:
        return {"self_play_dollars": dollars_for(CARDS * fmean(rollout.results))}
    return {"self_play_win_rate": fmean(rollout.results)}

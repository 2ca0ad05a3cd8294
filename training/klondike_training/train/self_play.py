"""Games of `value` against fresh deals, turned into positions and the chances to learn for them."""

import math
from typing import Annotated, NamedTuple

from klondike_agents.network.features import Features, write_features
from klondike_agents.network.memo import Memo
from klondike_agents.network.small import Activations, CompiledSmall, Parameters
from klondike_agents.network.weights import Weights
from klondike_agents.search.best_first import Budget, Search, begin, best_value
from klondike_agents.search.exploring import explore_with_small
from klondike_agents.search.moves import planning_action
from klondike_agents.search.position import is_won, read_state
from klondike_agents.search.tree import CAPACITY, ROOT, Node, Tree, position_at, write_line
from klondike_agents.search.worth import Stake, sigmoid
from klondike_env.compiler.bits import widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int8s, Int32s, Record, Records
from klondike_env.engine.cards import CARDS
from klondike_env.engine.planning import apply_opening_look, apply_planning_move
from klondike_env.engine.shuffle import next_random, next_uniform, write_deck
from klondike_env.engine.state import DEALT_FACE_DOWN, State, lay_out
from klondike_env.rules import write_rules
from klondike_training.train.afterstate_games import FRESH_DEALS

_MOST_DECISIONS = DEALT_FACE_DOWN + 1
MOST_SAMPLES_A_GAME = 2 * _MOST_DECISIONS
_SETTLED = 0.004  # a game this close to won or lost has little left to teach


class SelfPlaySettings(NamedTuple):
    budget: Budget
    temperature: float  # of the choice among leaves, in logits
    td_lambda: float  # λ: the weight of what happened later, against the next search's estimate


class Sample(Record):
    features: Features
    target: float
    decision: int
    is_leaf: bool


class Player(Record):
    state: State
    search: Search
    features: Features
    random: int
    deck: Annotated[Int8s, CARDS]
    line: Annotated[Int32s, CAPACITY]
    best: Annotated[Floats, _MOST_DECISIONS + 1]  # the chance at each decision
    chosen: Annotated[Floats, _MOST_DECISIONS + 1]


class Rollouts(NamedTuple):
    samples: Records
    games: int
    wins: float  # a game that was left as settled counts as its chance


def self_play(weights: Weights, settings: SelfPlaySettings, seed: int, steps: int) -> Rollouts:
    """Play games for about `steps` samples. The result depends on the arguments alone."""
    players, out = Player.array(1), Sample.array(steps + MOST_SAMPLES_A_GAME // 2)
    players["random"] = seed
    write_rules(weights.rules, players[0].state)
    small = CompiledSmall(weights.arrays)
    network = small.parameters, small.activations, Memo.array(1)
    samples, games, wins = _play_games(players, network, settings, out)
    return Rollouts(out[:samples], games, wins)


@kernel
def _play_games(
    players: Records,
    network: tuple[Records, Records, Records],
    settings: SelfPlaySettings,
    out: Records,
) -> tuple[int, int, float]:
    """Play while a game is sure to fit in `out`. Returns the samples, games and expected wins."""
    player, samples, games, wins = players[0], 0, 0, 0.0
    while samples + MOST_SAMPLES_A_GAME <= len(out):
        player.random, deal = next_random(player.random)
        write_deck(deal | FRESH_DEALS, player.deck)
        lay_out(player.state, player.deck)
        apply_opening_look(player.state)
        written, result = _play_game(
            player, (network[0][0], network[1][0], network[2][0]), settings, out[samples:]
        )
        samples, games, wins = samples + written, games + 1, wins + result
    return samples, games, wins


@kernel
def _play_game(
    player: Player,
    network: tuple[Parameters, Activations, Memo],
    settings: SelfPlaySettings,
    out: Records,
) -> tuple[int, float]:
    search, tree = player.search, player.search.tree
    plays_out = _uniform(player) < 0.2  # so that settled games are still checked
    samples = decision = 0
    while True:
        root = read_state(player.state, search.layout)
        won = is_won(root, search.layout)
        begin(search, root, Stake(False, 0))
        explore_with_small(search, network, settings.budget, player.features)
        best = sigmoid(best_value(search))
        player.best[decision] = best
        if won:
            break
        stops = tree.leaf_count == 0 or (not plays_out and min(best, 1 - best) < _SETTLED)
        leaf = ROOT if stops else _choose_leaf(player, settings.temperature)
        if stops or _uniform(player) < 0.5:
            _record(search, _on_the_way(player, leaf), decision, out[samples])
            samples += 1
        if stops:
            break
        if not is_won(position_at(tree, leaf), search.layout):
            _record(search, leaf, decision, out[samples])
            samples += 1
        player.chosen[decision] = sigmoid(tree.values[leaf])
        _play_line(player, leaf)
        decision += 1
    write_targets(player, decision, settings.td_lambda, out[:samples])
    return samples, best


@kernel
def _uniform(player: Player) -> float:
    player.random, number = next_uniform(player.random)
    return number


@kernel
def _choose_leaf(player: Player, temperature: float) -> Node:
    """Sample from the softmax of the leaves' values, by the Gumbel trick."""
    tree = player.search.tree
    choice, highest = 0, -math.inf
    for leaf in tree.leaves[: tree.leaf_count]:
        score = tree.values[leaf] - temperature * math.log(-math.log(_uniform(player)))
        if score > highest:
            choice, highest = leaf, score
    return choice


@kernel
def _on_the_way(player: Player, leaf: Node) -> Node:
    """A random node from the root to just before `leaf`."""
    tree: Tree = player.search.tree
    steps = write_line(tree, leaf, player.line)
    node = leaf
    for _ in range(math.ceil(_uniform(player) * steps)):
        node = int(tree.parents[node])
    return node


@kernel
def _record(search: Search, node: Node, decision: int, out: Sample) -> None:
    position = position_at(search.tree, node)
    write_features(position, search.layout, out.features)
    out.decision, out.is_leaf = decision, position.turning > 0


@kernel
def _play_line(player: Player, leaf: Node) -> None:
    for step in range(write_line(player.search.tree, leaf, player.line)):
        apply_planning_move(player.state, planning_action(player.state, widen(player.line[step])))


@kernel
def write_targets(player: Player, last: int, td_lambda: float, samples: Records) -> None:
    """λ-returns. A leaf learns from the next decision, the way to it from the leaf.

    A decision is worth its best leaf, corrected by the surprise at the leaf that was tried,
    so that exploring does not lower the targets.
    """
    returns = player.best
    for decision in range(last - 1, -1, -1):
        returns[decision] += td_lambda * (returns[decision + 1] - player.chosen[decision])
    for sample in samples:
        sample.target = min(max(returns[sample.decision + sample.is_leaf], 0.0), 1.0)

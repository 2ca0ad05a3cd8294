"""One game as an environment plays it: its legal moves, its mask, its rewards and its ending.

A planning game may begin with an *opening look* through the stock, and ends once it is *as good as
won*, when every card can simply go up. planning.py has both.
"""

from ..compiler.bits import count_bits
from ..compiler.jit import inlined_kernel, kernel
from ..compiler.records import Int8s, Record
from .actions import CONCEDE, Action, Moves, is_among, movable_cards
from .cards import CardSet
from .history import History, record_move, restart_history, without_repeats
from .planning import (
    apply_opening_look,
    apply_planning_move,
    is_as_good_as_won,
    needs_next_pass,
    needs_opening_look,
    next_finishing_move,
    planning_moves,
)
from .rules import apply_move, is_stock_empty, is_won, legal_moves, write_table_mask
from .scoring import plays_from_talon, recycle_points, standard_points, turns_card, vegas_points
from .state import DEALT_FACE_DOWN, State, lay_out

END_REASONS = (None, "won", "locked", "conceded", "stalled", "illegal")
"""The values of `info["end_reason"]`, indexed by `info["end_code"]`. None is a game in progress."""
PLAYING, WON, LOCKED, CONCEDED, STALLED, FORFEITED = range(len(END_REASONS))  # in that order

REWARDS = ("progress", "win", "standard", "vegas")
_PROGRESS, _WIN, _STANDARD, _VEGAS = range(len(REWARDS))

ILLEGAL_POLICIES = ("ignore", "raise", "terminate")
_IGNORE, _RAISE, _TERMINATE = range(len(ILLEGAL_POLICIES))

NO_LIMIT = 2**63 - 1


class Episode(Record):
    """A game in progress. The options and the state's rules are kept from one game to the next."""

    planning: bool
    mask_repeats: bool
    patience: int
    reward: int  # an index into REWARDS
    illegal: int  # an index into ILLEGAL_POLICIES

    ending: int  # an index into END_REASONS
    steps: int
    idle_steps: int  # the steps since the last progress, which `patience` limits
    most_cards_up: int
    only_drawing: bool  # draw has been the only legal move since the waste was last empty

    # The legal moves, of which a finished game has none.
    up: CardSet
    to_first_host: CardSet
    to_second_host: CardSet
    can_draw: bool

    state: State
    history: History


@kernel
def begin_episode(episode: Episode, deck: Int8s) -> None:
    """Deal `deck`, and begin a game from it."""
    lay_out(episode.state, deck)
    begin_from_state(episode)


@kernel
def begin_from_state(episode: Episode) -> None:
    """Begin a game from the position that `episode.state` holds, which must not be won."""
    if episode.planning and needs_opening_look(episode.state):
        apply_opening_look(episode.state)
    restart_history(episode.history)
    episode.ending = PLAYING
    episode.steps = episode.idle_steps = 0
    episode.most_cards_up = count_bits(episode.state.foundations)
    episode.only_drawing = False
    _find_moves(episode)


@kernel
def is_legal(episode: Episode, action: Action) -> bool:
    return action == CONCEDE or is_among(_legal_moves(episode), action)


@kernel
def is_refused(episode: Episode, action: Action) -> bool:
    """Return whether the caller must raise an error for `action` instead of taking the step."""
    return not 0 <= action <= CONCEDE or (
        episode.illegal == _RAISE and not is_legal(episode, action)
    )


@inlined_kernel
def apply_step(episode: Episode, action: Action) -> float:
    """Take a step with any action of the space, and return its reward."""
    if episode.ending != PLAYING:
        return 0.0
    episode.steps += 1
    episode.idle_steps += 1
    reward = 0.0
    if action == CONCEDE:
        episode.ending = CONCEDED
    elif is_legal(episode, action):
        reward = _play(episode, action)
    elif episode.illegal == _TERMINATE:
        episode.ending = FORFEITED
    if episode.ending == PLAYING and episode.idle_steps >= episode.patience:
        episode.ending = STALLED
    if episode.ending != PLAYING:
        episode.up = episode.to_first_host = episode.to_second_host = 0
        episode.can_draw = False
    return reward


@inlined_kernel
def write_episode_mask(episode: Episode, out: Int8s) -> None:
    """Write the action mask: the legal moves, less the repeats if those are masked."""
    moves = _legal_moves(episode)
    if episode.mask_repeats:
        moves = without_repeats(episode.history, episode.state, moves)
    write_table_mask(episode.state, moves, out)


@kernel
def _legal_moves(episode: Episode) -> Moves:
    return Moves(episode.up, episode.to_first_host, episode.to_second_host, episode.can_draw)


@inlined_kernel
def _find_moves(episode: Episode) -> None:
    """Store the legal moves of the current position in `episode`."""
    state = episode.state
    moves = planning_moves(state) if episode.planning else legal_moves(state)
    episode.up, episode.to_first_host, episode.to_second_host, episode.can_draw = moves
    episode.only_drawing = movable_cards(moves) == 0 and (
        episode.only_drawing or state.waste_size == 0
    )


@inlined_kernel
def _play(episode: Episode, action: Action) -> float:
    """Play a legal move, note any progress or ending, and return the reward."""
    state = episode.state
    reward = _move_reward(episode, action)
    progress = turns_card(state, action) or plays_from_talon(state, action)
    if episode.mask_repeats:
        record_move(episode.history, state, action)
    if episode.planning:
        if episode.reward == _STANDARD and needs_next_pass(state, action):
            reward += recycle_points(state)
        apply_planning_move(state, action)
        if is_as_good_as_won(state):
            reward += _finish(episode)
    else:
        apply_move(state, action)
    cards_up = count_bits(state.foundations)
    if progress or cards_up > episode.most_cards_up:
        episode.idle_steps = 0
        episode.most_cards_up = max(episode.most_cards_up, cards_up)
    _find_moves(episode)
    if is_won(state):
        episode.ending = WON
        return reward + (episode.reward in (_PROGRESS, _WIN))
    if _is_locked(episode):
        episode.ending = LOCKED
    return reward


@kernel
def _finish(episode: Episode) -> float:
    """Play out a game that is as good as won, and return what those moves earn."""
    reward = 0.0
    while not is_won(episode.state):
        action = next_finishing_move(episode.state)
        reward += _move_reward(episode, action)
        apply_move(episode.state, action)
    return reward


@inlined_kernel
def _move_reward(episode: Episode, action: Action) -> float:
    if episode.reward == _PROGRESS:
        return 1 / DEALT_FACE_DOWN if turns_card(episode.state, action) else 0.0
    if episode.reward == _STANDARD:
        return float(standard_points(episode.state, action))
    return float(vegas_points(episode.state, action)) if episode.reward == _VEGAS else 0.0


@kernel
def _is_locked(episode: Episode) -> bool:
    """Return whether no move is legal, or a whole pass has offered nothing but drawing."""
    if movable_cards(_legal_moves(episode)):
        return False
    return not episode.can_draw or (episode.only_drawing and is_stock_empty(episode.state))

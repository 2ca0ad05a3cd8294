"""`review_games`, which judges each move of some games and says where their points went.

The reviewer is the `value` agent. It answers two questions, in two ways:

- Was a move a mistake? `following.py` finds the moves that left the reviewer's line, `doubts.py`
  gives each a first estimate, and `costs.py` checks the large ones by rollouts. These steps use
  only what the player had seen.
- Where does a player lose its points? `accounts.py` divides up its gap to the reviewer.

The reviewer's *line* is the sequence of moves that it would play, up to the next card that shows.
*Points* are percentage points of win probability, or dollars. A player's *gap* is how many more of
them the reviewer makes on the same deals.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from klondike_env import Rules, move_text
from klondike_env.engine.actions import DRAW
from .accounts import account_of
from .costs import costs_of
from .doubts import Doubt, find_doubts
from .estimator import Estimator, planners_for
from .following import Followed, Recording, follow, gather
from .kinds import KIND_OF_ENDING, KINDS
from .lines import NO_LINE, table_moves
from .rollouts import roll_out

_VERSION = 1  # of this calculation. It is part of the digest, which names the files of reviews
_DECIMALS = 5
FORCED = "."
KIND_LETTERS = "".join(chr(ord("a") + place) for place in range(len(KINDS)))


class CostlyMove(NamedTuple):
    """A move that lost something, with the reviewer's table moves in its place."""

    move_index: int
    best: str
    cost: float


class GameReview(NamedTuple):
    """What the reviewer found in one game. Amounts are win probabilities or dollars.

    Attributes:
        kinds: For each move, `FORCED` or the letter in `KIND_LETTERS` of its kind. A concession
            counts as one more move.
        costly: The moves that lost something, in the order of play.
        start: The reviewer's estimate at the start, once it has seen any stock that is free to see.
        end: The result or, if the game has not ended, the last estimate.
        forfeited: What was lost because a limit or an illegal answer ended the game.
        by_kind, by_stage: The game's gap to the reviewer, by `KINDS` and by `STAGES`.
    """

    kinds: str
    costly: list[CostlyMove]
    start: float
    end: float
    forfeited: float
    by_kind: list[float]
    by_stage: list[float]


def reviewer_digest(rules: Rules) -> str:
    """Return a short text that changes whenever the reviews under these rules may."""
    weights = " ".join(planner.weights_digest() for planner in planners_for(rules))
    return f"{_VERSION}-{hashlib.sha256(weights.encode()).hexdigest()[:16]}"


def review_games(rules: Rules, recordings: Sequence[Recording], deep: bool) -> list[GameReview]:
    """Review games that have the same rules. A review does not depend on the other games.

    With `deep`, more moves are checked by rollouts, and by more and longer ones.
    """
    estimator = Estimator(rules)
    games = follow(recordings, estimator)
    doubts = find_doubts(games, estimator)
    costly: dict[Followed, list[CostlyMove]] = {game: [] for game in games}
    for doubt, cost in zip(doubts, costs_of(doubts, rules, deep).tolist(), strict=True):
        if cost:
            move = CostlyMove(doubt.move_index, _best_moves(doubt), round(cost, _DECIMALS))
            costly[doubt.game].append(move)

    # The reviewer plays each deal itself. What it loses from the first estimate, with its luck
    # taken out, is the baseline that is subtracted from what the player loses.
    starts = {recording.start.tobytes(): recording.start for recording in recordings}
    openings = gather([(start, 0) for start in starts.values()])
    results, luck = roll_out(estimator, openings, [NO_LINE] * len(starts))
    own_games = dict(zip(starts, zip(results, luck, strict=True), strict=True))
    reviews = []
    for game, recording in zip(games, recordings, strict=True):
        own_result, own_luck = own_games[recording.start.tobytes()]
        counts_luck = not recording.sees_every_card
        reviewer_total = game.estimates[0] - own_result + own_luck * counts_luck
        reviews.append(_review(game, sorted(costly[game]), reviewer_total, counts_luck, estimator))
    return reviews


def _best_moves(doubt: Doubt) -> str:
    """Return the reviewer's line as table moves. Without a line, it draws through the stock."""
    states, index = doubt.game.states, doubt.move_index
    if len(doubt.best):
        return " ".join(map(move_text, table_moves(states, index, doubt.best)))
    in_stock = states["talon_size"][index] - states["waste_size"][index]
    return " ".join([move_text(DRAW)] * int(np.ceil(in_stock / states["draw"][index])))


def _review(
    game: Followed,
    costly: list[CostlyMove],
    reviewer_total: float,
    counts_luck: bool,
    estimator: Estimator,
) -> GameReview:
    start, last = game.estimates[[0, -1]]
    end = estimator.results(game.states[-1:])[0] if game.end_reason else last
    letters = np.where(game.is_forced, FORCED, np.array(list(KIND_LETTERS))[game.kinds])
    kinds, forfeited = "".join(letters), 0.0
    if game.end_reason == "conceded":
        kinds += KIND_LETTERS[KIND_OF_ENDING["conceded"]] if game.can_go_on else FORCED
    elif game.end_reason in KIND_OF_ENDING:
        forfeited = last - end
    account = account_of(game, end, reviewer_total, counts_luck)
    start, end, forfeited = np.round([start, end, forfeited], _DECIMALS).tolist()
    by_kind, by_stage = (np.round(amounts, 2 * _DECIMALS).tolist() for amounts in account)
    return GameReview(kinds, costly, start, end, forfeited, by_kind, by_stage)

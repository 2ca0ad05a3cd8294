"""A played game as a review holds it, and what its review says about it in words."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from klondike_agents.reviewer.costs import label_of
from klondike_agents.reviewer.following import Recording
from klondike_agents.reviewer.kinds import KINDS
from klondike_agents.reviewer.reviewer import FORCED, KIND_LETTERS, GameReview
from klondike_env import Game, Rules, parse_move
from klondike_env.checks import InputError
from klondike_env.game import states_of
from klondike_env.notation import format_dollars
from ..runs.deal_lists import Deal, start_game
from ..terminal.advice import moves_in_words

KIND_NAMES = dict(zip(KIND_LETTERS, KINDS, strict=True))


def line_in_words(best: str) -> str:
    """Return a better line as a phrase. One of draws alone says what they are for."""
    moves = best.split()
    return moves_in_words(moves) + ", to see more of the stock" * (set(moves) == {"draw"})


def opening_of(game: Game) -> Game:
    """Return a game as it was before its first move."""
    game = game.copy()
    while game.moves:
        game.undo()
    return game


@dataclass(frozen=True)
class Played:
    """A game that is to be reviewed.

    Attributes:
        agent: The player's label.
        start: The deal or, for a game that came without one, its first position.
        rules: The rules that it was played by.
        moves: Its table moves, separated by spaces.
        end_reason: Why it ended, or None if it has not ended.
        sees_every_card: Whether the player saw the face-down cards.
    """

    agent: str
    start: Deal | Game
    rules: Rules
    moves: str
    end_reason: str | None
    sees_every_card: bool = False

    @classmethod
    def of(
        cls,
        agent: str,
        game: Game,
        deal: Deal | None = None,
        end_reason: str | None = None,
        sees_every_card: bool = False,
    ) -> Self:
        """Return the game whose moves have been played in `game`."""
        start, moves = opening_of(game) if deal is None else deal, " ".join(game.moves)
        ending = "won" if game.won else end_reason
        return cls(agent, start, game.rules, moves, ending, sees_every_card)

    def as_agent(self, label: str) -> Self:
        """Return the same game under another label."""
        return self if label == self.agent else replace(self, agent=label)

    @property
    def deal(self) -> Deal | None:
        return None if isinstance(self.start, Game) else self.start

    @cached_property
    def key(self) -> str:
        """A hash of everything that the review depends on, apart from the rules."""
        start = self.start.to_text() if isinstance(self.start, Game) else self.start
        game = start, self.moves, self.end_reason, self.sees_every_card
        return hashlib.blake2b(repr(game).encode(), digest_size=8).hexdigest()

    def before(self, index: int) -> Game:
        """Return the game as it was before the move at `index`."""
        start = self.start
        game = start.copy() if isinstance(start, Game) else start_game(start, rules=self.rules)
        for move in self.moves.split()[:index]:
            game.play(move)
        return game

    def recording(self) -> Recording:
        """Return the game in the form that the reviewer takes."""
        try:
            actions = np.array([parse_move(move) for move in self.moves.split()], np.int64)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        start = states_of(self.before(0))
        return Recording(start, actions, self.end_reason, self.sees_every_card, self.name)

    @property
    def name(self) -> str:
        """The player, and the deal if it has a number, such as `expert, deal 7`."""
        return f"{self.agent}, deal {self.deal}" if isinstance(self.deal, int) else self.agent


class Judged(NamedTuple):
    """One decision, with the columns that `Review.moves` describes."""

    move_index: int
    move: str
    best: str
    cost: float
    kind: str
    label: str | None


@dataclass(frozen=True)
class Reviewed:
    """A game with its review."""

    played: Played
    review: GameReview

    @property
    def for_dollars(self) -> bool:
        return self.played.rules.passes is not None

    @property
    def cost(self) -> float:
        """The sum of the costs of its moves, and of an ending that cut the game short."""
        return sum(move.cost for move in self.review.costly) + self.review.forfeited

    @property
    def luck(self) -> float:
        """What the cards that showed added to the first estimate: the rest of the result."""
        return self.review.end - self.review.start + self.cost

    def costly_moves(self) -> list[Judged]:
        """Return the moves that lost something, in the order of play."""
        moves, kinds = [*self.played.moves.split(), "concede"], self.review.kinds
        return [
            Judged(index, moves[index], best, cost, KIND_NAMES[kinds[index]], label)
            for (index, best, cost), label in zip(self.review.costly, self.labels(), strict=True)
        ]

    def labels(self) -> list[str | None]:
        """Return the label of each move that lost something."""
        return [label_of(move.cost, self.for_dollars) for move in self.review.costly]

    def labelled_moves(self) -> list[Judged]:
        """Return the moves that mattered: the inaccuracies, mistakes and blunders."""
        return [judged for judged in self.costly_moves() if judged.label]

    def decisions(self) -> list[Judged]:
        """Return every move that was not forced. One that lost nothing is its own best move."""
        costly = {judged.move_index: judged for judged in self.costly_moves()}
        moves = zip([*self.played.moves.split(), "concede"], self.review.kinds, strict=False)
        return [
            costly.get(index) or Judged(index, move, move, 0.0, KIND_NAMES[letter], None)
            for index, (move, letter) in enumerate(moves)
            if letter != FORCED
        ]

    def amount(self, cost: float) -> str:
        """Return a cost in words, such as `12 points` or `$12`."""
        if self.for_dollars:
            return f"${abs(cost):.0f}"
        points = round(100 * abs(cost))
        return f"{points} point{'s' * (points != 1)}"

    def move_amount(self, cost: float) -> str:
        """Return a move's cost in words. It is rounded down, so that it agrees with the label."""
        return self.amount(math.floor(cost) if self.for_dollars else math.floor(100 * cost) / 100)

    def luck_in_words(self) -> str:
        """Return sentences that divide the result among the deal, the luck and the play."""
        start, end = self.review.start, self.review.end
        if self.for_dollars:
            opening = f"The reviewer would expect {format_dollars(start, 0)} from this deal."
            result = format_dollars(end, 0)
        else:
            opening = f"The reviewer's chance of winning this deal would be {start:.0%}."
            result = "a win" if end == 1 else "a loss" if self.played.end_reason else f"{end:.0%}"
        luck = "The cards that showed were neither lucky nor unlucky"
        if self.amount(self.luck) != self.amount(0):
            words = ("Good", "added") if self.luck > 0 else ("Bad", "took")
            luck = "{} luck in the cards that showed {} {}".format(*words, self.amount(self.luck))
        sentences = [opening, f"{luck}, and the play cost {self.amount(self.cost)}."]
        if label_of(self.review.forfeited, self.for_dollars):
            reason = str(self.played.end_reason).replace("_", " ")
            forfeited = self.amount(self.review.forfeited)
            sentences.append(f"That includes {forfeited} for ending early ({reason}).")
        outcome = "The result was" if self.played.end_reason else "The game now stands at"
        return " ".join([*sentences, f"{outcome} {result}."])

    def __str__(self) -> str:
        lines = [
            f"  Move {judged.move_index + 1}, {judged.move} ({judged.kind}): {judged.label}, cost "
            f"{self.move_amount(judged.cost)}. Better: {line_in_words(judged.best)}."
            for judged in self.labelled_moves()
        ]
        return "\n".join([self.luck_in_words(), *(lines or ["  No move was a clear error."])])

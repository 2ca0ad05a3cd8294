"""`Game`: the engine for people."""

from collections.abc import Iterable
from dataclasses import replace
from io import BytesIO
from itertools import islice, pairwise
from typing import NamedTuple, Self, SupportsIndex, cast

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from klondike_env.compiler.records import Bools, Floats, Records
from klondike_env.deal_files.reading import StrPath, position_from_text, text_of
from klondike_env.deals import check_deck, deck_of
from klondike_env.engine.actions import ACTIONS, CONCEDE, DRAW, Action, card_of
from klondike_env.engine.cards import CARDS, NO_CARD, Card
from klondike_env.engine.rules import apply_move, is_won, legal_moves, write_table_mask
from klondike_env.engine.state import State, lay_out
from klondike_env.keywords import UNSET, Unset
from klondike_env.notation import MOVE_TEXTS, as_action, as_card, illegal_move_error
from klondike_env.observation import decode_observation, observe
from klondike_env.piles import Piles, check_piles, read_piles, write_piles
from klondike_env.position_text import format_position
from klondike_env.rendering import ansi, picture
from klondike_env.rules import Rules, given_rules, takes_rules, write_rules
from klondike_env.scores import standard_score_after, vegas_score


class _Moment(NamedTuple):
    """A position of a game. It is never changed, so copies of the game share it."""

    states: Records  # just one
    score: int

    @property
    def state(self) -> State:
        return cast(State, self.states[0])


class Game:
    """A game of Klondike, played by naming moves.

    >>> game = Game.deal(0, draw=3)
    >>> game.play("AH-up")
    >>> game.moves, game.score
    (['AH-up'], 15)

    Each constructor takes `Rules`, and keywords that replace single rules. A game made from an
    observation, or from text with `<??>`, has unknown cards, and refuses a move that would show
    one until `resample_hidden` has filled them in.
    """

    @takes_rules
    def __init__(
        self,
        piles: Piles,
        rules: Rules | None = None,
        *,
        draw: int | Unset = UNSET,
        passes: int | Unset | None = UNSET,
        worry_back: bool | Unset = UNSET,
        split_runs: bool | Unset = UNSET,
    ) -> None:
        """Start from any position."""
        self._rules = (rules or Rules()).replace(
            **given_rules(draw, passes, worry_back, split_runs)
        )
        check_piles(piles, self._rules)
        self._moments = [self._moment(piles, score=0)]
        self._actions: list[Action] = []
        self._has_unknown_cards = NO_CARD in piles.unseen_cards

    @classmethod
    @takes_rules
    def deal(
        cls,
        number: SupportsIndex,
        rules: Rules | None = None,
        *,
        draw: int | Unset = UNSET,
        passes: int | Unset | None = UNSET,
        worry_back: bool | Unset = UNSET,
        split_runs: bool | Unset = UNSET,
    ) -> Self:
        """Start the deal with this number, from 0 to 2**64 - 1."""
        return cls.from_deck(
            deck_of(number), rules, **given_rules(draw, passes, worry_back, split_runs)
        )

    @classmethod
    @takes_rules
    def from_deck(
        cls,
        deck: Iterable[SupportsIndex | str] | str,
        rules: Rules | None = None,
        *,
        draw: int | Unset = UNSET,
        passes: int | Unset | None = UNSET,
        worry_back: bool | Unset = UNSET,
        split_runs: bool | Unset = UNSET,
    ) -> Self:
        """Deal 52 cards: each column from the left, bottom card first, and then the stock."""
        state = State.new()
        lay_out(state, check_deck(deck))
        return cls(read_piles(state), rules, **given_rules(draw, passes, worry_back, split_runs))

    @classmethod
    @takes_rules
    def from_text(
        cls,
        text: str,
        rules: Rules | None = None,
        *,
        draw: int | Unset = UNSET,
        passes: int | Unset | None = UNSET,
        worry_back: bool | Unset = UNSET,
        split_runs: bool | Unset = UNSET,
    ) -> Self:
        """Start from a position as `to_text` writes it, or from a deal in another program's format.

        Rules given here override the text's.
        """
        return cls(
            *position_from_text(text, rules, **given_rules(draw, passes, worry_back, split_runs))
        )

    @classmethod
    @takes_rules
    def from_file(
        cls,
        path: StrPath,
        rules: Rules | None = None,
        *,
        draw: int | Unset = UNSET,
        passes: int | Unset | None = UNSET,
        worry_back: bool | Unset = UNSET,
        split_runs: bool | Unset = UNSET,
    ) -> Self:
        """Start from a file with one position or deal, as for `from_text`."""
        with text_of(path) as text:
            return cls.from_text(text, rules, **given_rules(draw, passes, worry_back, split_runs))

    @classmethod
    def from_observation(cls, observation: ArrayLike) -> Self:
        """The position that an observation holds. Cards not yet seen are unknown."""
        return cls(*decode_observation(observation))

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def piles(self) -> Piles:
        """The position as plain tuples, face-down cards included."""
        return read_piles(self._state)

    @property
    def state(self) -> State:
        """A copy of the position as the kernels take it. Its fields may change between releases."""
        return cast(State, self._moments[-1].states.copy()[0])

    table = state
    """Another name for `state`."""

    @property
    def moves(self) -> list[str]:
        """The moves played so far."""
        return [MOVE_TEXTS[action] for action in self._actions]

    @property
    def won(self) -> bool:
        return bool(is_won(self._state))

    @property
    def score(self) -> int:
        """The standard score of the moves played, which never falls below 0."""
        return self._moments[-1].score

    @property
    def vegas_score(self) -> int:
        """What the cards on the foundations pay, less the stake."""
        return int(vegas_score(self._state))

    @property
    def has_unknown_cards(self) -> bool:
        return self._has_unknown_cards

    def observation(self) -> Floats:
        """What the table environments show in this position."""
        return observe(self._state)

    def action_mask(self) -> Bools:
        """The legal actions, as in a table environment with `repeats="allow"`."""
        mask = np.zeros(ACTIONS, np.int8)
        if self.won:
            mask[CONCEDE] = True
        else:
            write_table_mask(self._state, legal_moves(self._state), mask)
        return mask.view(np.bool_)

    def legal_moves(self) -> list[str]:
        """The moves that the rules allow, of which a won game has none."""
        return [MOVE_TEXTS[action] for action in np.flatnonzero(self.action_mask()[:CONCEDE])]

    def play(self, move: str | SupportsIndex) -> None:
        """Play a move, given by name or as an action. After a ValueError nothing has changed."""
        action = as_action(move)
        if action == CONCEDE or not self.action_mask()[action]:
            raise illegal_move_error(action, map(as_action, self.legal_moves()))
        before = self._moments[-1]
        score = int(standard_score_after(before.score, before.state, action))
        after = _Moment(before.states.copy(), score)
        if self._has_unknown_cards and _shows_unknown_card(self.piles, self.rules, action):
            raise ValueError(
                f"{MOVE_TEXTS[action]} would show a card that is unknown: "
                "name it in the position, or call resample_hidden first"
            )
        apply_move(after.state, action)
        self._moments.append(after)
        self._actions.append(action)

    def undo(self) -> None:
        """Take back the last move."""
        if not self._actions:
            raise ValueError("there is no move to undo")
        self._moments.pop()
        self._actions.pop()

    def copy(self) -> Self:
        """An independent game with the same position and moves."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _moments=self._moments[:], _actions=self._actions[:])
        return other

    __copy__ = copy

    def resample_hidden(self, rng: np.random.Generator | int | None = None) -> Self:
        """Shuffle the cards that have not been seen among their places, and return this game.

        The result depends on `rng` and on what was seen, never on where those cards really
        were. For a separate world, use `game.copy().resample_hidden(rng)`.
        """
        now = self.piles
        unseen = sorted(set(range(CARDS)) - set(now.seen_cards))
        shuffled = np.random.default_rng(rng).permutation(unseen).tolist()
        self._moments = [
            self._moment(_with_unseen(read_piles(moment.state), now, shuffled), moment.score)
            for moment in self._moments
        ]
        self._has_unknown_cards = False
        return self

    def to_text(self, *, reveal: bool = True) -> str:
        """The position for `from_text`. Without `reveal`, cards not yet seen are `<??>`."""
        return format_position(self.piles, self.rules, reveal=reveal)

    def to_ansi(self, *, reveal: bool = False, highlight: str | SupportsIndex | None = None) -> str:
        """The position in colour, for a terminal. The keywords are those of `picture`."""
        return ansi(self.piles, self.rules.draw, reveal, _highlighted(highlight))

    def picture(
        self,
        *,
        reveal: bool = False,
        highlight: str | SupportsIndex | None = None,
        scale: float = 1,
    ) -> Image:
        """The position as a Pillow image, 600 by 496 pixels at scale 1.

        Args:
            reveal: Show the columns' face-down cards, shaded.
            highlight: A card to mark, by name or by number.
        """
        return picture(self.piles, self.rules.draw, reveal, _highlighted(highlight), scale)

    def _repr_png_(self) -> bytes:
        png = BytesIO()
        self.picture().save(png, "PNG")
        return png.getvalue()

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Game {self.rules}, {len(self._actions)} moves played>"

    @property
    def _state(self) -> State:
        return self._moments[-1].state

    def _moment(self, piles: Piles, score: int) -> _Moment:
        moment = _Moment(State.array(1), score)
        write_rules(self.rules, moment.state)
        write_piles(piles, moment.state)
        return moment


def _highlighted(card: str | SupportsIndex | None) -> Card:
    return NO_CARD if card is None else as_card(card)


def _shows_unknown_card(piles: Piles, rules: Rules, action: Action) -> bool:
    if action == DRAW:
        return NO_CARD in piles.stock[: rules.draw]
    uncovering = (NO_CARD, card_of(action))
    return any(uncovering in pairwise(column) for column in piles.columns)


def _with_unseen(piles: Piles, later: Piles, cards: list[Card]) -> Piles:
    """`piles` with `cards` in the places that are still unseen in a later position."""
    supply = iter(cards)
    columns = tuple(
        (*islice(supply, face_down), *column[face_down:])
        for column, face_down in zip(piles.columns, later.face_down, strict=True)
    )
    stock = (*piles.stock[: len(piles.stock) - later.never_drawn], *supply)
    return replace(piles, columns=columns, stock=stock)

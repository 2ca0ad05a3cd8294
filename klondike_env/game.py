"""`Game`, a game of Klondike that is played by naming moves and can be undone and drawn."""

from collections.abc import Iterable
from dataclasses import replace
from io import BytesIO
from itertools import islice, pairwise
from typing import Any, NamedTuple, Self, SupportsIndex, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from .checks import InputError, with_keywords
from .compiler.records import Bools, Records
from .deal_files.reading import StrPath, position_from_text, text_of
from .deals import check_deck, deck_of
from .encoders.decoding import decode_observation
from .encoders.registry import encoder_for
from .engine.actions import ACTIONS, CONCEDE, DRAW, Action, card_of
from .engine.cards import ALL_CARDS, CARDS, NO_CARD, Card
from .engine.expansion import play_table_moves
from .engine.planning import apply_opening_look, needs_opening_look, planning_moves
from .engine.rules import apply_move, legal_moves, write_table_mask
from .engine.scoring import standard_score_after, vegas_score
from .engine.state import State, lay_out
from .notation import MOVE_TEXTS, as_card, check_action, illegal_move_error, names_in
from .piles import Piles, check_piles, read_piles, write_piles
from .rendering import ansi, picture
from .rules import RuleKeywords, Rules, read_rules, write_rules
from .text.positions import format_position
from .text.typed_moves import read_action


class _Moment(NamedTuple):
    """One position in a game's history. It never changes, so copies of the game share it."""

    states: Records  # an array of one state
    score: int
    is_midway: bool = False  # whether it lies between the table moves of one planning move

    @property
    def state(self) -> State:
        return cast(State, self.states[0])


class Game:
    """A game of Klondike, played by naming moves.

    Start one with `Game.deal`, `from_deck`, `from_text`, `from_file` or `from_observation`. All but
    the last take a `Rules`, and keywords that replace single rules.

    A game made from an observation, or from text with `<??>`, has *unknown* cards. It refuses any
    move that would show one, until `resample_hidden` has filled them in.

    With `planning=True`, a method answers as a planning id would after a reset to this position.
    With unlimited passes, that includes a look through the stock. Two games are equal if their
    rules and `piles` are, whatever moves led there.

    Example:
        >>> game = Game.deal(0, draw=3)
        >>> game.play("AH-up")
        >>> game.moves, game.score
        (['AH-up'], 15)
    """

    @with_keywords(Rules)
    def __init__(
        self, piles: Piles, rules: Rules | None = None, **keywords: Unpack[RuleKeywords]
    ) -> None:
        """Start from any position.

        Args:
            piles: Where the cards lie.
            rules: The rules to play by. The default is `Rules()`.
            **keywords: `draw`, `passes`, `worry_back` or `split_runs`, to replace single rules.
        """
        self._rules = (rules or Rules()).replace(**keywords)
        check_piles(piles, self._rules)
        self._moments = [_Moment(self._states_of(piles), score=0)]
        self._actions: list[Action] = []
        self._has_unknown_cards = NO_CARD in piles.unseen_cards

    @classmethod
    @with_keywords(Rules)
    def deal(
        cls, number: SupportsIndex, rules: Rules | None = None, **keywords: Unpack[RuleKeywords]
    ) -> Self:
        """Start a numbered deal.

        Args:
            number: The deal's number, from 0 to 2**64 - 1.
            rules: The rules to play by. The default is `Rules()`.
            **keywords: `draw`, `passes`, `worry_back` or `split_runs`, to replace single rules.
        """
        return cls.from_deck(deck_of(number), rules, **keywords)

    @classmethod
    @with_keywords(Rules)
    def from_deck(
        cls,
        deck: Iterable[SupportsIndex | str] | str,
        rules: Rules | None = None,
        **keywords: Unpack[RuleKeywords],
    ) -> Self:
        """Start a game from a deck. The rules are given as for `deal`.

        Args:
            deck: 52 cards, by number or by name: each column from the left, bottom card first, and
                then the stock.
        """
        state = State.new()
        lay_out(state, check_deck(deck))
        return cls(read_piles(state), rules, **keywords)

    @classmethod
    @with_keywords(Rules)
    def from_text(
        cls, text: str, rules: Rules | None = None, **keywords: Unpack[RuleKeywords]
    ) -> Self:
        """Start from a position or a deal that is written as text.

        Args:
            text: A position as `to_text` writes it, or a deal in another program's format.
            rules: Rules that override those of the text.
            **keywords: Single rules, which override those of the text too.
        """
        return cls(*position_from_text(text, rules, **keywords))

    @classmethod
    @with_keywords(Rules)
    def from_file(
        cls, path: StrPath, rules: Rules | None = None, **keywords: Unpack[RuleKeywords]
    ) -> Self:
        """Start from a file that holds one position or deal, which is read as by `from_text`."""
        with text_of(path) as text:
            return cls.from_text(text, rules, **keywords)

    @classmethod
    def from_observation(cls, observation: ArrayLike) -> Self:
        """Start from the position that an observation shows. Its unseen cards are unknown.

        Args:
            observation: One `"features"`, `"cards"` or `"text"` observation.
        """
        return cls(*decode_observation(observation))

    @property
    def rules(self) -> Rules:
        """The rules that the game is played by."""
        return self._rules

    @property
    def piles(self) -> Piles:
        """The position as plain tuples, face-down cards included."""
        return read_piles(self._state)

    @property
    def state(self) -> State:
        """A copy of the position as the kernels take it. Its fields may change between releases."""
        return cast(State, self._moments[-1].states.copy()[0])

    @property
    def moves(self) -> list[str]:
        """The table moves played so far."""
        return [MOVE_TEXTS[action] for action in self._actions]

    @property
    def won(self) -> bool:
        """Whether all 52 cards are on the foundations."""
        return bool(self._moments[-1].states["foundations"][0] == ALL_CARDS)

    @property
    def score(self) -> int:
        """The standard score of the moves played, which never falls below 0."""
        return self._moments[-1].score

    @property
    def vegas_score(self) -> int:
        """The dollars that the cards on the foundations pay, less the stake of $52."""
        return int(vegas_score(self._state))

    @property
    def has_unknown_cards(self) -> bool:
        """Whether the position has cards that `resample_hidden` has yet to fill in."""
        return self._has_unknown_cards

    def observation(self, kind: str = "features", *, planning: bool = False) -> Any:
        """Return the observation that an environment would give in this position.

        Args:
            kind: The name of the observation, as for an environment's `observation=`.
            planning: Whether to answer as a planning id would.
        """
        encoder, states = encoder_for(kind, planning=planning), self._moments[-1].states
        if planning:
            states = np.array([self._after_look()], states.dtype)
        return encoder.encode(states, self.action_mask(planning=planning)[None])[0]

    def action_mask(self, *, planning: bool = False) -> Bools:
        """Return 158 bools for the legal actions, as an environment with `repeats="allow"` does."""
        mask = np.zeros(ACTIONS, np.int8)
        if self.won:
            mask[CONCEDE] = True
        elif planning:
            state = self._after_look()
            write_table_mask(state, planning_moves(state), mask)
        else:
            write_table_mask(self._state, legal_moves(self._state), mask)
        return mask.view(np.bool_)

    def legal_moves(self, *, planning: bool = False) -> list[str]:
        """Return the names of the moves that the rules allow. A won game has none."""
        return names_in(self.action_mask(planning=planning)[:CONCEDE])

    def play(self, move: str | SupportsIndex, *, planning: bool = False) -> None:
        """Play a move.

        Args:
            move: The move's name, such as `"9S-TH"`, or its action.
            planning: Whether it is a planning move, which is then played as the table moves that it
                stands for.

        Raises:
            InputError: If the move is not legal. The game is then unchanged.
        """
        legal = self.legal_moves(planning=planning)
        action = (
            read_action(move, legal, self.piles) if isinstance(move, str) else check_action(move)
        )
        if MOVE_TEXTS[action] not in legal:
            raise illegal_move_error(action, legal)
        if self._has_unknown_cards and _shows_unknown_card(self.piles, self.rules, action):
            raise InputError(
                f"{MOVE_TEXTS[action]} would show a card that is unknown: "
                "name it in the position, or call resample_hidden first"
            )
        *earlier, last = play_table_moves(self.state, action) if planning else [action]
        for table_move in earlier:
            self._apply(table_move, is_midway=True)
        self._apply(last, is_midway=False)

    def undo(self) -> None:
        """Take back the last `play`."""
        if not self._actions:
            raise InputError("there is no move to undo")
        self._moments.pop()
        while self._moments[-1].is_midway:
            self._moments.pop()
        del self._actions[len(self._moments) - 1 :]

    def copy(self) -> Self:
        """Return an independent game with the same position and moves."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _moments=self._moments[:], _actions=self._actions[:])
        return other

    __copy__ = copy

    def resample_hidden(self, rng: np.random.Generator | int | None = None) -> Self:
        """Shuffle the cards that have not been seen among their places.

        The result depends on `rng` and on what was seen, never on where those cards really were.

        Args:
            rng: A NumPy generator or a seed.

        Returns:
            This game, changed in place. To keep it as it was, call `game.copy().resample_hidden()`.
        """
        now = self.piles
        unseen = sorted(set(range(CARDS)) - set(now.seen_cards))
        shuffled = np.random.default_rng(rng).permutation(unseen).tolist()
        for index, moment in enumerate(self._moments):
            piles = _with_unseen(read_piles(moment.state), now, shuffled)
            self._moments[index] = moment._replace(states=self._states_of(piles))
        self._has_unknown_cards = False
        return self

    def to_text(self, *, reveal: bool = True) -> str:
        """Return the position as text that `from_text` reads.

        Args:
            reveal: Whether to name the cards that have not been seen. If not, each is written as
                `<??>`, as in `str(game)`.
        """
        return format_position(self.piles, self.rules, reveal=reveal)

    def to_ansi(self, *, reveal: bool = False, highlight: str | SupportsIndex | None = None) -> str:
        """Return the position in colour, for a terminal. The keywords are those of `picture`."""
        return ansi(self.piles, self.rules.draw, reveal, _highlighted(highlight))

    def picture(
        self,
        *,
        reveal: bool = False,
        highlight: str | SupportsIndex | None = None,
        scale: float = 1,
    ) -> Image:
        """Draw the position as a Pillow image.

        Args:
            reveal: Whether to show the columns' face-down cards, shaded.
            highlight: A card to mark, by name or by number.
            scale: The size, from 0.25 to 8. At 1, the image is 600 by 496 pixels.
        """
        return picture(self.piles, self.rules.draw, reveal, _highlighted(highlight), scale)

    def _repr_png_(self) -> bytes:
        png = BytesIO()
        self.picture().save(png, "PNG")
        return png.getvalue()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Game):
            return NotImplemented
        return (self.rules, self.piles) == (other.rules, other.piles)

    __hash__ = None  # type: ignore[assignment]  # a game changes, so key tables on its `piles`

    def __str__(self) -> str:
        return self.to_text(reveal=False)

    def __repr__(self) -> str:
        return f"<Game {self.rules}, {len(self._actions)} moves played>"

    @property
    def _state(self) -> State:
        return self._moments[-1].state

    def _states_of(self, piles: Piles) -> Records:
        states = State.array(1)
        write_rules(self.rules, states[0])
        write_piles(piles, states[0])
        return states

    def _apply(self, action: Action, is_midway: bool) -> None:
        before = self._moments[-1]
        score = int(standard_score_after(before.score, before.state, action))
        after = _Moment(before.states.copy(), score, is_midway)
        apply_move(after.state, action)
        self._moments.append(after)
        self._actions.append(action)

    def _after_look(self) -> State:
        """Return the state after the opening look, in which planning moves are chosen."""
        if not needs_opening_look(self._state):
            return self._state
        if self._has_unknown_cards and NO_CARD in self.piles.stock:
            raise InputError(
                "planning moves begin with a look at the stock, which has unknown cards: "
                "name them in the position, or call resample_hidden first"
            )
        state = self.state
        apply_opening_look(state)
        return state


def game_at(states: Records) -> Game:
    """Make a game from an array of one state, without checking it.

    The position must be possible, and must have no unknown card.
    """
    game = object.__new__(Game)
    game._rules, game._moments = read_rules(states[0]), [_Moment(states, score=0)]
    game._actions, game._has_unknown_cards = [], False
    return game


def states_of(game: Game) -> Records:
    """Return a game's position as an array of one state, which the caller must not change."""
    return game._moments[-1].states


def _highlighted(card: str | SupportsIndex | None) -> Card:
    return NO_CARD if card is None else as_card(card)


def _shows_unknown_card(piles: Piles, rules: Rules, action: Action) -> bool:
    if action == DRAW:
        return NO_CARD in piles.stock[: rules.draw]
    uncovering = (NO_CARD, card_of(action))
    return any(uncovering in pairwise(column) for column in piles.columns)


def _with_unseen(piles: Piles, later: Piles, cards: list[Card]) -> Piles:
    """Return `piles` with `cards` in the places that are still unseen in the position `later`."""
    supply = iter(cards)
    columns = tuple(
        (*islice(supply, face_down), *column[face_down:])
        for column, face_down in zip(piles.columns, later.face_down, strict=True)
    )
    stock = (*piles.stock[: len(piles.stock) - later.never_drawn], *supply)
    return replace(piles, columns=columns, stock=stock)

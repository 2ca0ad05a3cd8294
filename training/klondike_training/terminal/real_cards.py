"""Hints throughout a game with real cards.

The player is asked for the position, and then for each card as it shows.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Any

from klondike_agents.user_code import CrashError
from klondike_env import COLUMNS, Game, Piles, parse_card
from klondike_env.checks import InputError
from klondike_env.engine.cards import NO_CARD, Card
from klondike_env.notation import CARD_TEXTS
from klondike_env.text.positions import parse_position
from .advice import Advice
from .real_table import RealTable, read_real_table
from .terminal_game import TerminalGame, ask

_INTRODUCTION = """\
Describe the table, with cards as in AS, 10h or QD. Leave an empty pile blank.
For each column, type how many cards are face down, then the face-up cards
from the highest down, as in: 2 8D 7C
"""
_QUESTIONS = {
    **{str(number): f"Column {number}" for number in range(1, COLUMNS + 1)},
    "foundations": "Foundations (the top card of each)",
    "waste": "Waste (how many cards you have forgotten, then the rest from bottom to top)",
    "stock": "Stock (its cards in drawing order, or just how many there are)",
    "recycles": "Times that you have turned the waste over (0 on the first pass)",
}


def accompany(game: RealTable | None, agent: Any, **rules: Any) -> None:
    """Advises until the player leaves, starting from `game` or else asking for the position."""
    with suppress(EOFError):
        left = _RealGame(game or _ask_for_position(rules), agent).run()
        if not left.won:
            print(f"To go on later, save this for klondike hint:\n\n{left.to_text(reveal=False)}")


class _RealGame(TerminalGame):
    enter_key = "f", "follows the hint"
    resume_command = "klondike hint --follow"

    def title(self) -> str:
        return "Your table"

    def status(self) -> str:
        return f"cards face down: {sum(self.game.piles.face_down)}"

    def note_for(self, reply: str) -> str:
        try:
            advice = str(self.advice())
        except (
            InputError,
            CrashError,
        ) as error:  # keep the position, which took some typing
            advice = str(error)
        return advice if reply in ("", advice) else f"{reply}\n\n{advice}"

    def followed(self, advice: Advice) -> str:
        return ""

    def after(self, game: Game, moves: Sequence[str]) -> Game:
        """Plays the moves, and first asks for each unknown card that they will show."""
        for index, move in enumerate(moves):
            assert isinstance(game, RealTable)
            if move == "draw":
                draws = len(list(takewhile("draw".__eq__, moves[index:])))
                piles = _with_stock_named(game.known_piles, draws * game.rules.draw)
            else:
                piles = _with_uncovered_card_named(game.known_piles, move)
            game = RealTable(piles, game.rules)
            game.play(move)
        return game


def _ask_for_position(rules: dict[str, Any]) -> RealTable:
    print(_INTRODUCTION)
    counts_passes = (rules.get("passes") or 1) > 1
    labels = [label for label in _QUESTIONS if label != "recycles" or counts_passes]
    lines = {label: _ask_for_pile(label) for label in labels}
    while True:
        try:
            return read_real_table("\n".join(lines.values()), **rules)
        except InputError as error:
            print(error)
        while (label := ask("Which pile is wrong? ").lower()) not in lines:
            print(f"Choose from {', '.join(lines)}.")
        lines[label] = _ask_for_pile(label)


def _ask_for_pile(label: str) -> str:
    while True:
        line = f"{label}: {ask(f'{_QUESTIONS[label]}: ')}"
        try:
            parse_position(line)
        except InputError as error:
            print(str(error).removeprefix("line 1: "))
        else:
            return line


def _with_stock_named(piles: Piles, shown: int) -> Piles:
    """Asks for the unknown cards among the first `shown` of the stock, and fills them in."""
    stock = list(piles.stock)
    places = [place for place, card in enumerate(stock[:shown]) if card == NO_CARD]
    if not places:
        return piles
    print("Type the stock's unknown cards as they come off it, one by one, and keep their order.")
    cards: list[Card] = []
    while len(cards) < len(places):
        missing = len(places) - len(cards)
        cards += _ask_for_cards(f"Stock, {missing} to go: ", missing, piles, cards)
    for place, card in zip(places, cards, strict=True):
        stock[place] = card
    return replace(piles, stock=tuple(stock))


def _with_uncovered_card_named(piles: Piles, move: str) -> Piles:
    """Asks for the card that a move uncovers in a column or in the waste, if it is unknown."""
    uncovering = NO_CARD, parse_card(move[:2])

    def named(pile: tuple[Card, ...], name: str) -> tuple[Card, ...]:
        if uncovering not in pairwise(pile):
            return pile
        (card,) = _ask_for_cards(f"After {move}, {name} shows: ", 1, piles, [])
        row = pile.index(uncovering[1]) - 1
        return (*pile[:row], card, *pile[row + 1 :])

    columns = (named(cards, f"column {n}") for n, cards in enumerate(piles.columns, start=1))
    return replace(piles, columns=tuple(columns), waste=named(piles.waste, "the waste"))


def _ask_for_cards(prompt: str, most: int, piles: Piles, named: list[Card]) -> list[Card]:
    """Asks for one to `most` cards that are not known yet. A blank line cancels the move."""
    while words := ask(prompt).replace(",", " ").split():
        try:
            cards = list(map(parse_card, words))
            _check_new(cards, most, [*piles.seen_cards, *piles.unseen_cards, *named])
        except InputError as error:
            print(error)
        else:
            return cards
    raise InputError("No card was named, so nothing was played.")


def _check_new(cards: list[Card], most: int, known: list[Card]) -> None:
    if len(cards) > most:
        raise InputError(f"those are {len(cards)} cards; there is room for {most}")
    for index, card in enumerate(cards):
        if card in known or card in cards[:index]:
            raise InputError(f"{CARD_TEXTS[card]} is already on the table")

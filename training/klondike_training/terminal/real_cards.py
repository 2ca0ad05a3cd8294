"""Advice through a game with real cards, asking for the position and each card that shows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

from klondike_env import COLUMNS, Game, Piles, parse_card
from klondike_env.checks import InputError
from klondike_env.engine.cards import NO_CARD, Card
from klondike_env.notation import CARD_TEXTS
from klondike_env.text.positions import parse_position
from ..evaluation.watchdog import AgentError
from .advice import Advice
from .position_files import read_position
from .terminal_game import TerminalGame, ask

_INTRODUCTION = """\
Describe the table, with cards as in AS, 10h or QD. Leave an empty pile blank.
For each column, type how many cards are face down, then the face-up cards
from the highest down, as in: 2 8D 7C
"""
_QUESTIONS = {
    **{str(number): f"Column {number}" for number in range(1, COLUMNS + 1)},
    "foundations": "Foundations (the top card of each)",
    "waste": "Waste (every card, from the bottom to the top)",
    "stock": "Stock (in drawing order; blank if you have not seen it)",
    "recycles": "Times that you have turned the waste over (0 on the first pass)",
}


def accompany(game: Game | None, agent: Any, **rules: Any) -> None:
    """Advise from a position, or from one that is asked for, until the player leaves."""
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
        except AgentError as error:  # the position took some typing, so the game goes on
            advice = str(error)
        return advice if reply in ("", advice) else f"{reply}\n\n{advice}"

    def followed(self, advice: Advice) -> str:
        return ""

    def after(self, game: Game, moves: Sequence[str]) -> Game:
        for move, group in groupby(moves):
            repeats = list(group)
            if move == "draw":
                game = _with_stock_named(game, len(repeats) * game.rules.draw)
            else:
                game = _with_turning_card_named(game, move)
            game = super().after(game, repeats)
        return game


def _ask_for_position(rules: dict[str, Any]) -> Game:
    print(_INTRODUCTION)
    labels = [label for label in _QUESTIONS if label != "recycles" or rules.get("passes")]
    lines = {label: _ask_for_pile(label) for label in labels}
    while True:
        try:
            return read_position("\n".join(lines.values()), **rules)
        except ValueError as error:
            print(error)
        while (label := ask("Which pile is wrong? ").lower()) not in lines:
            print(f"Choose from {', '.join(lines)}.")
        lines[label] = _ask_for_pile(label)


def _ask_for_pile(label: str) -> str:
    while True:
        line = f"{label}: {ask(f'{_QUESTIONS[label]}: ')}"
        try:
            parse_position(line)
        except ValueError as error:
            print(str(error).removeprefix("line 1: "))
        else:
            return line


def _with_stock_named(game: Game, shown: int) -> Game:
    """The game with the first `shown` cards of the stock known."""
    stock = list(game.piles.stock)
    places = [place for place, card in enumerate(stock[:shown]) if card == NO_CARD]
    if not places:
        return game
    print("Type the stock's unseen cards as they come off it, one by one, and keep their order.")
    cards: list[Card] = []
    while len(cards) < len(places):
        missing = len(places) - len(cards)
        cards += _ask_for_cards(f"Stock, {missing} to go: ", missing, game.piles, cards)
    for place, card in zip(places, cards, strict=True):
        stock[place] = card
    return Game(replace(game.piles, stock=tuple(stock)), game.rules)


def _with_turning_card_named(game: Game, move: str) -> Game:
    piles, columns = game.piles, list(game.piles.columns)
    uncovering = NO_CARD, parse_card(move[:2])
    for index, column in enumerate(columns):
        if uncovering in pairwise(column):
            (card,) = _ask_for_cards(f"After {move}, column {index + 1} shows: ", 1, piles, [])
            row = piles.face_down[index] - 1
            columns[index] = (*column[:row], card, *column[row + 1 :])
            return Game(replace(piles, columns=tuple(columns)), game.rules)
    return game


def _ask_for_cards(prompt: str, most: int, piles: Piles, named: list[Card]) -> list[Card]:
    """From one to `most` new cards. A blank line takes the move back."""
    while words := ask(prompt).replace(",", " ").split():
        try:
            cards = list(map(parse_card, words))
            _check_new(cards, most, [*piles.seen_cards, *piles.unseen_cards, *named])
        except ValueError as error:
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

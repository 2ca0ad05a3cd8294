"""A slow twin of the rules, on plain lists of card names. It shares no code with the engine."""

import copy
import functools

RANKS = "A23456789TJQK"
SUITS = "HDCS"
CARDS = [rank + suit for rank in RANKS for suit in SUITS]


def rank(card):
    """From 1 for an ace."""
    return RANKS.index(card[0]) + 1


def is_red(card):
    return card[1] in "HD"


@functools.cache
def can_lie_on(card, other):
    return rank(card) == rank(other) - 1 and is_red(card) != is_red(other)


def shuffled(deal):
    """The deck of a numbered deal: Fisher-Yates, driven by SplitMix64."""
    deck, state = list(CARDS), deal
    for i in range(51, 0, -1):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        j = (z ^ z >> 31) % (i + 1)
        deck[i], deck[j] = deck[j], deck[i]
    return deck


def action_of(move):
    """The number of a move in the action space."""
    if move in ("draw", "concede"):
        return 156 if move == "draw" else 157
    card, place = move.split("-")
    places = ["up", "gap"] if card[0] == "K" else ["up", *(c for c in CARDS if can_lie_on(card, c))]
    return 3 * CARDS.index(card) + places.index(place)


def replay(deal, moves, **rules):
    """The twin after table moves, given as text or as a list. An illegal one fails the test."""
    twin = Twin(deal, **rules)
    for move in moves.split() if isinstance(moves, str) else moves:
        twin.play(move)
    return twin


class Twin:
    """A game at the table. `deal` is a number, or 52 cards by name or by number."""

    def __init__(self, deal, draw=3, passes=None, worry_back=True, split_runs=True):
        self.draw, self.passes = draw, passes
        self.worry_back, self.split_runs = worry_back, split_runs
        deck = _deck(deal)
        self.face_down, self.face_up = [], []
        for column in range(7):
            self.face_down.append([deck.pop(0) for _ in range(column)])
            self.face_up.append([deck.pop(0)])
        self.stock, self.waste = deck, []
        self.foundations = {suit: [] for suit in SUITS}
        self.never_drawn = set(deck)
        self.recycles = self.score = 0
        self.points = 0  # the standard score without its floor

    @property
    def cards_up(self):
        return sum(map(len, self.foundations.values()))

    @property
    def cards_face_down(self):
        return sum(map(len, self.face_down))

    @property
    def won(self):
        return self.cards_up == 52

    @property
    def vegas_score(self):
        return 5 * self.cards_up - 52

    def copy(self):
        other = copy.copy(self)
        other.face_down = [list(cards) for cards in self.face_down]
        other.face_up = [list(cards) for cards in self.face_up]
        other.stock, other.waste = list(self.stock), list(self.waste)
        other.foundations = {suit: list(cards) for suit, cards in self.foundations.items()}
        other.never_drawn = set(self.never_drawn)
        return other

    def legal_moves(self):
        if self.won:
            return []
        moves = ["draw"] if self.can_draw() else []
        for card in self.waste[-1:] + [run[-1] for run in self.face_up if run]:
            if self.can_go_up(card):
                moves.append(f"{card}-up")
        movable = self.waste[-1:]
        for run in self.face_up:
            movable += run if self.split_runs else run[:1]
        if self.worry_back:
            movable += [pile[-1] for pile in self.foundations.values() if pile]
        return moves + [f"{card}-{place}" for card in movable for place in self.places_for(card)]

    def can_draw(self):
        has_another_pass = self.passes is None or self.recycles + 1 < self.passes
        return bool(self.stock or (self.waste and has_another_pass))

    def can_go_up(self, card):
        return len(self.foundations[card[1]]) == rank(card) - 1

    def places_for(self, card):
        """Where in the columns `card` could go."""
        if card[0] != "K":
            return [run[-1] for run in self.face_up if run and can_lie_on(card, run[-1])]
        columns = zip(self.face_down, self.face_up, strict=True)
        on_floor = any(not below and run[:1] == [card] for below, run in columns)
        return ["gap"] if [] in self.face_up and not on_floor else []

    def play(self, move):
        assert move in self.legal_moves(), f"{move} is not among {self.legal_moves()}"
        self.play_unchecked(move)

    def play_unchecked(self, move):
        points = self._draw() if move == "draw" else self._move(*move.split("-"))
        self.points += points
        self.score = max(0, self.score + points)

    def _draw(self):
        if not self.stock:
            self.stock, self.waste = self.waste, []
            self.recycles += 1
            return -100 if self.draw == 1 else -20 if self.recycles >= 3 else 0
        self.waste += self.stock[: self.draw]
        self.stock = self.stock[self.draw :]
        self.never_drawn -= set(self.waste)
        return 0

    def _move(self, card, place):
        piles = [self.waste, *self.foundations.values(), *self.face_up]
        source = next(pile for pile in piles if card in pile)
        if place == "up":
            target, points = self.foundations[card[1]], 10
        else:
            top = [] if place == "gap" else [place]
            target = next(run for run in self.face_up if run[-1:] == top)
            points = 5 if source is self.waste else -15 if card in self.foundations[card[1]] else 0
        start = source.index(card)
        target += source[start:]
        del source[start:]
        for below, run in zip(self.face_down, self.face_up, strict=True):
            if below and not run:
                run.append(below.pop())
                points += 5
        return points


def _deck(deal):
    if hasattr(deal, "__index__") and not getattr(deal, "ndim", 0):
        return shuffled(int(deal))
    cards = deal.split() if isinstance(deal, str) else deal
    deck = [card if isinstance(card, str) else CARDS[card] for card in cards]
    assert sorted(deck) == sorted(CARDS)
    return deck

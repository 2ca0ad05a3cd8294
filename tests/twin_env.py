"""The environments' masks, rewards and endings, worked out by brute force on the twin."""

from twin import SUITS, Twin, action_of, is_red, rank


def planning_moves(twin):
    """Each planning move, with the table moves that play it in the fewest draws."""
    plans = {}
    if twin.never_drawn:
        plans["draw"] = []
    for card, draws in _draws_to_reach(twin).items():
        for place in ["up"] * twin.can_go_up(card) + _places(twin, card):
            plans[f"{card}-{place}"] = ["draw"] * draws
    for run in filter(None, twin.face_up):
        plans |= {f"{run[0]}-{place}": [] for place in _places(twin, run[0])}
        for card, load in zip(run, [*run[1:], None], strict=True):
            if twin.can_go_up(card) and load is None:
                plans[f"{card}-up"] = []
            elif twin.can_go_up(card) and twin.split_runs and twin.places_for(load):
                plans[f"{card}-up"] = [f"{load}-{twin.places_for(load)[0]}"]
    for pile in twin.foundations.values():
        if twin.worry_back and pile and not _is_safe(twin, pile[-1]):
            plans |= {f"{pile[-1]}-{place}": [] for place in _places(twin, pile[-1])}
    return {move: [*implied, move] for move, implied in plans.items()}


def _draws_to_reach(twin):
    ahead, draws = twin.copy(), {}
    for count in range(2 * (len(twin.stock) + len(twin.waste)) + 2):
        if ahead.waste:
            draws.setdefault(ahead.waste[-1], count)
        if "draw" not in ahead.legal_moves() or set(ahead.stock) & ahead.never_drawn:
            break
        ahead.play_unchecked("draw")
    return draws


def _places(twin, card):
    """One of two twin hosts is enough, unless the run could not hop to the other later."""
    places = sorted(twin.places_for(card), key=lambda place: SUITS.find(place[1]))
    return places[:1] if twin.split_runs else places


def _is_safe(twin, card):
    return all(
        len(pile) >= rank(card) - (3 if is_red("A" + suit) == is_red(card) else 2)
        for suit, pile in twin.foundations.items()
    )


def _position(twin):
    """What `repeats="mask"` compares: the table, what has been seen, and the passes left."""
    passes_left = twin.passes and twin.passes - twin.recycles
    piles = twin.face_down, twin.face_up, twin.waste, twin.stock
    return repr((piles, len(twin.never_drawn), passes_left))


class TwinEnv:
    """Takes the environment's keywords, and steps by legal moves given as text."""

    def __init__(
        self, deal, planning=False, repeats="mask", patience=None, reward="progress", **rules
    ):
        self.twin = Twin(deal, **rules)
        self.planning, self.repeats, self.patience = planning, repeats, patience
        self.reward = reward
        self.table_moves = []
        while planning and self.twin.stock and not self.twin.passes:
            self._play(["draw"])
        self.met = {_position(self.twin)}  # never cleared, unlike the engine's
        self.since_waste_was_empty = [self.twin.legal_moves()]
        self.idle_steps = self.most_up = 0
        self.end_reason = None

    def legal_moves(self):
        """Each legal move, with its table moves."""
        if self.end_reason:
            return {}
        if self.planning:
            return planning_moves(self.twin)
        return {move: [move] for move in self.twin.legal_moves()}

    def mask(self):
        moves = self.legal_moves()
        offered = {move for move in moves if self.repeats == "allow" or self._is_new(moves[move])}
        may_stop = not offered or (self.twin.passes and "draw" not in offered)
        return offered | {"concede"} if may_stop else offered

    def step(self, move):
        """Returns the reward."""
        if move == "concede":
            self.end_reason = "conceded"
            return 0
        before, twin = self.twin.copy(), self.twin
        self._play(self.legal_moves()[move])
        if self.planning:
            self._finish()
        self.met.add(_position(twin))
        if not twin.waste:
            self.since_waste_was_empty = []
        self.since_waste_was_empty.append(twin.legal_moves())
        turned = before.cards_face_down - twin.cards_face_down
        played = len(before.stock + before.waste) - len(twin.stock + twin.waste)
        progress = turned or played or twin.cards_up > self.most_up
        self.idle_steps = 0 if progress else self.idle_steps + 1
        self.most_up = max(self.most_up, twin.cards_up)
        self.end_reason = self._ending()
        won = self.end_reason == "won"
        return {
            "progress": turned / 21 + won,
            "win": int(won),
            "standard": twin.points - before.points,
            "vegas": twin.vegas_score - before.vegas_score,
        }[self.reward]

    def _play(self, moves):
        for move in moves:
            self.twin.play(move)
        self.table_moves += moves

    def _finish(self):
        """Once every card is in reach, the lowest one that can go up does."""
        twin = self.twin
        in_reach = (twin.draw == 1 and not twin.passes) or not twin.stock + twin.waste
        while in_reach and not twin.cards_face_down and not twin.won:
            ups = [move for move in twin.legal_moves() if move.endswith("-up")]
            self._play([min(ups, key=action_of, default="draw")])

    def _is_new(self, moves):
        after = self.twin.copy()
        for move in moves:
            after.play_unchecked(move)
        return _position(after) not in self.met

    def _ending(self):
        twin = self.twin
        if twin.won:
            return "won"
        futile = not twin.stock and all(moves == ["draw"] for moves in self.since_waste_was_empty)
        if not self.legal_moves() or (futile and not self.planning):
            return "locked"
        return "stalled" if self.idle_steps == self.patience else None

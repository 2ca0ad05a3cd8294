"""`replay`: games to step through, in a notebook, as a page or as a GIF."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from string import ascii_letters
from typing import Any, Unpack

import pandas as pd

from klondike_agents import RankedMove, solver
from klondike_env import Game, Piles
from klondike_env.checks import InputError, check_integer, with_keywords
from klondike_env.engine.cards import SUITS, Card
from klondike_env.envs.options import STEP_LIMIT
from klondike_env.rules import RuleKeywords, Rules, rules_in_words
from klondike_env.text.notation import format_dollars
from ..evaluation.agent_specs import resolve_agent
from ..evaluation.conditions import Conditions
from ..evaluation.rankings import Measure, measure_of
from ..evaluation.referee import game_seed
from ..pages.files import check_output, data_url, render, write_output
from ..runs.deal_lists import Deal, as_deal, start_game
from ..runs.folder import StrPath
from .animation import as_gif, still
from .playthrough import Decision, Playthrough, from_agent, from_row

SUFFIXES = (".html", ".gif")


class Replay:
    """One game, or two on the same deal. In a notebook it shows itself, and needs no kernel."""

    def __init__(self, playthroughs: Sequence[Playthrough], hindsight: bool = True) -> None:
        openings = {each.opening().to_text() for each in playthroughs}
        if len(openings) > 1:
            raise InputError("games side by side must have the same deal and the same rules")
        self._playthroughs, self._hindsight = playthroughs, hindsight

    @property
    def games(self) -> list[Game]:
        """Each game, with all its moves played."""
        return [each.game.copy() for each in self._playthroughs]

    @property
    def title(self) -> str:
        first = self._playthroughs[0]
        deal = f"Deal {first.deal}" if isinstance(first.deal, int) else "Klondike"
        return f"{deal}, {rules_in_words(first.game.rules)}"

    def to_html(self, *, reveal: bool = False) -> str:
        """A whole page, which fetches nothing."""
        data = self._data | {"reveal": reveal}
        return render("replays", "replay.html", title=self.title, replay=data)

    def save(self, path: StrPath, *, reveal: bool = False) -> Path:
        """Write a `.html` page or a `.gif`. With `reveal`, it shows the face-down cards."""
        file = check_output(path, SUFFIXES)
        if file.suffix.lower() == ".gif":
            return write_output(file, as_gif(self._playthroughs, reveal))
        return write_output(file, self.to_html(reveal=reveal).encode())

    def _repr_html_(self) -> str:
        picture = data_url(still(self._playthroughs), "image/png")
        return render(
            "replays", "notebook.html", title=self.title, page=self.to_html(), still=picture
        )

    def __repr__(self) -> str:
        outcomes = "; ".join(f"{each.label} {each.outcome()}" for each in self._playthroughs)
        return f"{self.title}: {outcomes}"

    @cached_property
    def _data(self) -> dict[str, Any]:
        return page_data(self._playthroughs, self._hindsight)


@with_keywords(Rules)
def replay(
    *players: Any,
    deal: Any = None,
    planning: bool = False,
    observation: str = "features",
    repeats: str = "mask",
    illegal: str = "raise",
    max_episode_steps: int = STEP_LIMIT,
    patience: int | None = None,
    seed: int = 0,
    hindsight: bool = True,
    **keywords: Unpack[RuleKeywords],
) -> Replay:
    """Replay one game, or two side by side.

    Args:
        players: One or two of: an agent as `evaluate` takes it, a row of results, or a `Game`
            with moves played.
        deal: The deal that agents play, as a number or a deck. Beside a row, it is the row's.
        planning, observation, repeats, illegal, max_episode_steps, patience, seed: For agents,
            as in `evaluate`, which records the same game.
        hindsight: Whether the solver looks for the moves that cost a win, or dollars.
        draw, passes, worry_back, split_runs: The rules, for agents. Beside a row or a `Game`,
            they are its rules.
    """
    if not 1 <= len(players) <= 2:
        raise InputError(f"a replay shows one player or two, not {len(players)}")
    seed = check_integer("seed", seed, 0, 2**64 - 1)
    conditions = Conditions(repeats, illegal, max_episode_steps, patience)
    recorded = [_recorded(player) for player in players]
    model = next(filter(None, recorded), None)
    rules = (model.game.rules if model else Rules()).replace(**keywords)
    if deal is None and model:
        deal = model.deal
    elif model:
        _check_deal(model, as_deal(deal))
    if model and rules != model.game.rules:
        raise InputError(f"the game was played with {model.game.rules}, not {rules}")
    playthroughs = [
        known or _play(player, deal, rules, planning, seed, conditions, observation)
        for player, known in zip(players, recorded, strict=True)
    ]
    return Replay(_told_apart(playthroughs), hindsight)


def _recorded(player: Any) -> Playthrough | None:
    if isinstance(player, Game):
        if player.has_unknown_cards:
            raise InputError("the game has unknown cards: call resample_hidden first")
        return Playthrough("game", player.copy(), why_unranked="the moves came without an agent")
    if isinstance(player, pd.Series):
        return from_row(player.attrs | player.to_dict())
    return from_row(player) if isinstance(player, Mapping) else None


def _check_deal(recorded: Playthrough, deal: Deal) -> None:
    if start_game(deal).piles != recorded.opening().piles:
        raise InputError(f"the recorded game is not of deal {deal}")


def _play(
    player: Any,
    deal: Any,
    rules: Rules,
    planning: bool,
    seed: int,
    conditions: Conditions,
    observation: str,
) -> Playthrough:
    if deal is None:
        raise InputError("an agent needs a deal to play, as in replay('expert', deal=7)")
    spec, deal = resolve_agent(player, rules, planning), as_deal(deal)
    options = conditions.options(rules, spec.observation(observation))
    return from_agent(
        spec.label, spec.agent, deal, options, game_seed(seed, deal), conditions.max_episode_steps
    )


def _told_apart(playthroughs: list[Playthrough]) -> list[Playthrough]:
    if len({each.label for each in playthroughs}) == len(playthroughs):
        return playthroughs
    return [replace(each, label=f"{each.label} {n}") for n, each in enumerate(playthroughs, 1)]


# The scripts in `pages/templates/` play this JSON. They know none of the rules.
_MOST_RANKED = 5
_HINDSIGHT_NODES = 300_000  # for each position; work rather than time, so that pages repeat


def page_data(playthroughs: Sequence[Playthrough], hindsight: bool) -> dict[str, Any]:
    return {
        "draw": playthroughs[0].game.rules.draw,
        "skipDraws": not playthroughs[0].game.rules.passes,  # where each is a choice with a price
        "games": [_game(each, hindsight) for each in playthroughs],
    }


def _game(playthrough: Playthrough, hindsight: bool) -> dict[str, Any]:
    positions = list(playthrough.positions())
    return {
        "label": playthrough.label,
        "won": playthrough.game.won,
        "outcome": playthrough.outcome(),
        "moves": playthrough.game.moves,
        "frames": [_frame(game.piles) for game in positions],
        "scores": list(map(_score, positions)),
        "decisions": {index: _decision(each) for index, each in playthrough.decisions.items()},
        "whyUnranked": "" if playthrough.decisions else playthrough.why_unranked,
        "estimates": _estimates(playthrough),
        "hindsight": None if playthrough.game.won else _hindsight(playthrough, hindsight),
    }


def _score(game: Game) -> str:
    if not (passes := game.rules.passes):
        return f"score {game.score}"
    current = game.piles.recycles + 1
    left = f"{passes - current:,} more to come" if current < passes else "the last"
    return f"Vegas {format_dollars(game.vegas_score, 0)} · pass {current} of {passes:,}, {left}"


def _frame(piles: Piles) -> str:
    """Stock, waste, foundations and columns, each from the bottom up as `unseen.seen`."""
    foundations = [
        range(suit, SUITS * height, SUITS) for suit, height in enumerate(piles.foundations)
    ]
    return " ".join(
        [
            _pile(piles.stock[::-1], piles.never_drawn),
            *(_pile(cards, 0) for cards in (piles.waste, *foundations)),
            *map(_pile, piles.columns, piles.face_down),
        ]
    )


def _pile(cards: Iterable[Card], unseen: int) -> str:
    letters = "".join(ascii_letters[card] for card in cards)
    return f"{letters[:unseen]}.{letters[unseen:]}"


def _decision(decision: Decision) -> dict[str, Any]:
    ranking, chosen = decision
    shown = list(ranking[:_MOST_RANKED])
    if chosen and chosen not in shown:
        shown[-1] = chosen
    measure = measure_of(shown)
    return {
        "measure": measure.name if measure else "",
        "moves": [_ranked(ranked, measure) for ranked in shown],
        "more": len(ranking) - len(shown),
        "chosen": shown.index(chosen) if chosen else None,
        "line": list(map(str, chosen.line)) if chosen else [],
    }


def _ranked(ranked: RankedMove, measure: Measure | None) -> list[Any]:
    """The move, its chores as pairs of a move and a count, and any rating with its bar."""
    chores = [[str(chore), len(list(repeats))] for chore, repeats in groupby(ranked.chores)]
    if measure is None or (rating := measure.of(ranked)) is None:
        return [str(ranked.move), chores]
    bar = round(measure.share(rating), 3)
    return [str(ranked.move), chores, measure.text(rating, measure.decimals), bar]


def _estimates(playthrough: Playthrough) -> dict[str, Any] | None:
    measure, estimates = playthrough.estimates()
    points = [
        [index, round(measure.share(rating), 3), measure.text(rating, measure.decimals)]
        for index, rating in estimates.items()
    ]
    if not points:
        return None
    even = measure.text(measure.even, 0).removeprefix("+")
    return {"points": points, "even": round(measure.share(measure.even), 3), "evenText": even}


def _hindsight(playthrough: Playthrough, is_wanted: bool) -> dict[str, Any]:
    """Each of the `turns` is a frame to go to, with a `mark` if the next move is to blame."""
    if playthrough.end_reason is None:
        return {"text": "No hindsight: the game has not ended.", "turns": []}
    if not is_wanted:
        return {"text": "No hindsight: it was turned off for this replay.", "turns": []}
    found = solver.hindsight(playthrough.game, seconds=None, nodes=_HINDSIGHT_NODES)
    turns, end = [], len(found.moves)
    for fall in found.falls:
        is_one_move = fall.after == fall.before + 1 <= end
        button = f"{fall.amount()} at move {fall.after}" if is_one_move else fall.amount()
        turns.append(_turn(fall.before, f"Lost {button}", f"cost {fall.amount()}" * is_one_move))
    if found.vegas_score is None and found.last_winnable is not None:
        turns = [
            _turn(found.last_winnable, "Go there", "the losing move" * bool(found.losing_move))
        ]
    return {"text": str(found), "turns": turns}


def _turn(frame: int, button: str, mark: str) -> dict[str, Any]:
    return {"frame": frame, "button": button, "mark": mark}

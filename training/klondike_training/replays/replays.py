"""`replay`, which shows games move by move: in a notebook, as an HTML page or as a GIF."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from klondike_env import Game
from klondike_env.checks import InputError, check_integer, with_keywords
from klondike_env.envs.options import STEP_LIMIT
from klondike_env.rules import RuleKeywords, Rules, rules_in_words
from ..evaluation.agent_specs import resolve_agent
from ..evaluation.conditions import Conditions
from ..evaluation.scorer import game_seed
from ..pages.files import check_output, data_url, render, write_output
from ..reviews.reviewing import review_one
from ..runs.deal_lists import Deal, as_deal, start_game
from ..runs.folder import StrPath
from .animation import as_gif, still
from .page_data import page_data
from .playthrough import Playthrough, from_agent, from_row

SUFFIXES = (".html", ".gif")


class Replay:
    """One game, or two games on the same deal, as `replay` returns them.

    A notebook displays a `Replay` as an interactive page, which keeps working after the kernel
    has stopped. Elsewhere, `save` writes it to a file.
    """

    def __init__(
        self, playthroughs: Sequence[Playthrough], hindsight: bool = True, review: bool = True
    ) -> None:
        openings = {each.opening().to_text() for each in playthroughs}
        if len(openings) > 1:
            raise InputError("games side by side must have the same deal and the same rules")
        self._playthroughs, self._hindsight, self._review = playthroughs, hindsight, review

    @property
    def games(self) -> list[Game]:
        """A copy of each game, with all its moves played."""
        return [each.game.copy() for each in self._playthroughs]

    @property
    def title(self) -> str:
        """The deal and the rules, such as `Deal 7, draw-3`."""
        first = self._playthroughs[0]
        deal = f"Deal {first.deal}" if isinstance(first.deal, int) else "Klondike"
        return f"{deal}, {rules_in_words(first.game.rules)}"

    def to_html(self, *, reveal: bool = False) -> str:
        """Return the replay as a complete HTML page, which needs no other file and no server.

        Args:
            reveal: Whether the page opens with the face-down cards shown.
        """
        data = self._data | {"reveal": reveal}
        return render("replays", "replay.html", title=self.title, replay=data)

    def save(self, path: StrPath, *, reveal: bool = False) -> Path:
        """Write the replay to a file.

        Args:
            path: A file that ends in `.html`, for an interactive page, or in `.gif`.
            reveal: Whether to show the face-down cards.

        Returns:
            The path of the file.
        """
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
        reviews = [
            review_one(each.played(), deep=True) if self._review else None
            for each in self._playthroughs
        ]
        return page_data(self._playthroughs, reviews, self._hindsight)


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
    review: bool = True,
    hindsight: bool = True,
    **keywords: Unpack[RuleKeywords],
) -> Replay:
    """Show one game move by move, or two games on the same deal side by side.

    An agent plays the same game that `evaluate` would record with the same arguments.

    Args:
        players: One or two players. Each is an agent, given as for `evaluate`, or a row of an
            evaluation's results, or a `Game` in which moves have been played.
        deal: The deal that agents play, as a number or a deck. If one of the players is a row,
            the default is the row's deal.
        planning, observation, repeats, illegal, max_episode_steps, patience, seed: How agents
            play. They mean the same as in `evaluate`.
        review: Whether the page marks the mistakes that `review` finds, with the better moves.
        hindsight: Whether the solver, which sees every card, looks for the move that made a win
            impossible. With limited passes it also looks for the moves that cost dollars.
        draw, passes, worry_back, split_runs: The rules that agents play by. If one of the
            players is a row or a `Game`, the default is that game's rules.

    Returns:
        A `Replay`, which a notebook displays and `Replay.save` writes to a file.

    Example:
        >>> shown = replay("expert", "greedy", deal=7)
        >>> [game.won for game in shown.games]
        [False, False]
    """
    if not 1 <= len(players) <= 2:
        raise InputError(f"a replay shows one player or two, not {len(players)}")
    seed = check_integer("seed", seed, 0, 2**64 - 1)
    conditions = Conditions(repeats, illegal, max_episode_steps, patience)
    recorded = [_recorded(player) for player in players]
    first_recorded = next(filter(None, recorded), None)
    rules = (first_recorded.game.rules if first_recorded else Rules()).replace(**keywords)
    if deal is None and first_recorded:
        deal = first_recorded.deal
    elif first_recorded:
        _check_deal(first_recorded, as_deal(deal))
    if first_recorded and rules != first_recorded.game.rules:
        raise InputError(f"the game was played with {first_recorded.game.rules}, not {rules}")
    playthroughs = [
        known or _play(player, deal, rules, planning, seed, conditions, observation)
        for player, known in zip(players, recorded, strict=True)
    ]
    return Replay(_told_apart(playthroughs), hindsight, review)


def _recorded(player: Any) -> Playthrough | None:
    """Return the game that a `Game` or a row holds, or None if `player` is an agent."""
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
    """Number the games if they have the same label."""
    if len({each.label for each in playthroughs}) == len(playthroughs):
        return playthroughs
    return [replace(each, label=f"{each.label} {n}") for n, each in enumerate(playthroughs, 1)]

"""`replay`: games to step through, in a notebook, as a page or as a GIF."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from klondike_env.checks import check_integer, with_keywords
from klondike_env.envs.options import STEP_LIMIT
from klondike_env.game import Game
from klondike_env.rules import RuleKeywords, Rules, rules_in_words
from ..evaluation.agent_specs import resolve_agent
from ..evaluation.conditions import Conditions
from ..evaluation.referee import game_seed
from ..pages.files import check_output, data_url, render, write_output
from ..runs.deal_lists import Deal, as_deal, start_game
from ..runs.folder import StrPath
from .animation import as_gif, still
from .page_data import page_data
from .playthrough import Playthrough, from_agent, from_row

SUFFIXES = (".html", ".gif")


class Replay:
    """One game, or two on the same deal. In a notebook it shows itself, and needs no kernel."""

    def __init__(self, playthroughs: Sequence[Playthrough], hindsight: bool = True) -> None:
        openings = {each.opening().to_text() for each in playthroughs}
        if len(openings) > 1:
            raise ValueError("games side by side must have the same deal and the same rules")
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

    def to_html(self) -> str:
        """A whole page, which fetches nothing."""
        return render("replays", "replay.html", title=self.title, replay=self._data)

    def save(self, path: StrPath, *, reveal: bool = False) -> Path:
        """Write a `.html` page or a `.gif`. With `reveal`, it shows the face-down cards."""
        file = check_output(path, SUFFIXES)
        if file.suffix.lower() == ".gif":
            return write_output(file, as_gif(self._playthroughs, reveal))
        page = render(
            "replays", "replay.html", title=self.title, replay=self._data | {"reveal": reveal}
        )
        return write_output(file, page.encode())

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
    seed: int = 0,
    hindsight: bool = True,
    **keywords: Unpack[RuleKeywords],
) -> Replay:
    """Replay one game, or two side by side.

    Args:
        players: One or two of: an agent as `evaluate` takes it, a row of results, or a `Game`
            with moves played.
        deal: The deal that agents play, as a number or a deck. Beside a row, it is the row's.
        planning, observation, repeats, illegal, max_episode_steps, seed: For agents, as in
            `evaluate`, which records the same game.
        hindsight: Whether the solver looks for the move that lost a winnable game.
        draw, passes, worry_back, split_runs: The rules, for agents. Beside a row or a `Game`,
            they are its rules.
    """
    if not 1 <= len(players) <= 2:
        raise ValueError(f"a replay shows one player or two, not {len(players)}")
    seed = check_integer("seed", seed, 0, 2**64 - 1)
    conditions = Conditions(repeats, illegal, max_episode_steps)
    recorded = [_recorded(player) for player in players]
    model = next(filter(None, recorded), None)
    rules = (model.game.rules if model else Rules()).replace(**keywords)
    if deal is None and model:
        deal = model.deal
    elif model:
        _check_deal(model, as_deal(deal))
    if model and rules != model.game.rules:
        raise ValueError(f"the game was played with {model.game.rules}, not {rules}")
    playthroughs = [
        known or _play(player, deal, rules, planning, seed, conditions, observation)
        for player, known in zip(players, recorded, strict=True)
    ]
    return Replay(_told_apart(playthroughs), hindsight)


def _recorded(player: Any) -> Playthrough | None:
    if isinstance(player, Game):
        if player.has_unknown_cards:
            raise ValueError("the game has unknown cards: call resample_hidden first")
        return Playthrough("game", player.copy(), why_unranked="the moves came without an agent")
    if isinstance(player, pd.Series):
        return from_row(player.attrs | player.to_dict())
    return from_row(player) if isinstance(player, Mapping) else None


def _check_deal(recorded: Playthrough, deal: Deal) -> None:
    if start_game(deal).piles != recorded.opening().piles:
        raise ValueError(f"the recorded game is not of deal {deal}")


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
        raise ValueError("an agent needs a deal to play, as in replay('expert', deal=7)")
    spec, deal = resolve_agent(player, rules, planning), as_deal(deal)
    options = conditions.options(rules, spec.observation(observation))
    return from_agent(
        spec.label, spec.agent, deal, options, game_seed(seed, deal), conditions.max_episode_steps
    )


def _told_apart(playthroughs: list[Playthrough]) -> list[Playthrough]:
    if len({each.label for each in playthroughs}) == len(playthroughs):
        return playthroughs
    return [replace(each, label=f"{each.label} {n}") for n, each in enumerate(playthroughs, 1)]

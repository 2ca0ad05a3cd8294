"""`review`, which finds the games that a user names and has the reviewer go through them."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from klondike_agents.reviewer.reviewer import GameReview, review_games
from klondike_env import Game
from klondike_env.checks import InputError, check_choice
from klondike_env.deals import MOST_DEALS
from ..evaluation.methods import SEES_EVERY_CARD, Method
from ..evaluation.results import Results, load_results
from ..runs.deal_lists import DealsLike, parse_deals
from ..runs.progress import progress_bar
from ..runs.recorded_games import game_of_row
from ..runs.workers import count_jobs, open_workers
from ..terminal.saved_games import read_saved
from .findings import Review
from .games import Played, Reviewed
from .store import Store

_GAMES_A_TASK = 32


class Work(NamedTuple):
    """How reviews are computed. The fields are the arguments of `review` with those names."""

    deep: bool = False
    jobs: int | None = None
    cluster: str | Executor | None = None
    progress: bool = False


def review(
    games: Any,
    *,
    agents: str | Iterable[str] | None = None,
    deals: DealsLike | None = None,
    deep: bool | None = None,
    jobs: int | None = None,
    cluster: str | Executor | None = None,
    progress: bool | None = None,
) -> Review:
    """Find the moves that were mistakes, and the kinds of move on which each agent loses most.

    The reviewer is the `value` agent. It judges each move from what the player had seen, in win
    probability or, where passes are limited, in dollars. It needs only the recorded moves, and
    never runs the agent. The reviews of a run are kept in its folder, so a second call is quick
    and an interrupted one continues.

    Args:
        games: `Results` or the folder of an evaluation; or one game, as a row of results, a `Game`
            in which moves have been played, or the file of a saved game.
        agents: The label of an evaluation's agent, or several. The default is all of them.
        deals: Some of the evaluation's deals, such as `"test:500"` or `[3, 7]`. The default is all.
        deep: Whether to check more moves, by more and longer rollouts. That takes about ten times
            as long, and is the default for a single game or deal.
        jobs: How many threads to use. The default is one for each core.
        cluster: The address of a Dask scheduler, or any `concurrent.futures.Executor`.
        progress: Whether to show a progress bar. By default a run with a folder has one.

    Returns:
        A `Review`, which prints as tables and has the figures as DataFrames.

    Example:
        >>> from klondike_training import evaluate
        >>> found = review(evaluate("expert", deals="validation:5"))
        >>> found.summary()["games"].tolist()
        [5]
    """
    jobs = count_jobs(jobs)
    check_choice("deep", deep, (None, True, False))
    if isinstance(games, str | os.PathLike) and not Path(games).is_file():
        games = load_results(games)
    if not isinstance(games, Results):
        if agents is not None or deals is not None:
            raise InputError("agents and deals choose among the games of a run, not of one game")
        game = review_one(_one_game(games), deep is not False)
        mark = SEES_EVERY_CARD * game.played.sees_every_card
        return Review([game], {game.played.agent: mark})
    by_agent = {label: own for label, own in chosen_games(games, agents, deals).items() if own}
    if not (played := [game for own in by_agent.values() for game in own]):
        raise InputError("there is nothing to review: none of the chosen games counts yet")
    deep = len({each.deal for each in played}) == 1 if deep is None else deep
    work = Work(deep, jobs, cluster, bool(games.folder) if progress is None else progress)
    marks = {label: Method(label, {label: games.played(label)}).mark for label in by_agent}
    return Review(review_all(played, Store(games, deep), work), marks, games)


def review_one(game: Played, deep: bool) -> Reviewed:
    """Review one game, on this thread."""
    return Reviewed(game, review_games(game.rules, [game.recording()], deep)[0])


def chosen_games(
    results: Results,
    agents: str | Iterable[str] | None,
    deals: DealsLike | None,
    first: int = MOST_DEALS,
) -> dict[str, list[Played]]:
    """Return each chosen agent's games on the chosen deals, among the `first` of the run's list.

    Of an unfinished run, only the games that count towards its figures are returned.
    """
    labels = [agents] if isinstance(agents, str) else results.agents if agents is None else agents
    methods = {}
    for label in labels:
        check_choice("agent", label, results.agents)
        methods[label] = results.played(label)
    if not methods:
        raise InputError("there is nothing to review: no agent was named")
    counts = {label: min(len(own.games), first) for label, own in methods.items()}
    sees = {label: own.sees_every_card for label, own in methods.items()}
    wanted = None if deals is None else set(parse_deals(deals))
    if wanted and results.finished and (missing := wanted - set(results.outcomes["deal"].tolist())):
        raise InputError(
            f"there is no game on deal {min(missing, key=str)}; "
            f"the deals are {results.info['deals']}"
        )
    places = {label: dict[int, Played]() for label in methods}
    for row in results.stream_rows():
        label, place = row["agent"], row["deal_index"]
        if place < counts.get(label, 0) and (not wanted or row["deal"] in wanted):
            game = row["deal"], results.rules, row["moves"], row["end_reason"]
            places[label][place] = Played(label, *game, sees[label])
    return {label: [own[place] for place in sorted(own)] for label, own in places.items()}


def review_all(games: Sequence[Played], store: Store, work: Work) -> list[Reviewed]:
    """Return games with their reviews. Those that `store` lacks are computed, and added to it."""
    # Games on one deal go into one task, where they share the reviewer's own game on that deal.
    order = {deal: place for place, deal in enumerate(dict.fromkeys(each.deal for each in games))}
    missing = {each.key: each for each in games if each.key not in store.reviews}
    waiting = sorted(missing.values(), key=lambda each: order[each.deal])
    tasks = (waiting[at : at + _GAMES_A_TASK] for at in range(0, len(waiting), _GAMES_A_TASK))
    done = len(games) - len(waiting)
    if waiting:
        with (
            open_workers(work.jobs, work.cluster) as workers,
            store.adding() as add,
            progress_bar("reviewing", len(games), done=done, show=work.progress) as advance,
        ):
            for reviews in workers.stream(partial(_review_task, work.deep), tasks):
                add(dict(reviews))
                advance(len(reviews))
    return [Reviewed(each, store.reviews[each.key]) for each in games]


def _review_task(
    deep: bool, games: Sequence[Played], send: Callable[[tuple[str, GameReview]], None]
) -> None:
    reviews = review_games(games[0].rules, [each.recording() for each in games], deep)
    for game, found in zip(games, reviews, strict=True):
        send((game.key, found))


def _one_game(game: Any) -> Played:
    """Return the game in a row, a `Game` or the file of a saved game."""
    if isinstance(game, pd.Series):
        game = game.to_dict()
    if isinstance(game, Mapping):
        sees_every_card = bool(game.get("sees_every_card"))
        return Played.of(*game_of_row(game), game.get("end_reason"), sees_every_card)
    deal = None
    if isinstance(game, str | os.PathLike):
        file, (game, deal) = game, read_saved(game)
        if deal is None:
            raise InputError(f"{file} holds a position without the moves that led to it")
    if not isinstance(game, Game):
        raise InputError(
            "a review takes Results, a run's folder, a row, a Game or a saved game, "
            f"not {type(game).__name__}"
        )
    if game.has_unknown_cards:
        raise InputError("the game has unknown cards: call resample_hidden first")
    return Played.of("game", game, deal)

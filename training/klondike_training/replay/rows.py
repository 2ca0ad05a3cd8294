"""A game from a row of results. Rows hold no rankings, so its agent plays it again for them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from klondike_agents.loading import in_earlier_releases, load, split_options, weights_file
from klondike_agents.registry import AGENTS
from klondike_env.rules import RULE_NAMES, Rules
from klondike_training.evaluation.conditions import Conditions
from klondike_training.replay.playthrough import Playthrough, from_agent, played_game
from klondike_training.runs.folder import read_run
from klondike_training.runs.specs import as_deal

_ROW_FIELDS = ("deal", "draw", "moves")
_HARMLESS_OPTIONS = {"effort", "planning", "release"}


def from_row(row: Mapping[str, Any]) -> Playthrough:
    """A recorded game. It has decisions if its agent is safe to load and still plays it so."""
    recorded = as_recorded(row, "the row does not say how to load its agent")
    spec = row.get("spec")
    if not isinstance(spec, str) or "seed" not in row:
        return recorded
    source, rules, deal = split_options(spec)[0], recorded.game.rules, as_deal(row["deal"])
    conditions = Conditions.of_run(row)
    options, limit = conditions.options(rules), conditions.max_episode_steps
    why = f"the weights {source} are not where the evaluation found them"
    moved = [place + spec.removeprefix(source) for place in _places(source, row.get("run"))]
    for text in (*moved, *in_earlier_releases(spec)):
        if not _is_harmless(text):
            why = "a recorded game never runs your code, so replay the agent itself to see them"
            continue
        why = f"{source} no longer plays the moves that were recorded"
        with suppress(ValueError, OSError):
            agent = load(text, **asdict(rules))
            repeated = from_agent(recorded.label, agent, deal, options, row["seed"], limit)
            if repeated.game.moves == recorded.game.moves:
                return replace(repeated, end_reason=recorded.end_reason)
    return replace(recorded, why_unranked=why)


def as_recorded(row: Mapping[str, Any], why_unranked: str) -> Playthrough:
    """A recorded game with no decisions."""
    if missing := [name for name in _ROW_FIELDS if name not in row]:
        raise ValueError(f"the row has no {missing[0]!r}; take it from results.row(agent, deal)")
    rules = Rules(**{name: row[name] for name in RULE_NAMES if name in row})
    label, deal = str(row.get("agent", "game")), as_deal(row["deal"])
    try:
        game = played_game(deal, rules, row["moves"])
    except ValueError as error:
        raise ValueError(f"the moves of {label} do not fit deal {deal}: {error}") from None
    return Playthrough(label, game, deal, row.get("end_reason"), why_unranked=why_unranked)


def _places(source: str, run: str | None) -> list[str]:
    """What `source` may stand for now: a path in it was relative to where the run started."""
    if source in AGENTS:
        return [source]
    folders = [Path.cwd()]
    if run:
        with suppress(ValueError, OSError):
            folders.insert(0, Path(run, str(read_run(run).get("started_in", ""))))
        folders += Path(run).parents
    places = dict.fromkeys(str((folder / source).resolve()) for folder in folders)
    found = [place for place in places if (file := weights_file(place)) and file.is_file()]
    is_code = not found and ":" in Path(source).name
    return [source] if is_code else found


def _is_harmless(spec: str) -> bool:
    """Results get passed around, so a row may load our agents and plain weights, never code."""
    source, options = split_options(spec)
    file = weights_file(source)
    is_ours = source in AGENTS or (file is not None and file.suffix == ".safetensors")
    return is_ours and options.keys() <= _HARMLESS_OPTIONS

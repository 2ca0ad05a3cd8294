"""Resuming an evaluation: which games it lacks, and whether its agents are still the same.

Two agents must never be blended under one label. An agent is recognised by the digests that
`run.json` recorded for it, and by playing a few of its finished games again.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from klondike_agents.specs import split_options
from klondike_env.checks import InputError
from ..runs.deal_lists import Deals
from ..runs.folder import HeldFolder, first_difference
from ..runs.rows import Row
from ..runs.workers import Workers
from .fair_sample import Tally
from .game_rows import GAMES_FILE, read_games
from .matches import Match, play_matches
from .scorer import game_seed
from .transcripts import drop_unstored_games

# An agent plays the fewest of its games again, and more until the seconds are used up.
_FEWEST_REPLAYS, _MOST_REPLAYS, _REPLAY_SECONDS = 4, 32, 2.0
_UNRECOGNISABLE = "its games do not repeat from their seeds, and it was not named as FILE.py:NAME"


@dataclass(frozen=True)
class Resumption:
    """An evaluation as it is asked for today, to be checked against what its folder holds.

    Attributes:
        matches: Each agent's match, by label.
        entries: Each agent's entry for `run.json`, by label.
        tallies: Each agent's games that have ended, by label.
    """

    deals: Deals
    matches: Mapping[str, Match]
    entries: Mapping[str, dict[str, Any]]
    tallies: Mapping[str, Tally]
    workers: Workers

    def take_over(self, run: HeldFolder) -> None:
        """Add the folder's games to the tallies, or raise an InputError if it is another run."""
        if (labels := sorted(run.info.get("agents", ()))) != sorted(self.entries):
            raise InputError(
                f"cannot resume {run.path}: it was started with agents = {labels}, "
                f"not {sorted(self.entries)}"
            )
        has_transcripts = bool(run.info.get("transcripts"))
        if any(match.transcripts != has_transcripts for match in self.matches.values()):
            started = "with" if has_transcripts else "without"
            raise InputError(f"cannot resume {run.path}: it was started {started} transcripts")
        samples = self._read_games(run)
        for label in samples:  # digests cost nothing, so all are compared before any game is played
            _refuse(run, label, _recorded_change(run.info["agents"][label], self.entries[label]))
        for label, rows in samples.items():
            _refuse(run, label, self._played_change(label, rows, run.info["agents"][label]))
        run.info["agents"] = {label: self.entries[label] for label in run.info["agents"]}
        if has_transcripts:
            missing = {label: set(each.missing().tolist()) for label, each in self.tallies.items()}
            drop_unstored_games(run.path, missing)

    def _read_games(self, run: HeldFolder) -> dict[str, list[Row]]:
        """Add the stored games to the tallies, and return each agent's first few."""
        samples: dict[str, list[Row]] = defaultdict(list)
        for number, row in enumerate(read_games(run.path, run.info), start=1):
            deal = self.deals.items[row["deal_index"]]
            if row["deal"] != deal or row["seed"] != game_seed(run.info["seed"], deal):
                raise InputError(
                    f"{run.path / GAMES_FILE}, line {number}: the game is from other deals or "
                    "another seed than the run's"
                )
            self.tallies[row["agent"]].add(row)
            if len(samples[row["agent"]]) < _MOST_REPLAYS:
                samples[row["agent"]].append(row)
        return samples

    def _played_change(self, label: str, rows: Sequence[Row], entry: dict[str, Any]) -> str | None:
        """Play some finished games again, and say how the agent differs, if it does."""
        has_digest = bool(entry.get("weights") or entry.get("files"))
        if self.entries[label]["observation"] == "text":  # a language model, paid for by the call
            is_done = self.tallies[label].games == len(self.deals)
            rows = [] if has_digest or is_done else rows[:1]
        if rows and self.matches[label].spec.agent.runs_user_code:
            logging.getLogger(__name__).warning(
                "%s plays %s of its finished games again, to show that it is the same agent.",
                label,
                "one" if len(rows) == 1 else f"up to {len(rows)}",
            )
        deadline = time.monotonic() + _REPLAY_SECONDS
        for count, row in enumerate(rows):
            if count >= _FEWEST_REPLAYS and time.monotonic() > deadline:
                break
            if (moves := self._play_again(row)) == row["moves"]:
                continue
            if self._play_again(row) == moves:
                return f"it plays deal {row['deal']} differently"
            # The agent has randomness of its own, so only a digest can identify it.
            return None if has_digest else _UNRECOGNISABLE
        return None

    def _play_again(self, row: Row) -> str:
        game = self.matches[row["agent"]], np.array([row["deal_index"]])
        ((again,),) = play_matches([game], self.deals, self.workers)
        return str(again["moves"])


def _refuse(run: HeldFolder, label: str, change: str | None) -> None:
    if change:
        raise InputError(
            f"cannot resume {run.path}: {label} is not the agent that began it ({change}). "
            "Its games are kept; evaluate this one in another folder"
        )


def _recorded_change(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    """Say how two entries differ. What the earlier one did not record is not compared."""
    its, ours = _identity(before), _identity(now)
    changes = (first_difference(name, its[name], ours.get(name)) for name in its if its[name])
    return next((f"that had {change}" for change in changes if change), None)


def _identity(entry: dict[str, Any]) -> dict[str, Any]:
    source, options = split_options(entry.get("spec") or "")
    options.pop("planning", None)  # only some agents need it, and a change shows in their games
    recorded = {name: entry.get(name) for name in ("weights", "observation")}
    return {"spec": source and [source, options], **recorded, **entry.get("files", {})}

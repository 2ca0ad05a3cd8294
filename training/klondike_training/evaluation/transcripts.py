"""Transcripts: every prompt that an agent was shown, with its answer.

Only agents that take the `"text"` observation have one. A run keeps them in `transcripts.jsonl`,
with a line for each answer. A game's lines are written just before its row in `games.jsonl`, so
every stored game has its whole transcript.
"""

import json
from collections import defaultdict
from collections.abc import Container, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from klondike_agents.answers import one_each
from klondike_agents.interface import Policy
from klondike_env import Bools, Int64s, move_text
from klondike_env.checks import InputError, quoted
from klondike_env.envs.recorded import RecordedBatch
from ..runs.deal_lists import Deal, as_deal
from ..runs.folder import write_atomically
from ..runs.rows import Row, RowWriter, read_rows
from .referee import Referee, answer_as_text

TRANSCRIPTS_FILE = "transcripts.jsonl"

# The fields of a line, with their types. The first three are those of the game's row.
FIELDS: dict[str, Any] = {
    "agent": str,
    "deal": int | str,
    "deal_index": int,
    "move_index": int,
    "prompt": str,
    "answer": str,
    "move": str | None,
}


class Exchange(NamedTuple):
    """One prompt and its answer.

    Attributes:
        move_index: How many table moves the game had had when the agent was asked. An answer that
            is not played shares this number with the next one.
        prompt: What the agent was shown.
        answer: All that it answered, its reasoning included.
        move: The name of the move that was played for the answer, or None if it was illegal.
    """

    move_index: int
    prompt: str
    answer: str
    move: str | None


class TranscribingReferee(Referee):
    """A referee whose rows have a `"transcript"`, a list of exchanges, if the agent takes text."""

    def stream(self, deals: Sequence[Deal], size: int) -> Iterator[dict[int, Row]]:
        transcripts: dict[int, list[Exchange]] = defaultdict(list)
        self._transcripts = transcripts
        for rows in super().stream(deals, size):
            for game, row in rows.items() if self.takes_text else ():
                row["transcript"] = transcripts.pop(game, [])
            yield rows

    def step(self, batch: RecordedBatch, policy: Policy) -> Int64s:
        if not self.takes_text:
            return super().step(batch, policy)
        heard: list[tuple[str, Any]] = []

        def overheard(games: Int64s, observations: Any, masks: Bools) -> Any:
            prompts = list(observations)
            answers = one_each(policy(games, observations, masks), len(prompts))
            heard.extend(zip(prompts, answers, strict=True))
            return answers

        games = batch.games
        move_counts, illegal_counts = batch.move_counts()[games], batch.illegal_counts()[games]
        actions = super().step(batch, overheard)
        is_played = batch.illegal_counts()[games] == illegal_counts
        for row, (prompt, answer) in enumerate(heard):
            move = move_text(actions[row]) if is_played[row] else None
            exchange = Exchange(int(move_counts[row]), prompt, answer_as_text(answer), move)
            self._transcripts[self.first_game + int(games[row])].append(exchange)
        return actions


def lines_of(row: Row) -> Iterator[Row]:
    """Yield the lines of `transcripts.jsonl` for a row that has its transcript with it."""
    game = {name: row[name] for name in ("agent", "deal", "deal_index")}
    return (game | exchange._asdict() for exchange in row.get("transcript", ()))


def store_transcripts(
    batches: Generator[list[Row], None, None], folder: Path
) -> Generator[list[Row], None, None]:
    """Append the rows' transcripts to the folder's file, and yield the rows without them."""
    with closing(batches), RowWriter(folder / TRANSCRIPTS_FILE) as writer:
        for rows in batches:
            writer.append(line for row in rows for line in lines_of(row))
            for row in rows:
                row.pop("transcript", None)
            yield rows


def drop_unstored_games(folder: Path, missing: Mapping[str, Container[int]]) -> None:
    """Remove the lines of games that were interrupted before their rows were written.

    Args:
        folder: The run that is being resumed, and that will play those games again.
        missing: For each agent's label, the indices of the deals that have no row.
    """

    def is_stored(line: Row) -> bool:
        return line["deal_index"] not in missing.get(line["agent"], ())

    if not all(map(is_stored, read_lines(folder))):
        kept = "".join(f"{json.dumps(line)}\n" for line in filter(is_stored, read_lines(folder)))
        write_atomically(folder / TRANSCRIPTS_FILE, kept.encode())


def read_lines(folder: Path) -> Iterator[Row]:
    """Stream the lines of a run's `transcripts.jsonl`. A run without that file has none."""
    path = folder / TRANSCRIPTS_FILE
    for number, line in read_rows(path, FIELDS):
        for name, kind in FIELDS.items():
            if not isinstance(line[name], kind):
                raise InputError(f"{path}, line {number}: {name} cannot be {quoted(line[name])}")
        yield line


def transcript_of(row: Mapping[str, Any]) -> list[Exchange]:
    """Return the exchanges of one game in order, or an empty list if its run kept none.

    Args:
        row: The game, as `Results.row` returns it.
    """
    if "transcript" in row or "run" not in row:
        return list(row.get("transcript", ()))
    game = row.get("agent"), as_deal(row["deal"])
    return [
        Exchange(*(line[name] for name in Exchange._fields))
        for line in read_lines(Path(row["run"]))
        if (line["agent"], line["deal"]) == game
    ]

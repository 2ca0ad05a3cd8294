"""`play`: a game in the terminal."""

import os
import secrets
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from rich.console import Console
from rich.text import Text

from klondike_agents.interface import BatchedAgent
from klondike_agents.user_code import CrashError
from klondike_env.checks import InputError, with_keywords
from klondike_env.game import Game
from klondike_env.notation import format_dollars
from klondike_env.rules import RuleKeywords, Rules, rules_in_words
from klondike_env.text.typed_moves import legal_in_words, read_move
from ..runs.deal_lists import Deal, as_deal, start_game
from ..runs.folder import StrPath, write_atomically
from .advice import Advice, advice_from, adviser_for, finishing_moves, moves_in_words
from .saved_games import read_saved, saved_text

_RANDOM_DEALS = 1_000_000  # so that a deal's number is short enough to tell someone

_HELP = """\
7h 8s    a card, with its run, onto a card     d   draw
7h       a card up, or to where it fits        u   undo
2 4      from column 2 to column 4             m   list the legal moves
w 4      from the waste to column 4            h   hint
2 up     from column 2 to its foundation       f   follow the hint
kd gap   a king to an empty column             r   restart
s FILE   save the game                         q   quit"""


class _Turn(NamedTuple):
    """The game after one command. Undo goes back a turn."""

    game: Game
    last_move: str = ""
    plan: Advice | None = None  # what is left of a hint that is being followed


class TerminalGame:
    """Shows the position, reads a command, and repeats until the game is won or left.

    A subclass may change `enter_key`, `resume_command`, `title`, `status`, `note_for`, `followed`
    and `after`.
    """

    enter_key = "d", "draws"  # the command that an empty line stands for
    resume_command = "klondike play --resume"

    def __init__(
        self, game: Game, agent: Any = None, deal: Deal | None = None, file: Path | None = None
    ) -> None:
        """Starts at `game`. If it was read from a `file`, saving may replace that file."""
        self.console = Console(highlight=False, markup=False, emoji=False)
        self._agent, self._deal, self._file = agent, deal, file
        self._turns = _turns_to(game)
        self._commands: dict[str, Callable[[], str]] = {
            "draw": lambda: self._play([read_move("draw", self.game.state)]),
            "undo": self._undo,
            "moves": lambda: legal_in_words(self.game.legal_moves()),
            "hint": lambda: str(self.advice()),
            "follow": self._follow,
            "restart": self._restart,
            "help": lambda: _HELP,
        }
        self._short_names = {name[0]: name for name in self._commands} | {"h": "hint", "?": "help"}
        if agent is not None:
            self._adviser  # noqa: B018 (a bad name is refused before the game begins)

    @property
    def game(self) -> Game:
        return self._turns[-1].game

    def run(self) -> Game:
        """Plays until the game is won or the player leaves, and returns the game as it then is."""
        note = _HELP
        with suppress(EOFError):
            while not self.game.won:
                self._show(self.note_for(note))
                line = ask(f"Move (Enter {self.enter_key[1]}, ? helps): ") or self.enter_key[0]
                if line.lower() in ("q", "quit", "exit"):
                    break
                note = self._obey(line)
            else:
                self._show("You won!")
        return self.game

    def advice(self) -> Advice:
        """Returns the hint. One that is partly played is kept, since a new one might undo it."""
        turn = self._turns[-1]
        plan = turn.plan or advice_from(self._adviser, turn.game)
        self._turns[-1] = turn._replace(plan=plan)
        return plan

    def title(self) -> str:
        return f"Deal {self._deal}" if isinstance(self._deal, int) else "Klondike"

    def status(self) -> str:
        return f"move {len(self.game.moves)} · score {self.game.score}"

    def note_for(self, reply: str) -> str:
        """Returns the text under the position, given the reply to the last command."""
        return reply

    def followed(self, advice: Advice) -> str:
        """Returns the reply when a hint has been followed."""
        return f"Played {moves_in_words(advice.moves)}."

    def after(self, game: Game, moves: Sequence[str]) -> Game:
        """Returns a new game with these moves played."""
        game = game.copy()
        for move in moves:
            game.play(move)
        return game

    @cached_property
    def _adviser(self) -> BatchedAgent:
        return adviser_for(self.game.rules, self._agent)

    def _obey(self, line: str) -> str:
        """Carries out a command or a move, and returns what to tell the player."""
        command = self._commands.get(self._short_names.get(line.lower(), line.lower()))
        word, _, rest = line.partition(" ")
        try:
            if word.lower() in ("s", "save"):
                return self._save(rest.strip().strip("\"'"))
            return command() if command else self._play([read_move(line, self.game.state)])
        except (InputError, CrashError) as error:  # an agent's crash does not end the game
            return str(error)

    def _play(self, moves: Sequence[str]) -> str:
        game = self.after(self.game, moves)
        if not (game.piles.stock or game.piles.waste):
            game = self.after(game, finishing_moves(game))
        self._turns.append(_Turn(game, moves[-1], _rest_of(self._turns[-1].plan, moves)))
        return "" if game.won or game.legal_moves() else "No move is left: undo, restart or quit."

    def _follow(self) -> str:
        advice = self.advice()
        if not advice.moves:
            return str(advice)
        return self._play(advice.moves) or self.followed(advice)

    def _undo(self) -> str:
        if len(self._turns) == 1:
            return "There is no move to undo."
        self._turns.pop()
        return ""

    def _restart(self) -> str:
        self._turns.append(self._turns[0])
        return "Back at the start. Undo takes you to where you were."

    def _save(self, name: str) -> str:
        """Saves the game and returns the reply. Only the game's own file is ever replaced."""
        usual = f"deal-{self._deal}.txt" if isinstance(self._deal, int) else "klondike.txt"
        file = Path(os.path.expanduser(name or self._file or usual))  # noqa: PTH111 (it never raises)
        try:
            if file.exists() and not (self._file and file.resolve() == self._file.resolve()):
                return f"Not saved: {file} exists. Name another file, as in 's mine.txt'."
            write_atomically(file, saved_text(self.game, self._deal).encode())
        except OSError as error:
            return f"Not saved: {file}: {error.strerror}."
        self._file = file
        return f"Saved. To go on later: {self.resume_command} {shlex.quote(str(file))}"

    def _show(self, note: str) -> None:
        game, last_move, _ = self._turns[-1]
        card = last_move.partition("-")[0] if "-" in last_move else None
        self.console.clear()
        self.console.print(f"{self.title()}, {rules_in_words(game.rules)}", style="bold")
        self.console.print(self.status() + _stakes(game), end="\n\n")
        self.console.print(Text.from_ansi(game.to_ansi(highlight=card)), end="\n\n")
        if note:
            self.console.print(note, end="\n\n")


@with_keywords(Rules)
def play(
    deal: Any = None,
    *,
    agent: Any = None,
    resume: StrPath | None = None,
    rules: Rules | None = None,
    **keywords: Unpack[RuleKeywords],
) -> Game:
    """Lets a person play in the terminal.

    Args:
        deal: A deal number or a deck; by default a random deal.
        agent: The agent that gives hints, as for `hint`.
        resume: A file with a saved game or any position, to play in place of a deal. The game
            keeps the file's rules.
        rules, draw, passes, worry_back, split_runs: As for `Game.deal`.

    Returns:
        The game as it was when the player won or left.

    Example:
        `play(7, draw=1)` shows deal 7 and asks for moves.
    """
    if resume is None:
        deal = secrets.randbelow(_RANDOM_DEALS) if deal is None else as_deal(deal)
        return TerminalGame(start_game(deal, rules=rules, **keywords), agent, deal).run()
    if deal is not None:
        raise InputError("give a deal or a game to resume, not both")
    game, deal = read_saved(resume, **(asdict(rules) if rules else {}) | keywords)
    if (asked := (rules or game.rules).replace(**keywords)) != game.rules:
        raise InputError(f"{resume} was played with {game.rules}, not {asked}")
    # A position that the player wrote is not ours to replace.
    return TerminalGame(game, agent, deal, None if deal is None else Path(resume)).run()


def ask(prompt: str) -> str:
    """Returns a line from the player. Raises EOFError when there are no more."""
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401 (it gives `input` editing keys and a history)
    try:
        return input(prompt).strip()
    except EOFError:
        print()
        raise


def _turns_to(game: Game) -> list[_Turn]:
    """Returns a turn for the start, and one for each move that was played."""
    turns = [_Turn(game)]
    while game.moves:
        turns[-1] = _Turn(game, game.moves[-1])
        game = game.copy()
        game.undo()
        turns.append(_Turn(game))
    return turns[::-1]


def _stakes(game: Game) -> str:
    if not game.rules.passes:
        return ""
    return f" · Vegas {format_dollars(game.vegas_score, 0)} · pass {game.piles.recycles + 1}"


def _rest_of(plan: Advice | None, played: Sequence[str]) -> Advice | None:
    if plan and plan.moves[: len(played)] == tuple(played) and plan.moves[len(played) :]:
        return replace(plan, moves=plan.moves[len(played) :], alternatives=())
    return None

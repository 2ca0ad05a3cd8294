"""Hints lead somewhere, say what comes first, and outlive a faulty agent."""

import re
from pathlib import Path

import pytest

from klondike_agents import RankedMove, load
from klondike_agents.user_code import CrashError
from klondike_env import CONCEDE, Game
from klondike_env.notation import format_dollars
from klondike_training import Advice, evaluate, hint, play, replay
from klondike_training.terminal.real_cards import accompany
from klondike_training.terminal.real_table import read_real_table
from processes import run_klondike

RELEASED_PPO = Path(__file__).parents[1] / "data" / "release-0.1.0" / "ppo-draw3.safetensors"

ALL_FACE_UP = """
    Foundations: JH JD JC JS
    1: KS QH
    2: KH QS
    3: KC QD
    4: KD QC
"""


def followed(game, agent):
    """Each hint is asked for with nothing but the position, as at a real table."""
    met = set()
    while not game.won and (moves := hint(game.to_text(reveal=False), agent=agent).moves):
        assert game.piles not in met
        met.add(game.piles)
        for move in moves:
            game.play(move)
    return game


@pytest.mark.parametrize(
    ("agent", "rules"),
    [(RELEASED_PPO, {}), ("expert", {}), ("value", {"passes": 3})],
    ids=["ppo", "expert", "value"],
)
def test_following_hints_plays_the_agents_own_game(agent, rules):
    agent = load(str(agent), **rules)
    for row in evaluate(agent, deals="0:4", jobs=1, **rules).games.itertuples():
        game = followed(Game.deal(row.deal, **rules), agent)
        assert game.moves == row.moves.split()[: len(game.moves)]
        assert sum(game.piles.face_down) == row.face_down
        assert game.vegas_score >= row.vegas_score


@pytest.mark.parametrize("agent", ["greedy", "random"])
def test_the_hints_of_an_agent_that_draws_lots_come_to_an_end(agent):
    assert all(followed(Game.deal(deal), agent).moves for deal in range(3))


def test_an_agent_that_ignores_the_mask_and_circles_gives_no_hint():
    def shuffle_a_jack(observation, mask):
        return next(m for m in Game.from_observation(observation).legal_moves() if m[:4] == "JS-Q")

    position = ALL_FACE_UP.replace("JC JS", "JC TS").replace("KS QH", "KS QH JS")
    assert hint(position, agent=shuffle_a_jack).moves == ()


def test_a_game_that_is_as_good_as_won_is_finished(typing):
    advice = hint(ALL_FACE_UP)
    assert (len(advice.moves), advice.win_chance) == (8, 1)
    Path("won.txt").write_text(ALL_FACE_UP)
    typing("qh")
    assert play(resume="won.txt").won


def test_other_starts_name_what_comes_first():
    others = (
        RankedMove(0, "AS-up", win_chance=0.54, chores=("draw",) * 7),
        RankedMove(0, "7S-up", probability=0.25, chores=("6D-7C",)),
        RankedMove(0, "KD-gap", dollars=-3.2),
    )
    assert str(Advice("mine", ("draw", "draw", "7H-8S"), alternatives=others)).splitlines() == [
        "mine plays draw 2 times, 7H-8S.",
        "Other starts: AS-up after 7 draws (54%); first 6D-7C, then 7S-up (probability 25%); "
        "KD-gap (-$3).",
    ]


@pytest.mark.parametrize(
    "flags", [["--passes", 3], ["--passes", 1, "--draw", 1], ["--no-worry-back", "--no-split-runs"]]
)
def test_lookahead_advises_under_all_rules(flags, typing, capsys):
    typing(Game.deal(7).to_text(reveal=False))
    said = run_klondike(capsys, "hint", "-", *flags).out
    assert ("lookahead plays" if "--passes" in flags else "lookahead first looks") in said
    typing("f", "f", "q")
    assert run_klondike(capsys, "play", "--deal", 7, *flags).out.count("Played") == 2


def test_a_real_table_is_asked_for_the_cards_of_a_draw_that_ends_a_hint(typing, capsys):
    class Scripted:
        def reset(self, seed):
            self.moves = ["draw", "5H-6S"]

        def act(self, observation, mask):
            return self.moves.pop()

    typing("", "KD", "q")
    text = "Rules: draw=1 passes=1\n1: 5H\n2: 1 6S\n3: 2 9S\n4: 3 9H\n5: 4 3D\n6: 5 KH\n7: 6 AH"
    accompany(read_real_table(text), Scripted())
    assert "Waste: KD\nStock: <??>*23\n1:\n" in capsys.readouterr().out


def test_a_player_for_dollars_advises_in_dollars():
    game = Game.deal(7, passes=3)
    advice = hint(game, agent="value")
    assert advice.win_chance is None
    assert f"It expects the game to make {format_dollars(advice.dollars, 0)}." in str(advice)
    assert '"measure":"expected dollars"' in replay("value", deal=7, passes=3).to_html()
    assert "stops at -$52" in str(hint(game, agent=lambda observation, mask: CONCEDE))


def test_an_agent_gets_the_observation_that_it_takes():
    def read(prompt, mask):
        return prompt.rpartition("Moves: ")[2].split(", ")[0]

    read.observation = "text"
    assert hint(Game.deal(7), agent=read).moves == ("AH-up",)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def act(observation): return 0", "raised TypeError"),
        ("def act(observation, mask): return 1 / 0", "raised ZeroDivisionError: division by zero"),
        ("def act(observation, mask): raise SystemExit(0)", "raised SystemExit"),
        ("def act(observation, mask): return 150", "chose KC-up, which is not legal"),
        ("def act(observation, mask): return None", "returned None"),
    ],
)
def test_a_faulty_agent_ends_a_hint_but_not_a_game(code, message, typing, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    file = Path(f"{Path.cwd().name}.py")  # a process imports each name once
    file.write_text(code)
    Path("table.txt").write_text(Game.deal(7).to_text())
    agent = "--agent", f"{file}:act"
    if message.startswith("raised"):  # a crash keeps its traceback
        with pytest.raises(CrashError, match=message):
            run_klondike(capsys, "hint", "table.txt", *agent)
    else:
        assert message in run_klondike(capsys, "hint", "table.txt", *agent).error
    for command in (["play", "--deal", 7], ["hint", "table.txt", "--follow"]):
        typing("f", "ah", "m", "q")
        said = run_klondike(capsys, *command, *agent).out
        assert message in said
        assert "Legal moves: 9S-TH" in said


def test_a_ranking_of_something_else_is_refused():
    def act(observation, mask):
        return CONCEDE

    act.ranked_moves = lambda observation, mask: [("draw", 0.5)]
    for call in (lambda: hint(Game.deal(7), agent=act), lambda: replay(act, deal=7)):
        with pytest.raises(ValueError, match="must return a list of RankedMove"):
            call()


@pytest.mark.parametrize("draws", [8, 9, 10, 18])
def test_a_hint_needs_the_pass_once_the_stock_has_been_seen(draws):
    game = Game.deal(10, passes=3)
    for _ in range(draws):
        game.play("draw")
    assert hint(str(game), agent="value") == hint(game, agent="value")
    with pytest.raises(ValueError, match="add the line 'Recycles: N'"):
        hint(re.sub(r"Recycles: \d\n", "", str(game)), agent="value")


@pytest.mark.parametrize(
    "pasted",
    [
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
        lambda text: f"```text\n{text}\n```",
    ],
)
def test_a_pasted_position_reads_like_a_clean_one(pasted):
    assert read_real_table(pasted(str(Game.deal(7)))) == read_real_table(str(Game.deal(7)))


@pytest.mark.parametrize("marks", ["## ##", "# #", "##"])
def test_hashes_for_face_down_cards_are_not_dropped_as_a_comment(marks):
    with pytest.raises(ValueError, match=r"write \?\? for a face-down card"):
        read_real_table(str(Game.deal(7)).replace("3: <??>*2", f"3: {marks}"))

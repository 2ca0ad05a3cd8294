"""What other solvers print. pyksolve wraps Klondike-Solver, and draws its diagrams here."""

import json
import re

import pytest

from klondike_env import Game, deck_of
from klondike_env.deal_files import deals_from_text, deals_to_text

RULE = "-" * 40

# Deal 0, with the winning line cut short.
MINIMAL_KLONDIKE = f"""\
Deal: {deals_to_text([0], "klondike-solver")}
  A        B  C  D  E

  F  G  H  I  J  K  L
+QC TH JH QH 3C TC 2D
   +3H 4C 3D 2C 8C JC
      +7H 4S 9C AD 6C
         +AH 2S 8H 5D
            +KC 2H 9D
               +7C 6H
                  +4D

 TD KH 3S 6S JD 5H 7S
 6D AC 7D TS QD QS 5S
 KD 8S KS AS 9H JS 5C
 8D 4H 9S

Moves: IE @@@AB GE

(Deal State: Minimal Foundation: 52 Moves: 114 Rounds: 3 Took: 00:00:01.2500000)
Done 00:00:01.3100000
"""


def their_game(deal):
    theirs = pytest.importorskip("pyksolve.solver").Solitaire()
    theirs.draw_count = 3
    theirs.load_solitaire(deals_to_text([deal], "klondike-solver").strip())
    theirs.reset_game()
    return theirs


@pytest.mark.parametrize("diagram", ["game_diagram", "game_diagram_pysol"])
def test_klondike_solvers_output_gives_its_deals(diagram):
    won, lost = their_game(20), their_game(7)
    first, second = (getattr(theirs, diagram)() for theirs in (won, lost))
    won.solve_fast(20_000)
    last = getattr(won, diagram)()
    text = (
        f"{first}\n\nSolved in 118 moves. Took 40 ms.\n"
        f"{RULE}\nMove KH from tableau 1 on to foundation\n\n{last}\n\n{RULE}\n"
        f"{won.moves_made()}\n\n"
        f"{second}\n\nUnknown. Max cards in foundation 9 at 41 moves. Took 900 ms.\n"
    )
    assert deals_from_text(text) == [deck_of(20), deck_of(7)]
    assert Game.from_text(last).won


@pytest.mark.parametrize(
    "text",
    [
        "0: JC QC\n1: QS KH -JS\n2: KD -JD-QH\n3: KC\n4:\n5:\n6:\n7:\n8: KS QD JH\n"
        + "".join(
            f"{pile}: {' '.join(rank + suit for rank in 'T98765432A')}\n"
            for pile, suit in enumerate("CDSH", start=9)
        ),
        "Foundations: H-T C-T D-T S-T\nTalon: JC QC ==> KS QD JH <==\n"
        ": <JS> KH QS\n: <QH> <JD> KD\n: KC\n:\n:\n:\n:",
    ],
    ids=["diagram", "pysol"],
)
def test_klondike_solver_can_show_a_game_in_progress(text):
    expected = """
        Foundations: TH TD TC TS
        Waste: QC JC
        Stock: <KS> <QD> <JH>
        1: <JS> KH QS
        2: <QH> <JD> KD
        3: KC
    """
    assert Game.from_text(text).piles == Game.from_text(expected).piles


def test_klondike_solvers_files_mix_its_formats():
    formats = ["klondike-solver", "pysol", "pysol", "klondike-solver"]
    text = "".join(deals_to_text([deal], format) for deal, format in enumerate(formats))
    assert deals_from_text(text) == [deck_of(deal) for deal in range(4)]


def test_minimal_klondikes_output_gives_its_deals():
    assert deals_from_text(MINIMAL_KLONDIKE * 2) == [deck_of(0)] * 2


def test_solvitaire_numbers_its_ranks():
    ranks = {"A": "1", "J": "11", "Q": "12", "K": "13"}
    text = re.sub("[AJQK]", lambda rank: ranks[rank[0]], deals_to_text([5], "solvitaire"))
    assert deals_from_text(text) == [deck_of(5)]


def test_solvitaire_prints_the_longest_column_first_and_may_hide_cards():
    fields = json.loads(deals_to_text([5], "solvitaire"))
    fields["tableau piles"].reverse()
    text = json.dumps(fields | {"foundations": [""] * 4, "waste": ""}, indent=4)
    assert deals_from_text(text) == [deck_of(5)]
    hidden = re.sub(r'"\w\w?[hdcs]"', '"##"', text)
    assert Game.from_text(hidden).to_text(reveal=False) == Game.deal(5).to_text(reveal=False)
    with pytest.raises(ValueError, match="a deal must name every card"):
        deals_from_text(hidden)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Game: 31", "line 1: a 'Game' is another program's numbering"),
        (deals_to_text([0], "klondike-solver") + "game 31", "line 2: a 'Game'"),
        ("Deal:\n--- Foundations ---------\n[]\t[]", "line 2: Solvitaire's board hides"),
        ("0:\n1: QC", "line 2: the diagram ends before"),
        ("0:\n2: QC", "line 2: expected pile 1"),
        ("Foundations: H-0 C-0 D-0 S-0", "line 1: these foundations are not followed"),
        ("7\n" + deals_to_text([0], "pysol"), "line 1: a PySolFC deal starts with 'Talon:'"),
    ],
    ids=lambda text: text[:20],
)
def test_output_without_a_whole_deal_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        deals_from_text(text)

"""What other solvers print."""

import json
import re

import pytest

from klondike_env import Game, deck_of
from klondike_env.deal_files import deals_from_text, deals_to_text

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


def test_a_line_that_is_no_deal_is_not_skipped():
    with pytest.raises(ValueError, match="line 2: group 1, 'gam', is not a card"):
        deals_from_text(deals_to_text([0], "klondike-solver") + "game 31")

"""No shipped player gets weaker. Raise a floor when its player gets stronger."""

import pytest

from klondike_training import evaluate
from release.stored import recorded

# The player, the draw, the number of deals, and how many of them it wins. The deals are winnable,
# since only those can show a loss of strength.
WINS = [
    ("greedy", 1, 1000, 491),
    ("greedy", 3, 1000, 161),
    ("tactics", 1, 1000, 609),
    ("tactics", 3, 1000, 237),
    ("expert", 1, 1000, 614),
    ("expert", 3, 1000, 219),
    ("ppo", 1, 600, 515),
    ("ppo", 3, 600, 394),
    ("value", 1, 600, 511),
    ("value", 3, 600, 423),
    ("lookahead", 1, 200, 169),
    ("lookahead", 3, 200, 151),
]
# A processor that rounds differently may turn a few games. A player that is five points weaker
# loses about 6% of these deals more, which is well beyond this.
TOLERANCE = 0.015


def keeps_its_floor(player, draw, count, wins):
    deals = recorded("winnable")[f"draw-{draw}"][:count]
    won = evaluate(player, draw=draw, deals=deals, jobs=1).games["won"].sum()
    return won >= wins - TOLERANCE * count


@pytest.mark.parametrize(("player", "draw", "count", "wins"), WINS)
def test_a_player_wins_its_share_of_fixed_deals(player, draw, count, wins):
    assert keeps_its_floor(player, draw, count, wins)


@pytest.mark.parametrize(
    ("weaker", "player"), [("value:search=false", "value"), ("ppo", "lookahead")]
)
def test_a_player_that_is_about_five_points_weaker_misses_the_floor(weaker, player):
    (floor,) = (row[1:] for row in WINS if row[:2] == (player, 3))
    assert not keeps_its_floor(weaker, *floor)

"""No shipped player gets weaker. Raise a floor when its player gets stronger."""

import pytest

from klondike_training import evaluate
from release.stored import recorded

# Player, draw, deals and the fewest wins. Only winnable deals can show a loss of strength. Each
# floor is 3 to 8 points under what the player wins, which is in the comment. `random` wins none.
FLOORS = [
    ("greedy", 1, 1000, 461),  # 491
    ("greedy", 3, 1000, 131),  # 161
    ("tactics", 1, 1000, 579),  # 609
    ("tactics", 3, 1000, 207),  # 237
    ("expert", 1, 1000, 584),  # 614
    ("expert", 3, 1000, 189),  # 219
    ("ppo", 1, 400, 327),  # 343
    ("ppo", 3, 400, 249),  # 265
    ("value", 1, 150, 122),  # 130
    ("value", 3, 150, 97),  # 105
    ("lookahead", 1, 50, 40),  # 44
    ("lookahead", 3, 50, 36),  # 40
]


@pytest.mark.parametrize(("player", "draw", "count", "floor"), FLOORS)
def test_a_player_wins_its_share_of_fixed_deals(player, draw, count, floor):
    deals = recorded("winnable")[f"draw-{draw}"][:count]
    assert evaluate(player, draw=draw, deals=deals, jobs=1).games["won"].sum() >= floor

"""How much work a decision gets: that of `value` at level 0, and of `lookahead` from 1 on."""

from klondike_agents.network.weights import Weights
from klondike_agents.search.best_first import Budget
from klondike_agents.search.choosing import Effort

DEFAULT_EFFORT = 4
MOST_EFFORT = 64
_NEGLIGIBLE = 0.001


def effort_at(level: int, weights: Weights) -> Effort:
    if weights.network_version == 1:  # which play move for move as in release 0.1.0
        return _for_wins(level, spread=0.02, negligible=0.0)
    if weights.objective == "vegas":
        return _for_dollars(level)
    return _for_wins(level, spread=0.015, negligible=_NEGLIGIBLE)


def _for_wins(level: int, spread: float, negligible: float) -> Effort:
    if level == 0:
        return Effort(Budget(20, margin=0.4, negligible=negligible))
    return Effort(
        search=Budget(16 + 8 * level, margin=0.7, negligible=negligible),
        candidates=1 + level,
        spread=spread * level**0.5,
        search_after_turn=Budget(level, margin=0.3, nodes=256, negligible=negligible),
    )


def _for_dollars(level: int) -> Effort:
    """A draw is a move here, so lines are longer, and a first estimate is further off."""
    turn_odds = 1.1  # left to its estimates, a player keeps drawing where it should turn a card
    if level == 0:
        return Effort(Budget(80, margin=0.6, negligible=_NEGLIGIBLE), turn_odds=turn_odds)
    return Effort(
        search=Budget(80 + 24 * level, margin=0.8, negligible=_NEGLIGIBLE),
        candidates=3 + level,
        spread=0.05 * level**0.5,
        search_after_turn=Budget(4 * level, margin=0.4, nodes=256, negligible=_NEGLIGIBLE),
        first_share=0.25,
        turn_odds=turn_odds,
    )

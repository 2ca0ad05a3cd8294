"""The two scores of a game. What each move earns is in `engine/scoring.py`."""

from klondike_env.compiler.bits import count_bits
from klondike_env.compiler.jit import kernel
from klondike_env.engine.actions import Action
from klondike_env.engine.scoring import VEGAS_PER_CARD, VEGAS_STAKE, standard_points
from klondike_env.engine.state import State


@kernel
def standard_score_after(score: int, state: State, action: Action) -> int:
    """The running score with a legal move that is about to be played. It stops at 0."""
    return max(0, score + standard_points(state, action))


@kernel
def vegas_score(state: State) -> int:
    """What the cards on the foundations pay, less the stake."""
    return VEGAS_PER_CARD * count_bits(state.foundations) - VEGAS_STAKE


def format_dollars(dollars: float, decimals: int = 2) -> str:
    """Such as `+$12.50` or `-$2.00`."""
    signed = f"{dollars:+z.{decimals}f}"
    return f"{signed[0]}${signed[1:]}"

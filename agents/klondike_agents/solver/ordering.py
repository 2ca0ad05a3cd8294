"""Which exit to try first. This decides how soon a win is found, never whether."""

from klondike_agents.search.position import Position, fitting_cards, uncoverable_cards
from klondike_agents.solver.moves import Puzzle, queue
from klondike_env.compiler.bits import count_bits
from klondike_env.compiler.jit import kernel
from klondike_env.engine.cards import Card, has, next_up, safe_cards, twin

# Tuned on validation deals, where halving or doubling any of them changes little.
_TURNS_A_CARD = 1000
_PER_FACE_DOWN_CARD = 125
_SHORTENS_THE_QUEUE = 400
_GOES_UP = 100
_PER_CARD_READY_TO_TURN = 150
_PER_SAFE_CARD = 30
_TAKES_ITS_TWINS_PLACE = -300


@kernel
def promise(start: Position, after: Position, puzzle: Puzzle, card: Card, up: bool) -> int:
    """How good it looks to go from `start` to `after`, by a last move of `card`."""
    playable = fitting_cards(after) | next_up(after.foundations) & uncoverable_cards(after)
    stranded = ~(playable | after.foundations | after.talon | after.face_up & ~after.covering)
    turning = _TURNS_A_CARD + _PER_FACE_DOWN_CARD * int(puzzle.layout.depth[card])
    return (
        turning * has(start.covering, card)
        + _SHORTENS_THE_QUEUE * has(queue(start, puzzle), card)
        + (_GOES_UP if up else _TAKES_ITS_TWINS_PLACE * has(stranded, twin(card)))
        + _PER_CARD_READY_TO_TURN * count_bits(playable & after.covering)
        + _PER_SAFE_CARD * count_bits(after.foundations & safe_cards(after.foundations))
    )

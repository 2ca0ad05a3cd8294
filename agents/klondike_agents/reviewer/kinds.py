"""The kinds of move and the stages of a game, by which a review adds up what was lost."""

from klondike_env.compiler.jit import kernel
from klondike_env.engine.actions import DRAW, UP, Action, card_of, target_of
from klondike_env.engine.cards import KING, has, rank
from klondike_env.engine.scoring import plays_from_talon, turns_card, worries_back
from klondike_env.engine.state import State, count_face_down

# Each kind, with what a player did wrong if it lost something by a move of that kind.
KINDS = {
    "stock to column": "played a stock card to a column when it should have kept it",
    "stock to foundation": "played a stock card to a foundation when it should have kept it",
    "column to foundation": "sent a card up that was still needed in its column",
    "turning a card": "turned the wrong column, or turned it before other moves",
    "king to a gap": "filled a gap with the wrong king, or too soon",
    "emptying a column": "emptied a column when its cards were better left there",
    "splitting a run": "moved part of a run to the wrong place",
    "worrying back": "took a card back from a foundation",
    "drawing": "drew past a card that it should have played",
    "giving up": "gave up a game that could go on",
    "running in circles": "ran out of moves or patience in a game that could go on",
    "illegal move": "ended the game with an answer that was no legal move",
}
(
    STOCK_TO_COLUMN,
    STOCK_TO_FOUNDATION,
    COLUMN_TO_FOUNDATION,
    TURNING,
    KING_TO_GAP,
    EMPTYING,
    SPLITTING,
    WORRYING_BACK,
    DRAWING,
    GIVING_UP,
    CIRCLING,
    ILLEGAL,
) = range(len(KINDS))

# The kind that bears the loss when a game that could go on ends for one of these reasons.
KIND_OF_ENDING = {
    "conceded": GIVING_UP,
    "step_limit": CIRCLING,
    "stalled": CIRCLING,
    "illegal": ILLEGAL,
}

STAGES = {
    "opening": "15 to 21 cards face down",
    "middle game": "8 to 14 cards face down",
    "endgame": "at most 7 cards face down",
}


@kernel
def kind_of(state: State, action: Action) -> int:
    """The place in `KINDS` of a legal table move."""
    if action == DRAW:
        return DRAWING
    if worries_back(state, action):
        return WORRYING_BACK
    goes_up = target_of(action) == UP
    if rank(card_of(action)) == KING and not goes_up:
        return KING_TO_GAP
    if plays_from_talon(state, action):
        return STOCK_TO_FOUNDATION if goes_up else STOCK_TO_COLUMN
    if turns_card(state, action):
        return TURNING
    if goes_up:
        return COLUMN_TO_FOUNDATION
    return EMPTYING if has(state.floor, card_of(action)) else SPLITTING


@kernel
def stage_of(state: State) -> int:
    """The place in `STAGES` of a position."""
    face_down = count_face_down(state)
    return int(face_down <= 14) + int(face_down <= 7)

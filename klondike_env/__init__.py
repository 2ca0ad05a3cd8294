"""Klondike solitaire as a game and as Gymnasium environments.

Importing this package registers the four ids in `ENV_IDS` with Gymnasium. `Game` is the same game
played by naming moves. `afterstates`, `outcomes` and `sample_worlds` are a model of the game for
search.
"""

from .checks import InputError
from .compiler.records import Bools, Floats, Int8s, Int64s
from .deals import deal_set, deck_of
from .encoders.cards import CARD_SLICES
from .encoders.decoding import OBSERVATION_SLICES
from .encoders.features import OBSERVATION_SIZE
from .engine.actions import ACTIONS, CONCEDE, DRAW
from .engine.cards import CARDS
from .engine.episode import END_REASONS
from .engine.state import COLUMNS
from .envs import ENV_IDS, KlondikeEnv, KlondikeVectorEnv, env_id
from .envs.sampling import sample_actions
from .envs.text_game import TextGame
from .game import Game
from .model.afterstates import Afterstates, afterstates
from .model.outcomes import Outcomes, outcomes
from .model.worlds import Positions, sample_worlds
from .notation import card_text, move_text, parse_card, parse_move
from .piles import Piles
from .rules import Rules

__all__ = [
    "ACTIONS",
    "CARDS",
    "CARD_SLICES",
    "COLUMNS",
    "CONCEDE",
    "DRAW",
    "END_REASONS",
    "ENV_IDS",
    "OBSERVATION_SIZE",
    "OBSERVATION_SLICES",
    "Afterstates",
    "Bools",
    "Floats",
    "Game",
    "InputError",
    "Int8s",
    "Int64s",
    "KlondikeEnv",
    "KlondikeVectorEnv",
    "Outcomes",
    "Piles",
    "Positions",
    "Rules",
    "TextGame",
    "afterstates",
    "card_text",
    "deal_set",
    "deck_of",
    "env_id",
    "move_text",
    "outcomes",
    "parse_card",
    "parse_move",
    "sample_actions",
    "sample_worlds",
]

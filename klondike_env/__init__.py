"""Klondike solitaire as a game and as Gymnasium environments."""

from klondike_env.compiler.records import Bools, Floats, Int8s, Int64s
from klondike_env.deals import deal_set, deck_of
from klondike_env.encoders.cards import CARD_SLICES
from klondike_env.encoders.features import OBSERVATION_SIZE
from klondike_env.engine.actions import ACTIONS, CONCEDE, DRAW
from klondike_env.engine.cards import CARDS
from klondike_env.engine.episode import END_REASONS
from klondike_env.engine.state import COLUMNS
from klondike_env.envs import ENV_IDS, KlondikeEnv, KlondikeVectorEnv, env_id
from klondike_env.game import Game
from klondike_env.model.afterstates import Afterstates, afterstates
from klondike_env.model.positions import Positions
from klondike_env.model.worlds import sample_worlds
from klondike_env.notation import card_text, move_text, parse_card, parse_move
from klondike_env.observation import OBSERVATION_SLICES
from klondike_env.piles import Piles
from klondike_env.rules import Rules
from klondike_env.sampling import sample_actions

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
    "Int8s",
    "Int64s",
    "KlondikeEnv",
    "KlondikeVectorEnv",
    "Piles",
    "Positions",
    "Rules",
    "afterstates",
    "card_text",
    "deal_set",
    "deck_of",
    "env_id",
    "move_text",
    "parse_card",
    "parse_move",
    "sample_actions",
    "sample_worlds",
]

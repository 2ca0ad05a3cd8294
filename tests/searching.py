"""Searches of small puzzles, with a network that gives every position one chance in two."""

import numpy as np

from klondike_agents.compact import read_state
from klondike_agents.search.best_first import Budget, Search, begin
from klondike_agents.search.exploring import Explorer
from klondike_agents.search.returns import objective_at
from klondike_env import Game

BUDGET = Budget(20, 1.0)
ONE_CHANCE_IN_TWO = Explorer(lambda features: (np.zeros(len(features), np.float32), None), 52)


def searched(text, for_dollars=False, **rules):
    """An array of one finished search, from this position."""
    searches = Search.array(1)
    state = Game.from_text(text, **{"draw": 1, "worry_back": False} | rules).state
    root = read_state(state, searches[0].layout)
    begin(searches[0], root, objective_at(root, for_dollars))
    ONE_CHANCE_IN_TWO.explore(searches, BUDGET)
    return searches

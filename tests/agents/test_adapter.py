import numpy as np
import pytest

from klondike_agents import RankedMove, load, planning
from klondike_env import CONCEDE, DRAW, Game, move_text, parse_move
from klondike_training import evaluate
from lockstep import PLANNING_RULES
from playing import steps_of

pytestmark = pytest.mark.quick


class Recorder:
    """Chooses at random, and keeps all that it was shown."""

    def reset(self, seed):
        self.rng, self.shown = np.random.default_rng(seed), []

    def act(self, observation, mask):
        if not mask[:CONCEDE].any():
            return CONCEDE
        self.shown.append((observation.tobytes(), mask.tobytes()))
        return self.rng.choice(np.flatnonzero(mask))


def final_game(agent, deal, seed=None, **keywords):
    *_, (_, _, _, env) = steps_of(agent, {"deal": deal}, seed or deal, **keywords)
    return env.game


RULES = [{name: x for name, x in each.items() if name != "planning"} for each in PLANNING_RULES]


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_an_adapted_agent_is_shown_what_the_planning_ids_show(rules):
    for deal in [*range(8), 46]:
        direct, adapted = Recorder(), Recorder()
        final_game(direct, deal, planning=True, **rules)
        final_game(planning(adapted), deal, **rules)
        assert adapted.shown == direct.shown


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_a_planning_game_has_the_same_table_moves_wherever_it_is_played(rules):
    agent = load("greedy", **rules)
    rows = evaluate(agent, deals="0:12", jobs=1, **rules).games.set_index("deal")
    for deal, row in rows.iterrows():
        direct = final_game(agent.inner, deal, row.seed, planning=True, **rules)
        assert final_game(agent, deal, row.seed, **rules).moves == direct.moves
        assert row.moves.split() == direct.moves


def test_a_deal_with_no_move_is_lost_without_asking_the_agent():
    agent = Recorder()
    assert final_game(planning(agent), 46).moves == ["draw"] * 8
    assert agent.shown == []


def test_a_won_game_is_left_alone():
    game = Game.from_text("Foundations: KH KD KC KS")
    assert load("greedy").act(game.observation(), game.action_mask()) == CONCEDE


def test_an_illegal_planning_move_names_the_legal_ones():
    with pytest.raises(ValueError, match=r"chose draw, which is not a legal planning move.*AH-up"):
        final_game(planning(lambda observation, mask: DRAW), 0)


def test_rules_that_the_inner_agent_cannot_play_are_refused_at_the_table_too():
    with pytest.raises(ValueError, match="passes"):
        final_game(load("value", passes=3), 0, passes=2)


def test_saying_that_a_function_plans_leaves_the_agent_that_was_given_as_it_was():
    agent = load("random")
    assert (planning(agent).inner.plays, agent.plays) == ("planning", "either")


def test_only_planning_agents_are_adapted_and_only_once():
    greedy = load("greedy")
    assert planning(greedy) is greedy
    with pytest.raises(ValueError, match="expert chooses table moves"):
        planning(load("expert"))


def test_ranked_moves_come_with_the_implied_moves_that_make_them_legal():
    game, agent = Game.deal(7), load("random", planning=True)
    assert agent.ranked_moves(game.observation(), game.action_mask()) == [RankedMove(DRAW, "draw")]
    for _ in range(8):
        game.play("draw")
    ranking = agent.ranked_moves(game.observation(), game.action_mask())
    assert any(ranked.chores for ranked in ranking)
    for ranked in ranking:
        line, trial = [*ranked.chores, ranked.move], game.copy()
        assert ranked.action == parse_move(line[0])
        for move in line:
            trial.play(move)


def test_asking_for_ranked_moves_changes_no_move():
    agent = load("random", planning=True)
    asked = []
    for observation, mask, action, _ in steps_of(agent, {"deal": 3}, seed=3):
        agent.ranked_moves(observation, mask)
        asked += [move_text(action)] * (action != CONCEDE)
    assert asked == final_game(agent, 3).moves

import numpy as np
import pytest

from klondike_agents import RankedMove, load, planning
from klondike_env import CONCEDE, DRAW, Game, move_text, parse_move
from playing import first_in_mask, steps_of


class Recorder:
    """Chooses at random, and keeps all that it was shown."""

    def reset(self, seed):
        self.rng, self.shown = np.random.default_rng(seed), []

    def act(self, observation, mask):
        if mask[CONCEDE]:
            return CONCEDE
        self.shown.append((observation.tobytes(), mask.tobytes()))
        return self.rng.choice(np.flatnonzero(mask))


def final_game(agent, deal, **keywords):
    *_, (_, _, _, env) = steps_of(agent, {"deal": deal}, seed=deal, **keywords)
    return env.game


@pytest.mark.parametrize("draw", [1, 3])
@pytest.mark.parametrize("worry_back", [True, False])
def test_an_adapted_agent_is_shown_what_the_planning_ids_show(draw, worry_back):
    for deal in [*range(8), 46]:
        direct, adapted = Recorder(), Recorder()
        final_game(direct, deal, planning=True, draw=draw, worry_back=worry_back)
        final_game(planning(adapted), deal, draw=draw, worry_back=worry_back)
        assert adapted.shown == direct.shown


@pytest.mark.parametrize("draw", [1, 3])
def test_the_table_never_cuts_a_planning_game_short(draw):
    agent, wins = load("greedy", draw), 0
    for deal in range(25):
        direct = final_game(agent.inner, deal, planning=True, draw=draw)
        assert final_game(agent, deal, draw=draw).moves == direct.moves
        wins += direct.won
    assert wins > 0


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


def test_rules_that_planning_cannot_play_are_refused_at_the_table_too():
    with pytest.raises(ValueError, match=r"planning moves, .*not passes=3"):
        final_game(planning(first_in_mask), 0, passes=3)


def test_only_planning_agents_are_adapted_and_only_once():
    greedy = load("greedy")
    assert planning(greedy) is greedy
    with pytest.raises(ValueError, match="expert chooses table moves"):
        planning(load("expert"))


def test_ranked_moves_come_with_chores_that_make_them_legal():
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

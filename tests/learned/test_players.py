import numpy as np
import pytest

import twin
from klondike_agents import load, win_chance
from klondike_env import CONCEDE, Game, afterstates, deck_of, move_text
from klondike_training import evaluate
from playing import moves_of, steps_of, untimed

every_player = pytest.mark.parametrize("name", ["ppo", "value", "lookahead:effort=1"])
both_draws = pytest.mark.parametrize("draw", [1, 3])


@every_player
@both_draws
def test_every_reported_game_replays_on_the_twin(name, draw):
    games = evaluate(name, draw=draw, deals="0:24").games
    assert games["won"].any()
    assert set(games["end_reason"]) <= {"won", "locked", "conceded"}
    for game in games.itertuples():
        assert twin.replay(game.deal, game.moves, draw=draw).won == game.won


@every_player
@both_draws
def test_moves_are_the_same_until_a_differing_card_is_seen(name, draw):
    agent, compared = load(name, draw), 0
    for deal in range(4):
        deck, other = deck_of(deal), deck_of(deal)
        for low, high in ((21, 15), (22, 10)):  # deep in the three longest columns
            other[low], other[high] = other[high], other[low]
        game = list(steps_of(agent, {"deck": deck}, draw=draw))
        moves = [action for _, _, action, _ in game]
        other_moves = [action for _, _, action, _ in steps_of(agent, {"deck": other}, draw=draw)]
        table, alike = twin.Twin(deck, draw), 0
        while alike < len(moves) and still_hides_the_difference(table):
            if moves[alike] != CONCEDE:
                table.play(move_text(moves[alike]))
            alike += 1
        assert moves[:alike] == other_moves[:alike]
        compared += alike
    assert compared > 100


def still_hides_the_difference(table):
    *_, fifth, sixth, seventh = map(len, table.face_down)
    return fifth >= 1 and sixth >= 1 and seventh >= 2


@every_player
def test_games_do_not_depend_on_threads_or_batches(name):
    results = evaluate(name, deals="0:6", jobs=2)
    assert untimed(evaluate(name, deals="0:6", jobs=1, batch_size=1)) == untimed(results)
    assert moves_of(load(name), 5) == results.games["moves"].iloc[5]


@pytest.mark.parametrize("name", ["ppo", "value"])
@both_draws
def test_the_inner_agent_keeps_to_the_planning_mask(name, draw):
    for deal in range(6):
        for _, mask, action, _ in steps_of(
            load(name, draw).inner, {"deal": deal}, draw=draw, planning=True
        ):
            assert mask[action] or action == CONCEDE


@every_player
def test_ranked_moves_start_with_the_move_played_and_do_not_disturb_it(name):
    class Asking:
        def reset(self, seed):
            agent.reset(seed)

        def act(self, observation, mask):
            ranking = agent.ranked_moves(observation, mask)
            action = agent.act(observation, mask)
            assert ranking[0].action == action
            if len(ranking) > 1:
                rankings.append(ranking)
            return action

    agent, rankings = load(name), []
    assert moves_of(Asking(), 0) == moves_of(load(name), 0)
    assert rankings
    for ranking in rankings:
        scores = [move.probability if name == "ppo" else move.win_chance for move in ranking]
        assert scores == sorted(scores, reverse=True)
        assert 0 <= scores[-1] <= scores[0] <= 1
        assert name != "ppo" or sum(scores) == pytest.approx(1, abs=1e-5)


def advice(name, text):
    game = Game.from_text(text)
    return load(name).ranked_moves(game.observation(), game.action_mask())[0]


@pytest.mark.parametrize("name", ["value", "lookahead"])
def test_a_sure_win_is_seen_through_the_stock(name):
    best = advice(name, "Foundations: 9H JD JC TS\nWaste: JS TH QC JH QD QS QH KC KD KS KH")
    assert best.win_chance == 1


@pytest.mark.parametrize("name", ["value", "lookahead"])
def test_it_concedes_when_no_card_can_be_turned(name):
    # The five of hearts lies on the four that it waits for, and on both black sixes.
    columns = "1: <4H> <6C> <6S> 5H\n2: KS QH JS TH 9S 8H 7S 6H\n3: KH QS JH TS 9H 8S 7H\n"
    text = "Foundations: 3H KD 5C 5S\n" + columns + "4: KC\nWaste: 7C 8C 9C TC JC QC"
    game = Game.from_text(text)
    assert load(name).act(game.observation(), game.action_mask()) == CONCEDE
    assert advice(name, text).win_chance == 0


def test_it_thinks_again_when_its_advice_is_not_followed():
    agent, game = load("value", draw=1), Game.deal(0, draw=1)
    while game.piles.never_drawn:
        game.play("draw")
    planner, mask = agent.inner, np.ones(158, bool)
    planner.reset(0)
    planner.act(game.observation(), mask)
    other = Game.deal(1, draw=1)
    while other.piles.never_drawn:
        other.play("draw")
    fresh = load("value", draw=1).inner.act(other.observation(), mask)
    assert planner.act(other.observation(), mask) == fresh


def test_an_effort_out_of_range_is_refused():
    with pytest.raises(ValueError, match="effort must be an integer from 1 to 64"):
        load("lookahead:effort=0")


def test_without_search_a_value_plays_the_best_afterstate_that_its_trainer_lists():
    agent, game = load("value:search=false", moves="planning"), Game.deal(7)
    for _ in range(12):
        observation, mask = game.observation(planning=True), game.action_mask(planning=True)
        _, actions, after = afterstates(observation, mask)
        chances = dict(zip(actions.tolist(), win_chance(after).tolist(), strict=True))
        ranking = [each for each in agent.ranked_moves(observation, mask) if each.move != "concede"]
        assert [each.win_chance for each in ranking] == pytest.approx(
            [chances[each.action] for each in ranking], abs=1e-5
        )
        assert agent.act(observation, mask) == max(ranking, key=lambda each: each.win_chance).action
        game.play(ranking[0].action, planning=True)


@pytest.mark.parametrize("passes", [None, 3, 10])
def test_without_search_a_value_still_beats_the_heuristics(passes):
    summary = evaluate(["value:search=false", "expert"], passes=passes, deals="0:150").summary()
    assert summary.vegas_score.iloc[0] > summary.vegas_score.iloc[1] + 10


@pytest.mark.parametrize("spec", ["value", "value:search=false"])
@pytest.mark.parametrize("rules", [{"draw": 3}, {"draw": 3, "passes": 3}], ids=str)
def test_a_ranking_holds_only_moves_of_the_mask(spec, rules):
    agent, conceded = load(spec, moves="planning", **rules), False
    for deal in range(4):
        for observation, mask, action, _ in steps_of(agent, {"deal": deal}, planning=True, **rules):
            assert all(mask[ranked.action] for ranked in agent.ranked_moves(observation, mask))
            conceded |= action == CONCEDE
    assert conceded

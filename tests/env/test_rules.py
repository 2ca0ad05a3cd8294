import pytest

from klondike_env import Game, card_text

pytestmark = pytest.mark.quick


def position(columns=(), waste="", stock=None, **rules):
    """Aces to sevens are up. Unless it is given, the stock holds the other cards, unknown."""
    named = len(" ".join([*columns, waste]).split())
    lines = [f"{number}: {cards}" for number, cards in enumerate(columns, start=1)]
    lines += ["Foundations: 7H 7D 7C 7S", f"Waste: {waste}"]
    lines += [f"Stock: {stock or f'<??>*{24 - named}'}"]
    return Game.from_text("\n".join(lines), **rules)


def moves_of(game, card):
    return {move for move in game.legal_moves() if move.startswith(card)}


def column(game, number):
    return " ".join(map(card_text, game.piles.columns[number - 1]))


def waste(game):
    return " ".join(map(card_text, game.piles.waste))


def test_columns_build_down_in_alternating_colours():
    game = position(["TH", "JS", "JC", "JD", "QS", "9C"])
    assert moves_of(game, "TH") == {"TH-JS", "TH-JC"}


def test_only_a_king_fills_a_gap():
    game = position(["", "QH", "<9C> KS"])
    assert {move for move in game.legal_moves() if "gap" in move} == {"KS-gap"}


def test_a_king_on_the_floor_stays_there():
    assert moves_of(position(["", "KS QH"]), "KS") == set()


def test_a_king_takes_its_run_to_the_leftmost_gap_and_the_card_under_it_turns():
    game = position(["9H", "", "", "<TD> <9C> KS QH"])
    game.play("KS-gap")
    assert column(game, 2) == "KS QH"
    assert game.piles.face_down[3] == 1
    assert game.score == 5


@pytest.mark.parametrize(("split_runs", "moves"), [(True, {"TH-JC"}), (False, set())])
def test_the_tail_of_a_run_moves_only_with_split_runs(split_runs, moves):
    game = position(["JS TH 9S", "JC", "QD"], split_runs=split_runs)
    assert moves_of(game, "TH") == moves
    assert moves_of(game, "JS") == {"JS-QD"}


def test_only_a_top_card_goes_up():
    game = position(["8S"], waste="8H 8D")
    assert {move for move in game.legal_moves() if "up" in move} == {"8S-up", "8D-up"}


@pytest.mark.parametrize(("worry_back", "moves"), [(True, {"8S-9H"}), (False, set())])
def test_a_card_comes_straight_back_only_with_worry_back(worry_back, moves):
    game = position(["9H 8S"], worry_back=worry_back)
    game.play("8S-up")
    assert moves_of(game, "8S") == moves


def test_a_draw_turns_three_or_what_is_left_and_the_waste_turns_over_unshuffled():
    runs = ["KH QS JH TS 9H 8S", "KS QH JS TH 9S 8H", "KD QC JD TC 9D 8C", "KC QD"]
    game = position(runs, stock="<8D> <9C> <TD> <JC>")
    wastes = []
    for _ in range(4):
        game.play("draw")
        wastes.append(waste(game))
    assert wastes == ["8D 9C TD", "8D 9C TD JC", "", "8D 9C TD"]


@pytest.mark.parametrize(("passes", "draws"), [(1, 8), (3, 26)])
def test_passes_run_out(passes, draws):
    game = Game.deal(0, draw=3, passes=passes)
    while "draw" in game.legal_moves():
        game.play("draw")
    assert len(game.moves) == draws


@pytest.mark.parametrize(
    ("move", "score", "vegas"), [("8H-up", 15, 5), ("9S-TD", 5, 0), ("TD-JC", 0, 0)]
)
def test_scores(move, score, vegas):
    game = position(["<KD> 8H", "TD", "JC"], waste="9S")
    before = game.vegas_score
    game.play(move)
    assert (game.score, game.vegas_score - before) == (score, vegas)


def test_worrying_back_costs_15_but_the_score_never_falls_below_0():
    game = position(["9H", "8S", "8H"])
    scores = []
    for move in ("8S-up", "8H-up", "8S-9H", "8S-up", "8S-9H", "8S-up", "8S-9H"):
        game.play(move)
        scores.append(game.score)
    assert scores == [10, 20, 5, 15, 0, 10, 0]

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twin
from klondike_agents.solver import solve
from klondike_env import Game, card_text, deck_of
from klondike_env.deal_files import deals_from_text, deals_to_text, read_deals, write_deals
from klondike_training.runs.deal_lists import parse_deals

FORMATS = ["deck", "position", "solvitaire", "pysol", "klondike-solver"]


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=15)
@given(decks=st.lists(st.permutations(range(52)), min_size=1, max_size=3))
def test_what_is_written_reads_back(format, decks):
    assert deals_from_text(deals_to_text(decks, format)) == decks


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_is_a_spec_and_starts_a_game(tmp_path, format):
    path = tmp_path / "deal"
    write_deals(path, [7], format)
    assert list(parse_deals(str(path))) == [" ".join(twin.shuffled(7))]
    assert Game.from_file(path, draw=1).to_text() == Game.deal(7, draw=1).to_text()


def test_a_file_can_list_deal_numbers_among_decks():
    text = f"3\n7\n{deals_to_text([0])}{2**64 - 1}\n"
    assert deals_from_text(text) == [3, 7, deck_of(0), 2**64 - 1]


def test_a_file_is_never_replaced(tmp_path):
    write_deals(tmp_path / "deals", [1, 2])
    with pytest.raises(FileExistsError):
        write_deals(tmp_path / "deals", [3])
    assert read_deals(tmp_path / "deals") == [deck_of(1), deck_of(2)]


def test_an_unknown_format_lists_the_known():
    with pytest.raises(ValueError, match=r"one of 'deck', .*'klondike-solver', not 'csv'"):
        deals_to_text([1], "csv")


def test_solvitaire_runs_from_bottom_to_top_with_face_down_suits_in_lower_case():
    written = json.loads(deals_to_text([0], "solvitaire"))
    assert written["tableau piles"][:2] == [["QC"], ["10h", "3H"]]
    assert written["stock"][:3] == ["9S", "4H", "8D"]


@pytest.mark.parametrize("nested", [False, True])
def test_solvitaire_can_hold_a_game_in_progress(nested):
    up = [[rank + suit for rank in "A23456789T"] for suit in "HDCS"]
    fields = {
        "tableau piles": [["Js", "KH", "QS"], ["Qh", "Jd", "KD"], ["KC"], [], [], [], []],
        "stock": ["JH", "QD", "KS"],
        "waste": ["JC", "QC"],
        **({"foundation": up} if nested else {"foundations": [c for pile in up for c in pile]}),
    }
    expected = """
        Foundations: TH TD TC TS
        Waste: JC QC
        Stock: <KS> <QD> <JH>
        1: <JS> KH QS
        2: <QH> <JD> KD
        3: KC
    """
    assert Game.from_text(json.dumps(fields)).piles == Game.from_text(expected).piles
    with pytest.raises(ValueError, match="line 1: this is a game in progress"):
        deals_from_text(json.dumps(fields))


@pytest.mark.parametrize("number", [1, 24, 100_000])
def test_pysol_cards_deals_are_read_and_written_to_the_letter(number):
    deal_game = pytest.importorskip("pysol_cards.deal_game")
    from pysol_cards.cards import CardRenderer
    from pysol_cards.random_base import RandomBase

    theirs = deal_game.Game("klondike", number, RandomBase.DEALS_PYSOLFC)
    text = theirs.calc_layout_string(CardRenderer(True))
    (deck,) = deals_from_text(text)
    assert deals_to_text([deck], "pysol") == text
    assert card_text(deck[28]) == text.split()[1]
    assert deals_from_text(theirs.calc_layout_string(CardRenderer(False))) == [deck]


@pytest.mark.parametrize("number", [1, 5, 77])
def test_pyksolve_agrees_on_both_of_its_formats(number):
    theirs = pytest.importorskip("pyksolve.solver").Solitaire()
    theirs.shuffle1(number)
    theirs.reset_game()
    (deck,) = deals_from_text(theirs.get_solitaire())
    assert deals_from_text(theirs.get_pysol()) == [deck]
    assert deals_to_text([deck], "klondike-solver").strip() == theirs.get_solitaire()


def test_pyksolve_wins_a_deal_as_it_is_written_and_not_with_the_stock_reversed():
    solver = pytest.importorskip("pyksolve.solver")

    def they_win(deck):
        theirs = solver.Solitaire()
        theirs.draw_count = 3
        theirs.load_solitaire(deals_to_text([deck], "klondike-solver").strip())
        theirs.reset_game()
        theirs.solve_fast(20_000)
        return theirs.foundation_count == 52

    deck = deck_of(20)
    reversed_stock = deck[:28] + deck[:27:-1]
    assert (solve(deck).verdict, solve(reversed_stock).verdict) == ("winnable", "unwinnable")
    assert (they_win(deck), they_win(reversed_stock)) == (True, False)

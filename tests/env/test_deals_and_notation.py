import numpy as np
import pytest

import twin
from klondike_env import card_text, deal_set, deck_of, move_text, parse_card, parse_move
from lockstep import names

pytestmark = pytest.mark.quick


def test_deal_numbers_name_these_decks_for_ever():
    assert names(deck_of(0))[:4] == ["QC", "TH", "3H", "JH"]
    assert names(deck_of(0))[-3:] == ["8D", "4H", "9S"]
    assert names(deck_of(7))[:4] == ["5H", "2H", "TH", "JD"]


@pytest.mark.parametrize("deal", [1, 2**32, 2**63 - 1, 2**63, 2**64 - 1, np.uint64(2**64 - 2)])
def test_decks_agree_with_the_twin_over_the_whole_range(deal):
    assert names(deck_of(deal)) == twin.shuffled(int(deal))


def test_named_sets():
    for billions, name in enumerate(["validation", "test", "train"], start=1):
        assert deal_set(name) == range(billions * 10**9, billions * 10**9 + 100_000)
    with pytest.raises(ValueError, match="'validation', 'test', 'train', not 'tset'"):
        deal_set("tset")


@pytest.mark.parametrize("deal", [-1, 2**64, 1.0, "7", None, True])
def test_a_bad_deal_number_is_refused(deal):
    with pytest.raises(ValueError, match=f"deal number must be an integer from 0 to {2**64 - 1}"):
        deck_of(deal)


def test_cards_and_moves_are_numbered_as_documented():
    assert [card_text(card) for card in range(52)] == twin.CARDS
    for action in range(158):
        move = move_text(action)
        assert parse_move(move) == action
        assert move.endswith("-none") or twin.action_of(move) == action


@pytest.mark.parametrize("text", ["TD", "td", " 10d ", "10♦", "T♦\ufe0f"])
def test_cards_are_read_as_people_write_them(text):
    assert parse_card(text) == 37
    assert parse_move(f"{text.strip()}-UP") == 111


@pytest.mark.parametrize(
    ("text", "message"),
    [("7H-8H", "7H-up, 7H-8C, 7H-8S"), ("KD-QS", "KD-up, KD-gap$"), ("deal", "'draw'")],
)
def test_a_bad_move_is_told_the_good_ones(text, message):
    with pytest.raises(ValueError, match=message):
        parse_move(text)

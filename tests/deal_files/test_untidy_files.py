import json
import re
import textwrap
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from klondike_env import Game, deck_of
from klondike_env.deal_files import deals_from_text, deals_to_text, read_deals
from klondike_env.deal_files.reading import LARGEST_FILE

FORMATS = ["deck", "position", "solvitaire", "pysol", "klondike-solver"]
CARD = re.compile(r"\b(10|[2-9ATJQK])([HDCS])\b", re.IGNORECASE)
SYMBOLS = dict(zip("HDCS", "♥♦♣♠", strict=True))

HABITS = {
    "upper case": str.upper,
    "lower case": str.lower,
    "ten as 10": lambda text: re.sub(r"\bT([HDCS])\b", r"10\1", text),
    "ten as T": lambda text: re.sub(r"\b10([HDCShdcs])\b", r"T\1", text),
    "symbols": lambda text: CARD.sub(lambda card: card[1] + SYMBOLS[card[2].upper()], text),
    "stray spaces": lambda text: " " + text.replace(" ", " \t\xa0").replace("\n", "  \n "),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "comments": lambda text: "# Talon: {déjà}\n// 7H\n" + text.replace("\n", ' # a "note\n'),
    "no last newline": str.rstrip,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=40)
@given(
    deals=st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=3),
    habits=st.sets(st.sampled_from(list(HABITS))),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_files_as_people_save_them_read_like_clean_ones(
    tmp_path_factory, format, deals, habits, encoding
):
    text = deals_to_text(deals, format)
    for name, habit in HABITS.items():
        text = habit(text) if name in habits else text
    path = tmp_path_factory.getbasetemp() / "untidy"
    path.write_bytes(text.encode(encoding))
    assert read_deals(path) == [deck_of(deal) for deal in deals]


def test_deals_may_be_wrapped_or_spread_out():
    decks = [deck_of(0), deck_of(7)]
    digits, cards = (deals_to_text(decks, format) for format in ("klondike-solver", "deck"))
    objects = [json.loads(line) for line in deals_to_text(decks, "solvitaire").splitlines()]
    for text in [
        re.sub(r"(\d{3})", r"\1 ", digits),
        re.sub(r"(\d{78})", "\\1\n", digits),
        "\n".join(textwrap.fill(line, 80) for line in digits.splitlines()),
        cards.replace(" ", "\n"),
        cards.replace(" ", ", "),
        "\n".join(textwrap.fill(line, 30) for line in cards.splitlines()),
        json.dumps(objects, indent=2),
        "\n".join(json.dumps(each, indent=2) for each in objects),
        re.sub("[<>]", "", deals_to_text(decks, "pysol")),
        "\n".join(Game.from_deck(deck).to_text() for deck in decks),
    ]:
        assert deals_from_text(text) == decks


def spoilt(format, old, new):
    """Deal 7 and then deal 0, whose columns start QC / <TH> 3H, with one change in the latter."""
    text = deals_to_text([0], format)
    if format == "solvitaire":
        text = text.replace("], ", "],\n")
    assert old in text
    return f"# two deals\n{deals_to_text([7], format)}\n{text.replace(old, new, 1)}"


@pytest.mark.parametrize(
    ("format", "old", "new", "message"),
    [
        ("deck", "TH ", "", "line 4: .*has 51 cards; it lacks TH"),
        ("deck", "TH", "QC", "line 4: .*QC is there 2 times; it lacks TH"),
        ("deck", "TH", "1H", "line 4: '1H' is not a card"),
        ("klondike-solver", "121103", "121", "line 4: .*it lacks TH"),
        ("klondike-solver", "121103", "121121", "line 4: .*QC is there 2 times"),
        ("klondike-solver", "121103", "121145", "line 4: group 2, '145', is not a card"),
        ("pysol", "<TH>", "<1H>", "line 13: '1H' is not a card"),
        ("pysol", "<TH> ", "", "line 11: .*it lacks TH"),
        ("pysol", "<TH>", "<QC>", "line 11: .*QC is there 2 times"),
        ("pysol", "QC\n<TH>", "<TH> QC\n", "line 11: column 1 holds TH QC, .*a deal has 1 there"),
        ("pysol", "<TH> 3H", "TH <3H>", "line 11: in column 2, the face-down cards must come"),
        ("pysol", "<TH>", "TH", "line 11: column 2 holds TH 3H, with 0 face down"),
        ("pysol", "QC\n", "", "line 11: 'Talon:' is followed by 6 lines"),
        ("position", "<TH> ", "", "line 11: .*it lacks TH"),
        ("position", "<TH>", "<QC>", "line 11: .*QC is there 2 times"),
        ("position", "QC\n2: <TH>", "<TH> QC\n2:", "line 11: column 1 holds TH QC"),
        ("position", "<TH> 3H", "<TH> <3H>", "line 11: column 2 holds TH 3H, with 2 face down"),
        ("position", "<TH>", "<??>", "line 11: a deal must name every card"),
        ("position", "2:", "1:", "line 13: the label '1' was used before"),
        ("solvitaire", '"10h", ', "", r"line 4: .*it lacks TH \(deal 2 of the file\)"),
        ("solvitaire", '"10h"', '"Qc"', "line 4: .*QC is there 2 times.*deal 2 of the file"),
        ("solvitaire", '"QC"],\n["10h", ', '"10h", "QC"],\n[', "line 4: column 1 holds TH QC"),
        ("solvitaire", '"10h"', '"14h"', "line 4: '14h' is not a card.*deal 2"),
        ("solvitaire", '"10h"', "10", "line 4: '10' is not a card"),
        ("solvitaire", '"9S"', '"9X"', "line 4: '9X' is not a card.*deal 2"),
        ("solvitaire", '"stock"', '"Stock": [], "stock"', "line 4: .*the key 'stock' was used"),
        ("solvitaire", '"10h",', '"10h"', "line 5: not JSON"),
        ("solvitaire", '["QC"],', "", "line 4: 'tableau piles' must be a list of 7 columns"),
    ],
)
def test_a_mistake_gets_its_file_its_line_and_its_card(tmp_path, format, old, new, message):
    (tmp_path / "deals.txt").write_text(spoilt(format, old, new))
    with pytest.raises(ValueError, match=f"deals.txt: {message}"):
        read_deals(tmp_path / "deals.txt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n\n", "no deal"),
        ("[]", "no deal"),
        ("seed\n3\n7", "line 1: 'seed' starts no deal: .*names its `deal` column"),
        (f"3\n{2**64}", "line 2: a deal number must be"),
        ("1,000,000,007", "line 1: .*thousands"),
        pytest.param("AH " * 1000, "line 1: there are far more cards", id="cards"),
        pytest.param("011" * 1000, "line 1: there are far more cards", id="digits"),
        pytest.param("[" * 100_000, "line 1: not readable JSON", id="deep"),
    ],
)
def test_other_texts_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        deals_from_text(text)


def test_a_mistake_in_a_json_list_gets_its_place_in_the_list():
    objects = [json.loads(line) for line in deals_to_text([1, 2, 3], "solvitaire").splitlines()]
    objects[2]["stock"].pop()
    with pytest.raises(ValueError, match=r"has 51 cards.*\(deal 3 of the file\)"):
        deals_from_text(json.dumps(objects, indent=2))


def test_a_game_starts_from_one_deal():
    with pytest.raises(ValueError, match="one deal, not 2"):
        Game.from_text(deals_to_text([1, 2], "pysol"))


def test_a_file_that_is_too_large_is_refused(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    with pytest.raises(ValueError, match="large: a file of deals may have at most 20 MB"):
        read_deals(tmp_path / "large")


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=100)
@given(
    start=st.integers(0, 400),
    length=st.integers(0, 12),
    insert=st.text('0139TKHs<>?*:[]{}",\\ \n#♥', max_size=4),
)
def test_a_damaged_file_gives_whole_decks_or_an_error_with_a_line(format, start, length, insert):
    text = deals_to_text([0], format)
    start %= len(text)
    text = text[:start] + insert + text[start + length :]
    with suppress(ValueError):
        Game.from_text(text)
    try:
        decks = deals_from_text(text)
    except ValueError as error:
        assert re.match(r"line \d+: |there is no deal", str(error))
    else:
        assert all(isinstance(deck, int) or sorted(deck) == list(range(52)) for deck in decks)

"""Lists of deals, as people and their programs export them."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from klondike_env import Game, deck_of
from klondike_env.deal_files import deals_from_text, deals_to_text, read_deals

DEALS = [4000000005, 17, 2**64 - 1]
DECK = deck_of(3)
CARDS, DIGITS = (deals_to_text([3], format).strip() for format in ("deck", "klondike-solver"))
CARD_NUMBERS = ",".join(map(str, DECK))
GAMES = pd.DataFrame({"note": ['a, "b"\nc', "deal", ""], "Deal": DEALS, "score": [640, -52, 9]})


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("quoting", [0, 1])
@pytest.mark.parametrize("sep", ",;\t")
def test_a_table_is_read_by_its_deal_column(sep, quoting, index):
    assert deals_from_text(GAMES.to_csv(sep=sep, quoting=quoting, index=index)) == DEALS


@pytest.mark.parametrize(
    "options",
    [{}, {"orient": "records", "indent": 2}, {"orient": "records", "lines": True}],
)
def test_so_is_a_table_in_json(options):
    assert deals_from_text(GAMES.to_json(**options)) == DEALS


def test_numpy_writes_floats_under_a_commented_header():
    text = io.StringIO()
    np.savetxt(text, [[4000000005, 0.5], [0, 9]], delimiter=",", header="deal,score")
    assert deals_from_text(text.getvalue()) == [4000000005, 0]


@pytest.mark.parametrize(
    "text",
    [
        "deal\n5\n12",
        " DEAL \r\n\r\n5 # hard\r\n# 9\r\n12\r\n",
        "Hard ones, 2031\n,\nscore, deal\n9, 5\n,\n8, 12,,\n",
        "Deal,\ndeal,score\n5,9\n12",
        "sep=;\ndeal;rate\n5,0;0,25\n12,00;0,5",
        "deal,score\n5.0,9\n\ufeffscore,deal\n8,12.0",
        "#deal,score\n5,\n#deal,score\n12,8",
        "#,deal\n1,5\n2,12",
        "# deal, the hard ones, of 2031\n5, 12",
        "# deal\n5, 12",
        "# hard deal\n5 12",
        "5 # won, deal, twice\n12",
        "Game #,deal\n1,5\n2,12",
        '"5"\n""\n"12"',
        ";\n5.0;\n12.0;",
        '[5, "12"]',
        "[5.0, 12.0]",
        '{"deals": [5, 12]}',
    ],
)
def test_these_are_deals_5_and_12(text):
    assert deals_from_text(text) == [5, 12]


@pytest.mark.parametrize("separator", ",.'\xa0")
def test_a_cell_may_group_its_thousands(separator):
    number = separator.join(["4", "000", "000", "005"])
    assert deals_from_text(f'deal\n"{number}"') == [4000000005]


@pytest.mark.parametrize("deck", [CARDS, CARDS.replace(" ", ","), DIGITS, DECK, CARDS.split()])
def test_a_cell_may_hold_a_deck(deck):
    table = pd.DataFrame({"deal": [deck, 7], "won": [1, 0]})
    assert deals_from_text(table.to_csv()) == [DECK, 7]
    assert deals_from_text(json.dumps([deck, 7])) == [DECK, 7]
    assert deals_from_text(f'"{deck}"\n7') == [DECK, 7]


def test_a_json_list_of_card_names_is_one_deck():
    assert Game.from_text(json.dumps(CARDS.split())).piles == Game.deal(3).piles


@pytest.mark.parametrize(
    "rows",
    [
        [[0, 4000000005]],
        [[0], [1], [2]],
        [[0], [7]],
        [[0], [5000], [4000000005]],
        [[3, 7, 12]],
        [range(52)],
        [range(1, 53)],
    ],
)
def test_a_plain_list_is_one_line_or_one_column(rows):
    text = "\n".join(", ".join(map(str, row)) for row in rows)
    assert deals_from_text(text) == [deal for row in rows for deal in row]


def test_numbers_of_three_digits_with_spaces_between_them_are_a_list():
    assert deals_from_text("100 200 300") == [100, 200, 300]
    assert deals_from_text(" ".join(map(str, range(101, 131)))) == list(range(101, 131))


WITHOUT_A_HEADER = [
    "0,31\n1,17",
    ",0\n0,31\n1,17",
    "5012\t640\n7045\t85",
    "1,234\n5,678",
    "5,True\n12,False",
]
WITHOUT_A_HEADER += ["# deal score\n300 640\n700 85", "won  Deal\nTrue  300", "3;7\n12;150\n9"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((text, "needs a header") for text in WITHOUT_A_HEADER),
        ("1,234", "thousands separators"),
        ("12\xa0345", "thousands separators"),
        ("1,000,000,003\n1,000,000,007", "thousands separators"),
        ("1 000 000 003", "thousands separators"),
        ("0\n1000000011\n1000000045", "the header that pandas gives"),
        (CARD_NUMBERS, "one deck or 52 deals: write a deck with .* under the header `deal`"),
        (f"{CARD_NUMBERS}\n{CARD_NUMBERS}", "could have columns"),
        ("\n".join(str(card + 1) for card in DECK), "one deck or 52 deals"),
        (f"[{CARD_NUMBERS}]", "one deck or 52 deals"),
        ("deal\n4E+09", "line 2: '4E\\+09' may have been rounded"),
        ("deal;won\n4,00E+09;1", "may have been rounded"),
        (f"[{2**53}.0]", "may have been rounded"),
        ("deal\n5.000", "thousands or decimals"),
        ("deal\n5.5", "line 2: '5.5' is not a deal number"),
        ("deal\n-5", "line 2: a deal number must be"),
        ("deal\n5,12", "line 2: the row has 2 cells, and the header 1"),
        ('note,deal\n"a\nb",5\nc,', "line 4: the row has no deal"),
        ("name,deal\na,5\nb,12\nTotal,17", "line 4: 'Total' seems to sum up"),
        ("deal\n#N/A\n5", "line 2: the row has no deal"),
        ("5\n#N/A\n12", "line 2: '#N/A' is not a deal number"),
        ("5\nNaN\n12", "line 2: 'NaN' is not a deal number"),
        ("5,#DIV/0!,12", "line 1: '#DIV/0!' is not a deal number"),
        ("#REF!\n12", "line 1: '#REF!' starts no deal"),
        ("[5]\n1", "line 2: 1 is outside"),
        ('deal,note\n5,"a\n12,b', "line 2: not CSV"),
        ("deal,Deal\n5,12", "line 1: several columns"),
        ("5\ndeal\n12", "line 1: this could be a deal or a title"),
        ("rank,deal\n#1,5", "line 2: '#1' could start a comment or a row"),
        ("deal,score\n", "no deal"),
        (f"deal\n{CARDS[3:]}", "line 2: .*it has 51 cards"),
        (f"deal\n{DIGITS} {DIGITS[:3]}", "line 2: .*it has 53 cards"),
        ("[5, true]", r"'True' is not a deal number.*\(deal 2 of the file\)"),
        ('[{"seed": 5}]', "expected a deal number, a deck, or an object with one under 'deal'"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_ambiguous_or_wrong_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        deals_from_text(text)


def test_a_header_says_that_a_shuffle_is_52_deals():
    assert deals_from_text("deal\n" + CARD_NUMBERS.replace(",", "\n")) == DECK


def test_a_workbook_is_to_be_saved_as_csv(tmp_path):
    with zipfile.ZipFile(tmp_path / "deals.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(ValueError, match=r"deals\.xlsx: .*save it as CSV"):
        read_deals(tmp_path / "deals.xlsx")


@pytest.mark.parametrize("text", ["deal,won\n3,1\n7,0", "3\n7", "[3, 7]"])
@pytest.mark.parametrize("fence", ["```", "```csv", "~~~"])
def test_a_markdown_fence_is_skipped(text, fence):
    assert deals_from_text(f"{fence}\n{text}\n{fence[:3]}\n") == [3, 7]


def test_minimal_klondikes_verdict_is_skipped():
    assert deals_from_text(f"Deal: {DIGITS}\n(Deal Result: Solved States: 9 Took: 0:01)") == [DECK]

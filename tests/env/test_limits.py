"""Input that is far too large is refused before it is built, in a message that can be read."""

import itertools

import pytest

from klondike_env import Game, Rules
from klondike_env.checks import at_most
from klondike_env.deal_files import deals_to_text
from klondike_env.deals import deal_pool

LONG = "x" * 100_000
HUGE = range(0, 10**30, 2)


@pytest.mark.parametrize(
    ("function", "value", "message"),
    [
        (Game.from_deck, HUGE, "far more cards"),
        (Game.from_deck, itertools.count(), "far more cards"),
        (Game.from_text, "1: ??*99 ??*99", "line 1: there are far more cards"),
        (Game.from_text, "Foundations:" + " AH" * 1000, "line 1: there are far more cards"),
        (Game.from_text, "Rules: draw=1 draw=3", "'draw' is given two values"),
        (Game.from_text, LONG, "starts no deal"),
        (Game.from_text, f"{LONG}:", "unknown label"),
        (Game.from_text, f"1: {LONG}", "is not a card"),
        (Game.deal, list(range(100_000)), "a deal number must be"),
        (lambda move: Game.deal(0).play(move), LONG, "is not a legal move"),
        (lambda draw: Rules(draw=draw), LONG, "draw must be one of"),
        (deal_pool, HUGE, "at most 100,000,000"),
        (deals_to_text, HUGE, "at most 10,000,000"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_it_gets_a_short_error(function, value, message):
    with pytest.raises(ValueError, match=message) as error:
        function(value)
    assert len(str(error.value)) < 400


@pytest.mark.parametrize("kind", [range, lambda size: [0] * size, lambda size: iter(range(size))])
def test_a_limit_is_exact(kind):
    assert len(list(at_most(3, kind(3), "too many"))) == 3
    with pytest.raises(ValueError, match="too many"):
        list(at_most(3, kind(4), "too many"))

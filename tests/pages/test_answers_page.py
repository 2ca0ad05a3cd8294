"""A replay shows a language model's answers beside its moves."""

import pytest

from klondike_training import evaluate, replay

MARKUP = "</script><img src=x onerror=alert(1)>\n  <b>7H</b> &amp; {{ 1 + 1 }}"


def model(prompt, mask):
    """Gives no move at first, then plays an ace up, and then concedes."""
    if "was not played" not in prompt:
        return MARKUP if "AH" not in prompt.partition("Foundations:")[2][:9] else "concede"
    return "<think>Aces first.</think> AH-up"


model.observation, model.plays = "text", "planning"


@pytest.mark.parametrize("is_stored", [False, True])
def test_each_answer_is_plain_text_beside_its_move(open_page, tmp_path, is_stored):
    if is_stored:
        results = evaluate(
            model, deals=[0], illegal="ignore", transcripts=True, out=tmp_path / "run"
        )
        shown = replay(results.row("model", 0), hindsight=False)
    else:
        shown = replay(model, deal=0, illegal="ignore", hindsight=False)
    page = open_page(shown.save(tmp_path / "replay.html"))
    answers, headings = page.locator(".answers blockquote"), page.locator(".answers h4")
    assert answers.all_text_contents() == [MARKUP, "<think>Aces first.</think> AH-up"]
    assert headings.first.inner_text() == "Answer, not played"
    assert headings.last.inner_text().startswith("Answer, played as A")
    page.keyboard.press("End")
    assert answers.all_text_contents() == ["concede"]

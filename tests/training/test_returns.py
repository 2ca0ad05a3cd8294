"""The λ-returns, on games that are short enough to work out by hand."""

import pytest

from klondike_training.train.self_play import Player, Sample, write_targets


@pytest.mark.parametrize(
    ("td_lambda", "returns"),
    [
        (0.0, [0.5, 0.6]),
        (0.5, [0.5 + 0.5 * (0.8 - 0.4), 0.6 + 0.5 * (1 - 0.6)]),
        (1.0, [1.0, 1.0]),  # the first would be 1.1, since its best leaf was passed over
    ],
)
def test_a_leaf_learns_from_the_next_decision_and_the_way_to_it_from_its_own(td_lambda, returns):
    player, samples = Player.new(), Sample.array(4)
    player.best[:3], player.chosen[:2] = [0.5, 0.6, 1], [0.4, 0.6]
    samples["decision"], samples["is_leaf"] = [0, 0, 1, 1], [False, True, False, True]
    write_targets(player, 2, td_lambda, samples)
    first, second = returns
    assert samples["target"] == pytest.approx([first, second, second, 1])

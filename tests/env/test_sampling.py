import numpy as np
import pytest

from klondike_env import CONCEDE, sample_actions


@pytest.mark.parametrize("allowed", [[0], [157], [0, 63, 64, 93, 94, 127, 128, 157], range(158)])
def test_actions_are_uniform_over_the_mask(allowed):
    masks = np.zeros((400 * len(allowed), 158), np.int8)
    masks[:, allowed] = 1
    actions, counts = np.unique(sample_actions(masks, 0), return_counts=True)
    assert list(actions) == list(allowed)
    assert abs(counts - 400).max() < 80  # four standard deviations


def test_masks_come_in_any_type_and_shape():
    masks = np.random.default_rng(0).random((6, 158)) < 0.2
    expected = sample_actions(masks, 1)
    assert masks[range(6), expected].all()
    for same in (masks.astype(float), masks.tolist(), np.asfortranarray(masks)):
        assert np.array_equal(sample_actions(same, 1), expected)
    assert np.array_equal(sample_actions(masks.reshape(2, 3, 158), 1), expected.reshape(2, 3))
    assert sample_actions(np.zeros(158)) == CONCEDE
    with pytest.raises(ValueError, match="158 entries"):
        sample_actions(masks[:, 1:])

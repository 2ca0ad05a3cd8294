"""How large the random weights of a new network are, for PyTorch and JAX alike."""

_EMBEDDINGS = {
    "rank_embeddings": 0.2,
    "set_embeddings": 0.25,
    "fact_embeddings": 0.05,
    "pool_fact_embeddings": 0.05,
}

# The standard deviation of each array of the small network.
SMALL_SCALES = _EMBEDDINGS | {
    "message_weights": 0.06,
    "message_biases": 0.0,
    "summary_weights": 0.0,
    "pool": 0.04,
    "value_head": 0.02,
    "policy_context": 0.05,
    "policy_head": 0.01,
}


def wide_scales(width: int) -> dict[str, float]:
    """Return the standard deviation of each array of a wide network."""
    unit = width**-0.5
    return _EMBEDDINGS | {
        "message_weights": 0.7 * unit,
        "summary_weights": 0.1 * unit,
        "biases": 0.0,
        "output_weights": 0.5 * unit,
        "pool": 0.3 * unit,
        "value_head": 0.15 * unit,
        "policy_head": 0.05 * unit,
        "draw_head": 0.05 * unit,
    }

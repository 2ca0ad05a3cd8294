"""The card features and both card networks as pure JAX functions. It needs the `[jax]` extra.

Each function is for one game, and works under `jax.jit`, `jax.vmap` and `jax.grad`. Weights pass
both ways: the shipped ones load here, and those saved here play in `klondike evaluate`.
"""

from klondike_env.checks import needs_extra

with needs_extra("jax"):
    from .features import card_features
    from .networks import apply
    from .weights import init_weights, load_weights, save_weights

__all__ = ["apply", "card_features", "init_weights", "load_weights", "save_weights"]

"""`"visible"`: the layout of `"cards"`, with only what lies in sight now."""

from functools import partial

import numpy as np

from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Bytes, Int8s, Records
from klondike_env.encoders.cards import SIZE, WASTE, space, write_table, write_talon
from klondike_env.encoders.encoder import Encoder
from klondike_env.engine.state import State


@kernel
def buried_in_waste(state: State) -> int:
    """How many cards of the waste lie under those that are fanned out."""
    return max(state.waste_size - state.draw, 0)


@kernel
def _write(states: Records, masks: Int8s, out: Bytes) -> None:
    for row in range(len(states)):
        state = states[row]
        write_table(state, out[row])
        write_talon(state, buried_in_waste(state), state.waste_size, out[row])


ENCODER = Encoder(partial(space, WASTE), _write, (SIZE,), np.uint8, remembers_stock=False)

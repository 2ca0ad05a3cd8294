"""The game as kernels: the API on which environments, agents and your own kernels are built.

- `cards`: a card, and sets of cards as bits.
- `actions`: the 158 actions, and `Moves`, a set of them.
- `shuffle`: the deck of each deal number, and a random generator for kernels.
- `state`: `State`, the record of where the cards lie, and the questions to ask of it.
- `rules`: the table moves that are legal, and what they do.
- `planning`: the same for planning moves.
- `scoring`: what a move earns.
- `history`: the positions met, for masking repeats.
- `chores`: planning moves played at the table, one table move at a time.
- `episode`: a game with its mask, rewards and endings.

`klondike_env.compiler` has what kernels are written with.

Kernels trust their input: an illegal move or an index out of range corrupts memory. `is_*` and
`can_*` read, `apply_*` changes its first argument, and `write_*` fills `out`. The engine knows
nothing of observations or of Gymnasium. docs/internals.md says which names are stable.
"""

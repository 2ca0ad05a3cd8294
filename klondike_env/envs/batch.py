"""`Batch`, which holds the games behind the single, the vector and the SB3 environment.

It makes the checks that kernels leave out, and then calls the kernels of `stepping.py`. A *slot* is
one place in a batch, where one game follows another.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias, cast

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, NDArray

from ..checks import InputError, check_integer, check_names
from ..compiler.bits import signed
from ..compiler.calls import Lock, Specialised
from ..compiler.records import Bools, Int8s, Int64s, Records
from ..deals import LAST_DEAL, check_deal, check_deck, deal_pool, weight_totals
from ..encoders.cards import THOUGHTFUL
from ..engine.actions import ACTIONS, CONCEDE, NEVER_LEGAL
from ..engine.episode import NO_LIMIT, is_legal
from ..engine.state import State
from ..model.worlds import check_positions
from ..notation import MOVE_TEXTS, check_action, illegal_move_error
from ..piles import read_piles
from ..rendering import render
from ..rules import Rules
from ..text.typed_moves import action_in
from .info import Secrets
from .memory import recycling_maker
from .options import Options, check_step_limit
from .stepping import (
    DISABLED,
    GIVEN,
    NONE_REFUSED,
    NUMBERED,
    PLACED,
    Outcome,
    Pool,
    Slot,
    Tally,
    first_refused,
    start_games,
    step_games,
    write_masks,
)
from .threads import MOST_THREADS, Threads

Inputs: TypeAlias = tuple[NDArray[Any], Int8s]  # some games' observations and masks

MOST_GAMES = 1 << 24
_START_OPTIONS = ("deal", "deck", "position")
# Without the salt, the deals sampled after a seed would use the same random numbers as the shuffle
# of the deal with that number.
_SEED_SALT = 0x4B6C6F6E64696B65


def check_seed(seed: object) -> int | None:
    """Return `seed` as an int or None, or raise an InputError.

    Gymnasium's own seeds can be too large to be deal numbers. Such a seed only seeds the sampling.
    """
    return None if seed is None else check_integer("a seed", seed, 0, 2**128 - 1)


def mixed_seeds(seed: object, count: int) -> list[int]:
    """Hash one seed into `count` seeds, one for each game.

    With `seed + i` instead, runs with neighbouring seeds would share their deals. The results are
    2**63 or more, so as deal numbers they are in no named set.
    """
    mixed = np.random.SeedSequence(check_seed(seed)).generate_state(count, np.uint64)
    return [number | 1 << 63 for number in mixed.tolist()]


class Start(NamedTuple):
    """How one slot is to start its next game. If every field is None, it samples a deal."""

    seed: int | None = None
    deal: int | None = None
    deck: Int8s | None = None
    position: Records | None = None  # one state

    @classmethod
    def checked(cls, seed: object, options: Mapping[str, Any] | None, rules: Rules) -> "Start":
        """Check the arguments of an environment's `reset`, and return them as a `Start`."""
        if options is None:
            return cls(check_seed(seed))
        _check_start_options(options)
        deal, deck, position = map(options.get, _START_OPTIONS)
        return cls(
            check_seed(seed),
            None if deal is None else check_deal(deal),
            None if deck is None else check_deck(deck),
            None if position is None else check_positions(position, rules, 1),
        )


def _check_start_options(options: object) -> None:
    if not isinstance(options, Mapping):
        raise InputError(
            f"options must be a dict with 'deal', 'deck' or 'position', not {options!r}"
        )
    # Minari passes an option of its own, which is ignored.
    check_names("option", options.keys() - {"minari_autoseed"}, _START_OPTIONS)
    given = [name for name in _START_OPTIONS if options.get(name) is not None]
    if len(given) > 1:
        raise InputError(f"options must hold {given[0]!r} or {given[1]!r}, not both")


class Batch:
    """Games that step together. Every array that a method returns is the caller's to keep.

    Attributes:
        outcomes: What the latest step did in each slot.
    """

    def __init__(
        self,
        size: int,
        options: Options,
        autoreset: int = DISABLED,
        step_limit: int | None = None,
        threads: int = 1,
    ) -> None:
        self.size = check_integer("num_envs", size, 1, MOST_GAMES)
        self.options = options
        self.set_deals(options.deals)
        self.threads = Threads(min(check_integer("threads", threads, 1, MOST_THREADS), self.size))
        self.slots = Slot.array(self.size)
        self.slots["autoreset"] = autoreset
        self.slots["step_limit"] = check_step_limit(step_limit)
        options.write(self.slots["episode"])
        self.outcomes = Outcome.array(self.size)
        encoder = options.encoder
        self._new_observations = recycling_maker((self.size, *encoder.shape), encoder.dtype)
        self._new_masks = recycling_maker((self.size, ACTIONS), np.int8)
        self._states = State.array(self.size)
        self._finals = State.array(self.size), self._new_masks()
        self._start_games, self._write_masks = Specialised(start_games), Specialised(write_masks)
        self._step_games, self._encode = Specialised(step_games), Specialised(encoder.write)
        self._reveal = Specialised(THOUGHTFUL.write)
        self._watch, self._lock = _MaskWatch(options.observation != "text"), Lock()
        self.every_slot = np.ones(self.size, np.bool_)
        self.has_started = False
        self.reseed(np.random.default_rng())

    def set_deals(self, deals: Any, weights: ArrayLike | None = None) -> None:
        """Replace the pool that later resets sample. After an error the pool is unchanged."""
        numbers = deal_pool(deals)
        self.pool: Pool = numbers, weight_totals(weights, len(numbers))

    def reseed(self, generator: np.random.Generator, chosen: Bools | None = None) -> None:
        """Let `generator` decide the deals that the chosen slots, or all, sample from now on."""
        self.generator, states = generator, generator.integers(NO_LIMIT, size=self.size)
        np.copyto(self.slots["random_state"], states, where=True if chosen is None else chosen)

    def split_positions(self, options: Any) -> tuple[Any, Records | None]:
        """Take `"position"` out of the reset options of the whole batch.

        Returns:
            The remaining options, and a state for each slot or None if no position was given.
        """
        if not isinstance(options, Mapping) or options.get("position") is None:
            return options, None
        _check_start_options(options)
        return None, check_positions(options["position"], self.options.rules, self.size)

    def start(
        self, starts: Sequence[Start], chosen: Bools | None = None, positions: Records | None = None
    ) -> Inputs:
        """Start a game in each chosen slot, and return the observations and masks of all slots.

        Args:
            starts: How each slot starts. If it is empty, they all sample their deals.
            chosen: Which slots to start. None is all of them.
            positions: States from `split_positions`, which replace the deals of `starts`.
        """
        if chosen is None:
            chosen = self.every_slot
        elif not chosen.all():
            self.check_started()
        with self._lock:
            for index, start in enumerate(starts):
                if chosen[index]:
                    self._prepare(index, start)
            if positions is not None:
                self._place(chosen, positions[chosen])
            observations, masks = self._new_observations(), self._new_masks()
            self._start_games.call(self.slots, self.pool, chosen, self._states, masks)
            self._encode.call(self._states, masks, observations)
            self.has_started = True
            return observations, masks

    def step(self, actions: ArrayLike) -> Inputs:
        """Step every slot, and return the observations and masks. After an error none has moved."""
        self.check_started()
        if self.options.observation == "text" and np.shape(actions) == (self.size,):
            actions = list(map(self.action_of, range(self.size), cast(Sequence[Any], actions)))
        checked, masks = self._checked_actions(actions), self._new_masks()
        step = self._step_all if self.threads.count == 1 else self._step_in_parts
        with self._lock:
            inputs = self._new_observations(), masks
            refused, taken, illegal = step(checked, inputs)
        if refused != NONE_REFUSED:
            self._refuse(refused, np.asarray(actions)[refused].item())
        self._watch.count_step(taken, illegal)
        return inputs

    def final_inputs(self, rows: Int64s) -> Inputs:
        """Return the last observations and masks of the games just replaced in `rows`."""
        with self._lock:
            states, masks = (each.take(rows, axis=0) for each in self._finals)
        observations = self.options.encoder.empty(len(rows))
        self._encode.call(states, masks, observations)
        return observations, masks

    def secrets(self, ended: Int64s | None = None) -> Secrets:
        """Return what `privileged=True` adds to the `info` of every game.

        If `ended` lists some slots, it is returned for the games that were just replaced there.
        """
        with self._lock:
            if ended is None:
                states, games = self._states, self.slots
            else:
                states, games = self._finals[0].take(ended), self.outcomes.take(ended)
            cards = THOUGHTFUL.empty(len(states))
            self._reveal.call(states, self._finals[1], cards)
            return Secrets(cards, games["deal"].astype(np.uint64), games["has_deal"].copy())

    def action_of(self, index: int, answer: Any) -> Any:
        """Convert an answer to an action, if it is text and the observation is `"text"`.

        Text that names no move becomes an illegal action. Other answers are returned as they are.
        """
        if not isinstance(answer, str) or self.options.observation != "text":
            return answer
        self.check_started()
        slot = self.slots[index]
        try:
            return action_in(slot.episode.state, answer, self.options.planning)
        except ValueError:
            if self.options.illegal == "raise" and not slot.is_over:
                raise
            return NEVER_LEGAL

    def masks(self) -> Bools:
        self.check_started()
        masks = self._new_masks()
        with self._lock:
            self._write_masks.call(self.slots, masks)
        return masks.view(np.bool_)

    def render(self, index: int) -> Any:
        """Return one game's frame, in the `render_mode` of the options."""
        self.check_started()
        piles = read_piles(self.slots[index].episode.state)
        return render(piles, self.options.rules.draw, self.options.render_mode)

    def check_started(self) -> None:
        if not self.has_started:
            raise ResetNeeded("no game has been dealt yet: call reset() first")

    def _refuse(self, index: int, action: int) -> NoReturn:
        """Raise the error that says why a slot cannot take `action`."""
        slot = self.slots[index]
        place = f"game {index}: " if self.size > 1 else ""
        if slot.is_over:
            raise ResetNeeded(f"{place}it is over; call reset(options={{'reset_mask': ...}})")
        try:
            legal = [MOVE_TEXTS[other] for other in range(CONCEDE) if is_legal(slot.episode, other)]
            raise illegal_move_error(check_action(action), legal)
        except ValueError as error:
            raise InputError(f"{place}{error}") from None

    def _prepare(self, index: int, start: Start) -> None:
        """Write into a slot how it is to start its next game."""
        seed, deal, deck, position = start
        if seed is not None and seed > LAST_DEAL:
            self.slots["random_state"][index] = np.random.default_rng(seed).integers(NO_LIMIT)
        elif seed is not None:
            self.slots["random_state"][index] = signed(seed ^ _SEED_SALT)
            if deal is None and not len(self.pool[0]):
                deal = seed
        if position is not None:
            self._place([index], position)
        elif deck is not None:
            self.slots["next_deck"][index], self.slots["deck"][index] = GIVEN, deck
        elif deal is not None:
            self.slots["next_deck"][index], self.slots["deal"][index] = NUMBERED, signed(deal)

    def _place(self, slots: Bools | list[int], states: Records) -> None:
        self.slots["episode"]["state"][slots], self.slots["next_deck"][slots] = states, PLACED

    def _step_all(self, actions: Int64s, inputs: Inputs) -> Tally:
        observations, masks = inputs
        out = self._states, masks
        tally = self._step_games.call(
            self.slots, self.pool, actions, self.outcomes, out, self._finals
        )
        self._encode.call(self._states, masks, observations)
        return tally

    def _step_in_parts(self, actions: Int64s, inputs: Inputs) -> Tally:
        if (refused := first_refused(self.slots, actions)) != NONE_REFUSED:
            return refused, 0, 0
        tallies = self.threads.map(lambda part: self._step_part(part, actions, inputs), self.size)
        _, taken, illegal = map(sum, zip(*tallies, strict=True))
        return NONE_REFUSED, taken, illegal

    def _step_part(self, part: slice, actions: Int64s, inputs: Inputs) -> Tally:
        observations, masks, states = inputs[0][part], inputs[1][part], self._states[part]
        finals = self._finals[0][part], self._finals[1][part]
        tally = self._step_games.call(
            self.slots[part], self.pool, actions[part], self.outcomes[part], (states, masks), finals
        )
        self._encode.call(states, masks, observations)
        return tally

    def _checked_actions(self, actions: ArrayLike) -> Int64s:
        array = np.asarray(actions)
        if array.shape != (self.size,) or array.dtype.kind not in "iu":
            raise InputError(
                f"actions must be integers from 0 to {ACTIONS - 1} in shape ({self.size},), "
                f"not {array.dtype} in shape {array.shape}"
            )
        return array.astype(np.int64)


# The warning needs this much evidence, because environment checkers try about a dozen random
# actions, and TorchRL probes a batch with a few steps of them.
_FEWEST_ILLEGAL, _FEWEST_STEPS = 100, 10


class _MaskWatch:
    """Warns once if most of an environment's actions are illegal, as when the mask is ignored.

    A text environment is not watched, since its prompt lists the moves of the mask.
    """

    def __init__(self, may_warn: bool) -> None:
        self._steps = self._actions = self._illegal = 0
        self._may_warn = may_warn

    def count_step(self, actions: int, illegal: int) -> None:
        self._steps += 1
        self._actions += actions
        if not illegal:
            return
        self._illegal += illegal
        is_enough = self._illegal >= _FEWEST_ILLEGAL and self._steps >= _FEWEST_STEPS
        if self._may_warn and is_enough and 2 * self._illegal > self._actions:
            self._may_warn = False
            warnings.warn(
                f"{self._illegal} of {self._actions} actions were illegal, so the action mask is "
                'being ignored. It is in info["action_mask"]; mask_key="mask" puts it in the '
                "observation, as Tianshou and TorchRL want it, and with SB3 use MaskablePPO",
                stacklevel=4,  # the caller of the environment's `step`
            )

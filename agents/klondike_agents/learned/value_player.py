"""The agents `value` and `lookahead`, which are the search with networks from weights files."""

from dataclasses import asdict
from typing import Any, cast

from klondike_env import Rules
from ..network.weights import Network, Weights, compiled_class, digest_arrays
from ..search.agent import SearchAgent


class ValuePlayer(SearchAgent):
    """A `SearchAgent` whose value functions are `Weights`. Our networks need no PyTorch for it.

    Args:
        weights: The value network.
        effort: As for `SearchAgent`.
        definition: The class or an instance of the network, if it is a user's own.
        second: The second network of an ensemble.
    """

    def __init__(
        self, weights: Weights, effort: int, definition: Any = None, second: Weights | None = None
    ) -> None:
        self.weights, self.worker_code = weights, definition
        value, second_opinion = cast(Any, (weights, second))
        rules = asdict(weights.rules)
        super().__init__(
            value, effort, objective=weights.objective, second_opinion=second_opinion, **rules
        )
        self.name = "lookahead" if effort else "value"
        if compiled_class(weights.architecture):  # which gains little from large batches
            self.batch_size = 4 if effort else 16

    @property
    def runs_user_code(self) -> bool:
        return False

    def network(self, value: Weights) -> Network:
        return value.network(self.worker_code if value is self.weights else value.own_definition())

    def check_rules(self, rules: Rules) -> None:
        self.weights.check_rules(rules, self.name)

    def weights_digest(self) -> str:
        both = [self.weights, *filter(None, [cast(Weights | None, self.second_opinion)])]
        return digest_arrays(each.arrays[name] for each in both for name in sorted(each.arrays))

"""Validation during training: the same deals each time, played once each at the table."""

from dataclasses import asdict
from typing import Any

from klondike_env.rules import Rules
from klondike_training.evaluation.run import evaluate


def validate(agent: Any, rules: Rules, deals: int, **options: Any) -> dict[str, float]:
    """The win rate on the first `deals` of `validation`, and its 95% interval."""
    results = evaluate(agent, deals=f"validation:{deals}", **asdict(rules), **options)
    summary = results.summary().iloc[0]
    return {name: round(float(summary[name]), 6) for name in ("win_rate", "low", "high")}

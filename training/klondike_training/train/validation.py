"""Validation during training: the same deals each time, played once each at the table."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from klondike_env.rules import Rules
from klondike_training.evaluation.run import evaluate

METRICS = {"win": "win_rate", "standard": "score", "vegas": "dollars"}  # by objective
_COLUMNS = {"score": "score", "dollars": "vegas_score"}


def validate(
    agent: Any, rules: Rules, deals: int, metric: str = "win_rate", **options: Any
) -> dict[str, float]:
    """The win rate on the first `deals` of `validation`, and `metric`, with their 95% intervals."""
    results = evaluate(agent, deals=f"validation:{deals}", **asdict(rules), **options)
    summary = results.summary().iloc[0]
    row = {name: summary[name] for name in ("win_rate", "low", "high")}
    if metric in _COLUMNS:
        scores = results.outcomes[_COLUMNS[metric]]
        mean, margin = scores.mean(), 1.96 * scores.sem()
        row |= {metric: mean, f"{metric}_low": mean - margin, f"{metric}_high": mean + margin}
    return {name: round(float(number), 6) for name, number in row.items()}


def in_words(row: Mapping[str, float], metric: str) -> str:
    if metric not in _COLUMNS or metric not in row:
        return f"wins {row['win_rate']:.1%}"
    if metric == "score":
        return f"scores {row[metric]:.0f} points"
    return f"makes {'-' if row[metric] < 0 else '+'}${abs(row[metric]):.2f}"

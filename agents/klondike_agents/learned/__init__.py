"""The players that were trained: `ppo`, `value` and `lookahead`. None of them needs torch."""

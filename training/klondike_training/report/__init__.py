"""The HTML report on evaluations and training runs, and its plots."""

"""Training, evaluation, reports and the `klondike` command."""

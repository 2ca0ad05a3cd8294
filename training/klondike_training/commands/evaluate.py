"""`klondike evaluate`."""


def evaluate() -> None:
    """Play agents on the same deals and compare their win rates."""
    raise NotImplementedError

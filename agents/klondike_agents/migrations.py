"""The features that a stored policy was trained with, for the players."""

from .network.migrations import features_for as features_for

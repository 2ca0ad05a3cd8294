"""The names of `klondike_env.notation`, for the modules that import them from here."""

from ..notation import *  # noqa: F403

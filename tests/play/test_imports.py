import subprocess
import sys

import pytest

FOLDERS_FIRST = """
import sys
from klondike_training.play import terminal_game
assert not [name for name in sys.modules if name.startswith("klondike_training.pages")]
from klondike_training.replay import replays
from klondike_training import play, replay
"""
FUNCTIONS_FIRST = """
from klondike_training import play, replay
from klondike_training.play import terminal_game
from klondike_training.replay import replays
"""
CHECK = """
import klondike_training
assert play is klondike_training.play is terminal_game.play
assert replay is klondike_training.replay is replays.replay
"""


@pytest.mark.parametrize("imports", [FOLDERS_FIRST, FUNCTIONS_FIRST], ids=["folders", "functions"])
def test_play_and_replay_are_the_functions_whatever_is_imported_first(imports):
    subprocess.run([sys.executable, "-c", imports + CHECK], check=True)

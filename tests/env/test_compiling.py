"""The engine under other compiler settings, and its cache. Each case needs a new process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]

GAMES = """
import hashlib, gymnasium, numpy
from klondike_env import ENV_IDS, sample_actions
from lockstep import PLANNING_RULES, TABLE_RULES, play_in_lockstep

for deal, rules in enumerate(TABLE_RULES + PLANNING_RULES * 2):
    play_in_lockstep(deal, steps=60, **rules)
seen, rng = hashlib.sha256(), numpy.random.default_rng(0)
for env_id in ENV_IDS:
    envs = gymnasium.make_vec(env_id, 3, autoreset_mode="SameStep", max_episode_steps=70)
    _, info = envs.reset(seed=2**64 - 3)
    for _ in range(100):
        observations, rewards, *_, info = envs.step(sample_actions(info["action_mask"], rng))
        seen.update(observations.tobytes() + rewards.tobytes())
print(seen.hexdigest())
"""


def run(code, path=TESTS, **variables):
    environment = {**os.environ, "PYTHONPATH": str(path), **variables}
    command = [sys.executable, "-B", "-W", "error::RuntimeWarning", "-c", code]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("setting", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_games_are_the_same_with(setting, capsys):
    exec(GAMES, {})
    assert run(GAMES, **{setting: "1"}).stdout == capsys.readouterr().out


@pytest.fixture
def kernels(tmp_path):
    """Runs code beside two modules, of which one's kernel calls the other's."""
    header = "from klondike_env.compiler.jit import kernel\n"
    (tmp_path / "klondike_inner.py").write_text(f"{header}@kernel\ndef inner(a): return a[2] + 1\n")
    (tmp_path / "klondike_outer.py").write_text(
        f"{header}from klondike_inner import inner\n@kernel\ndef outer(a): return inner(a)\n"
    )

    def run_with_kernels(code, **variables):
        start = "import numpy\nfrom klondike_outer import outer\na = numpy.arange(9)\n"
        variables = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        return run(start + code, tmp_path, **variables)

    return run_with_kernels


def test_the_cache_is_used_until_a_source_or_a_setting_changes(kernels, tmp_path):
    cold, warm = kernels("print(outer(a))"), kernels("print(outer(a))")
    assert (cold.stdout, cold.stderr.count("compiling")) == ("3\n", 1)
    assert (warm.stdout, warm.stderr) == ("3\n", "")
    overrun = "try: outer(a[:2])\nexcept IndexError: print('caught')"
    assert kernels(overrun, NUMBA_BOUNDSCHECK="1").stdout == "caught\n"
    inner = tmp_path / "klondike_inner.py"
    inner.write_text(inner.read_text().replace("+ 1", "+ 5"))
    assert kernels("print(outer(a))").stdout == "7\n"


def test_without_a_writable_cache_it_compiles_and_writes_nothing(kernels, tmp_path):
    before = set(tmp_path.rglob("*"))
    under_a_file = tmp_path / "klondike_inner.py" / "cache"  # which not even root can make
    assert kernels("print(outer(a))", NUMBA_CACHE_DIR=str(under_a_file)).stdout == "3\n"
    assert set(tmp_path.rglob("*")) == before


def test_the_environments_need_nothing_of_the_layers_above():
    code = """
import sys, klondike_env
print(*{"torch", "pandas", "klondike_agents", "klondike_training"} & set(sys.modules), end="")
sys.modules["stable_baselines3"] = None
try:
    import klondike_env.sb3
except ImportError as error:
    print(error)
"""
    (line,) = run(code).stdout.splitlines()
    assert line.startswith("stable_baselines3")
    assert line.endswith('pip install "klondike-env[train]"')

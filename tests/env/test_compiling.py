"""The engine under other compiler settings, and its cache."""

import importlib
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

import numba
import pytest

from klondike_env.compiler import cache
from klondike_env.compiler.jit import kernel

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
for kind in ("cards", "visible", "pixels"):
    envs = gymnasium.make_vec(ENV_IDS[1], observation=kind, passes=200)
    _, info = envs.reset(seed=0)
    for _ in range(30):
        observations, *_, info = envs.step(sample_actions(info["action_mask"], rng))
        seen.update(observations.tobytes())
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


OURS = "klondike_training"  # a package of this name in the working folder hides the real one


@pytest.fixture
def kernels(tmp_path):
    """Runs code beside two modules that pass for ours. One's kernel calls the other's."""
    header, package = "from klondike_env.compiler.jit import kernel\n", tmp_path / OURS
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "inner.py").write_text(f"{header}@kernel\ndef inner(a): return a[2] + 1\n")
    (package / "outer.py").write_text(
        f"{header}from .inner import inner\n@kernel\ndef outer(a): return inner(a)\n"
    )

    def run_with_kernels(code, **variables):
        start = f"import numpy\nfrom {OURS}.outer import outer\na = numpy.arange(9)\n"
        variables = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        return run(start + code, tmp_path, **variables)

    return run_with_kernels


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Makes the same kernel anew at each call, as a new process would, over one empty cache."""
    name = f"module_{uuid.uuid4().hex}"
    monkeypatch.setattr(cache, "_PACKAGES", (name,))
    (tmp_path / f"{name}.py").write_text("def successor(number): return number + 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    function = importlib.import_module(name).successor
    return lambda: kernel(function)


def result_and_hits(successor):
    return successor(41), successor.stats.cache_hits.total()


def test_the_cache_is_used_until_a_source_or_a_setting_changes(kernels, tmp_path):
    cold, warm = kernels("print(outer(a))"), kernels("print(outer(a))")
    assert (cold.stdout, cold.stderr.count("compiling")) == ("3\n", 1)
    assert (warm.stdout, warm.stderr) == ("3\n", "")
    overrun = "try: outer(a[:2])\nexcept IndexError: print('caught')"
    assert kernels(overrun, NUMBA_BOUNDSCHECK="1").stdout == "caught\n"
    inner = tmp_path / OURS / "inner.py"
    inner.write_text(inner.read_text().replace("+ 1", "+ 5"))
    assert kernels("print(outer(a))").stdout == "7\n"


@pytest.mark.parametrize("name", ["mine", "klondike_mine", "klondike_env_tuned"])
def test_a_users_kernel_follows_an_edit_of_what_it_imports(tmp_path, name):
    source = "from klondike_env.compiler.jit import kernel\nimport tuning\n"
    (tmp_path / f"{name}.py").write_text(f"{source}@kernel\ndef bonus(): return tuning.BONUS\n")
    for bonus in (1, 20):
        (tmp_path / "tuning.py").write_text(f"BONUS = {bonus}\n")
        assert run(f"import {name}; print({name}.bonus())", tmp_path).stdout == f"{bonus}\n"


def test_without_a_writable_cache_it_compiles_and_writes_nothing(kernels, tmp_path):
    before = set(tmp_path.rglob("*"))
    under_a_file = tmp_path / OURS / "inner.py" / "cache"  # which not even root can make
    assert kernels("print(outer(a))", NUMBA_CACHE_DIR=str(under_a_file)).stdout == "3\n"
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: b"",
        lambda entry: entry[: len(entry) // 2],
        lambda entry: entry[:-1000] + bytes(100) + entry[-900:],
    ],
    ids=["empty", "torn", "overwritten"],
)
def test_a_damaged_entry_is_compiled_again_and_replaced(define, tmp_path, damage):
    assert result_and_hits(define()) == (42, 0)
    (entry,) = tmp_path.rglob("*.nbc")
    entry.write_bytes(damage(entry.read_bytes()))
    assert result_and_hits(define()) == (42, 0)
    assert result_and_hits(define()) == (42, 1)


def test_on_a_full_disk_it_runs_and_leaves_no_part_of_an_entry(kernels, tmp_path):
    pytest.importorskip("resource")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert kernels(limit + "print(outer(a))").stdout == "3\n"
    made = list((tmp_path / "cache").rglob("*"))
    assert made
    assert all(path.is_dir() for path in made)


def test_a_copy_of_the_sources_shares_the_cache_on_the_same_processor_only(kernels, tmp_path):
    kernels("outer(a)")
    (copy := tmp_path / "copy").mkdir()
    for source in (tmp_path / OURS).rename(copy / OURS).glob("*.py"):
        source.touch()
    assert kernels("outer(a)", PYTHONPATH=str(copy)).stderr == ""
    assert "compiling" in kernels("outer(a)", PYTHONPATH=str(copy), NUMBA_CPU_NAME="generic").stderr


def test_another_version_of_numba_does_not_share_the_cache(define, monkeypatch):
    assert result_and_hits(define()) == (42, 0)
    monkeypatch.setattr(numba, "__version__", "9.9")
    assert result_and_hits(define()) == (42, 0)
    assert result_and_hits(define()) == (42, 1)


def test_a_reloaded_module_neither_reads_nor_spoils_the_cache(define, tmp_path):
    assert result_and_hits(define()) == (42, 0)
    entries = {path: path.read_bytes() for path in tmp_path.rglob("*.nbc")}
    module = sys.modules[define().__module__]
    source = Path(module.__file__)
    source.write_text(source.read_text().replace("+ 1", "+ 100"))
    assert result_and_hits(kernel(importlib.reload(module).successor)) == (141, 0)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.nbc")} == entries


def test_the_sb3_adapter_names_the_extra_that_it_needs():
    code = """
import sys
sys.modules["stable_baselines3"] = None
try:
    import klondike_env.sb3
except ImportError as error:
    print(error)
"""
    (line,) = run(code).stdout.splitlines()
    assert line.startswith("stable_baselines3")
    assert line.endswith('pip install "klondike-env[train]"')


def test_the_cache_drops_the_folders_that_nothing_has_used_for_a_month(tmp_path):
    for name, days in (("klondike_gone", 31), ("klondike_used", 29), ("other", 31)):
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, (time.time() - days * 24 * 3600,) * 2)
    cache.write_entry(tmp_path / "klondike_new" / "entry", b"")
    assert {each.name for each in tmp_path.iterdir()} == {"klondike_new", "klondike_used", "other"}


def test_a_kernel_depends_on_all_that_its_module_imports():
    found = cache._with_dependencies("klondike_env.envs.stepping")
    assert {"klondike_env.engine.cards", "klondike_env.compiler.intrinsics"} <= found
    assert "klondike_env.game" not in found

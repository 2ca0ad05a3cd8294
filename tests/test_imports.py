"""Imports point one way. Those inside functions count too."""

import ast
import graphlib
import importlib
import re
import subprocess
import sys
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick

ROOT = Path(__file__).parents[1]
PACKAGES = ("klondike_env", "agents/klondike_agents", "training/klondike_training")
# From the bottom up. A module is in the first layer that holds it, and imports from none above.
LAYERS = (
    "klondike_env.compiler",
    "klondike_env.engine",
    "klondike_env",
    "klondike_agents",
    "klondike_training",
)
API_ROW = re.compile(r"\| `(compiler|engine|encoders)\.")
NEED_EXTRAS = (
    "klondike_env.sb3",
    "klondike_env.jax",
    "klondike_agents.jax",
    "klondike_agents.network.pytorch",
)


def module_name(path, package):
    parts = path.relative_to(package.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def parsed(path, package):
    """With every import made absolute."""
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            node.module = resolve_name("." * node.level + (node.module or ""), package)
    return tree


TREES = {
    module_name(path, ROOT / package): parsed(
        path, module_name(path.with_stem("__init__"), ROOT / package)
    )
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def imported_names(tree):
    """Dotted names, of modules or of things in them."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_modules(tree):
    names = (name if name in TREES else name.rpartition(".")[0] for name in imported_names(tree))
    return {name for name in names if name in TREES}


IMPORTS = {module: imported_modules(tree) for module, tree in TREES.items()}
EDGES = [(module, imported) for module in IMPORTS for imported in IMPORTS[module]]


def layer_of(module):
    return next(i for i, layer in enumerate(LAYERS) if f"{module}.".startswith(f"{layer}."))


def test_no_module_imports_from_a_layer_above():
    assert {layer_of(module) for module, _ in EDGES} == set(range(len(LAYERS)))
    assert [edge for edge in EDGES if layer_of(edge[0]) < layer_of(edge[1])] == []


def children_graph(folder):
    """What each module or subfolder of `folder` imports among the others, however deep down."""
    depth, graph = folder.count(".") + 1, defaultdict(set)
    for edge in EDGES:
        if all(module.startswith(f"{folder}.") for module in edge):
            importer, imported = (module.split(".")[depth] for module in edge)
            graph[importer] |= {imported} - {importer}
    return graph


def test_no_modules_import_each_other():
    graphlib.TopologicalSorter(IMPORTS).prepare()


@pytest.mark.parametrize("folder", sorted({name.rpartition(".")[0] for name in TREES} - {""}))
def test_no_parts_of_a_folder_import_each_other(folder):
    graphlib.TopologicalSorter(children_graph(folder)).prepare()


def test_a_folder_is_seen_to_import_what_its_modules_do():
    assert "network" in children_graph("klondike_agents")["search"]
    assert "runs" in children_graph("klondike_training")["train"]


def test_kernels_import_in_the_form_that_their_cache_follows():
    """A kernel would go stale when a module changed that it reached through `import module`."""
    for module, tree in TREES.items():
        if "klondike_env.compiler.jit" in IMPORTS[module]:
            followed = [n for n in tree.body if isinstance(n, ast.ImportFrom)]
            assert imported_modules(ast.Module(followed, [])) == IMPORTS[module], module


def test_the_documented_kernel_api_exists():
    page = (ROOT / "docs" / "internals.md").read_text(encoding="utf-8")
    rows = [re.findall(r"`([\w.]+)`", line) for line in page.splitlines() if API_ROW.match(line)]
    assert rows
    for module, *names in rows:
        assert set(names) <= set(dir(importlib.import_module(f"klondike_env.{module}")))


def test_environments_and_agents_load_no_torch_jax_or_pandas():
    below = [name for name in TREES if layer_of(name) < LAYERS.index("klondike_training")]
    modules = [name for name in below if not name.startswith(NEED_EXTRAS)]
    code = f"import sys, {', '.join(sorted(modules))}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert loaded.returncode == 0, loaded.stderr
    assert {"torch", "jax", "pandas"} & set(loaded.stdout.split()) == set()

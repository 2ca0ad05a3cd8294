"""The examples in the docs and the docstrings run, and the docs' links lead somewhere."""

import doctest
import re
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "examples/README.md"])
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)")
PACKAGES = [
    ROOT / "klondike_env",
    ROOT / "agents/klondike_agents",
    ROOT / "training/klondike_training",
]


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(text_of(page))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, script = text_of(page), ModuleType("script")
    monkeypatch.setitem(sys.modules, script.__name__, script)
    for example in EXAMPLE.finditer(text):
        blank_lines = "\n" * text.count("\n", 0, example.start(1))  # for the page's line numbers
        exec(compile(blank_lines + example[1], page, "exec"), vars(script))


def modules_with_examples():
    return sorted(
        ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
        for package in PACKAGES
        for file in package.rglob("*.py")
        if ">>>" in text_of(file)
    )


@pytest.mark.parametrize("module", modules_with_examples())
def test_docstring_examples_print_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(module), verbose=False)
    assert attempted
    assert not failed


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in LINK.findall(EXAMPLE.sub("", text_of(page))):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), (file, anchor)

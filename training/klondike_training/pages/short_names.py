"""Shortens the names of agents and runs so that they fit in a plot."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

_LONGEST = 26
_HEAD = 8
_SHORTEST_START = 4
_GAP = "…"
_PART = re.compile(r"[^/\\:,_ ]+|.", re.DOTALL)


def short_names(names: Sequence[str]) -> list[str]:
    """Return the names with the long ones shortened, in such a way that they stay different.

    Names that would otherwise be equal get their place in the list as a suffix, such as `#2`.
    """
    alike = defaultdict(list)
    for name in names:
        alike[_cut(name)].append(name)
    short = [_cut(_distinctive(name, alike[_cut(name)])) for name in names]
    uses = Counter(short)
    return [name if uses[name] == 1 else f"{name} #{n}" for n, name in enumerate(short, start=1)]


def _cut(name: str) -> str:
    return name if len(name) <= _LONGEST else f"{name[:_HEAD]}{_GAP}{name[_HEAD + 1 - _LONGEST :]}"


def _distinctive(name: str, alike: list[str]) -> str:
    """Return the start of `name`, and then only the parts that some name in `alike` lacks."""
    if len(alike) == 1:
        return name
    shared = set.intersection(*(set(_PART.findall(other)) for other in alike))
    start, *rest = _PART.findall(name)
    while len(start) < _SHORTEST_START and rest:
        start += rest.pop(0)
    runs = groupby(rest, shared.__contains__)
    return "".join([start, *(_GAP if is_shared else "".join(parts) for is_shared, parts in runs)])

"""Which column causes which."""

import re
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import TypeAlias

from mutatis.errors import InputError
from mutatis.tables.frames import Names, as_list, suggestion

Parents: TypeAlias = dict[str, list[str]]

MOST_NODES = 2_000


def parse_graph(edges: Names) -> Parents:
    """Read edges written as text into each column's parents.

    Parameters
    ----------
    edges : list of str
        Each is "cause -> effect", or a longer chain. Commas separate several columns on one side.
        Put a name in double quotes if it holds a comma or an arrow.

    Examples
    --------
    >>> parse_graph(["race -> gpa, lsat", "gpa -> lsat"])
    {'gpa': ['race'], 'lsat': ['race', 'gpa']}
    """
    parents: Parents = {}
    for edge in as_list(edges):
        sides = [list(map(_name, _split(side, ","))) for side in _split(str(edge), "->")]
        if len(sides) < 2 or not all(map(all, sides)):
            raise InputError(f'The edge {edge!r} cannot be read. Write it as "CAUSE -> EFFECT".')
        for causes, effects in pairwise(sides):
            for effect in effects:
                parents[effect] = list(dict.fromkeys([*parents.get(effect, []), *causes]))
    return parents


def _split(text: str, separator: str) -> list[str]:
    """At the separators that are outside double quotes."""
    return re.split(separator + r'(?=(?:[^"]*"[^"]*")*[^"]*$)', text)


def _name(text: str) -> str:
    return re.sub(r'^"(.*)"$', r"\1", text.strip())


def in_causal_order(parents: Mapping[str, Names]) -> Parents:
    """Every column with its parents, causes before their effects."""
    lists = {child: list(dict.fromkeys(as_list(causes))) for child, causes in parents.items()}
    try:
        order = list(TopologicalSorter(lists).static_order())
    except CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise InputError(f"The graph has the cycle {cycle}. Remove one of those edges.") from None
    if len(order) > MOST_NODES:
        raise InputError(f"The graph has {len(order):,} columns. Give at most {MOST_NODES:,}.")
    return {name: lists.get(name, []) for name in order}


def downstream(graph: Parents, names: Iterable[str]) -> list[str]:
    """The columns that some of `names` lead to, in causal order."""
    reached, found = set(names), []
    for name, causes in graph.items():
        if reached.intersection(causes):
            reached.add(name)
            found.append(name)
    return found


def with_ancestors(graph: Parents, names: Iterable[str]) -> Parents:
    """The part of the graph that leads to `names`."""
    kept = set(names)
    for name in reversed(graph):
        if name in kept:
            kept.update(graph[name])
    return {name: causes for name, causes in graph.items() if name in kept}


def require_nodes(graph: Parents, names: Iterable[str], purpose: str) -> None:
    for name in names:
        if name not in graph:
            raise InputError(
                f"The graph has no column {name!r} ({purpose}). {suggestion(name, list(graph))}"
            )

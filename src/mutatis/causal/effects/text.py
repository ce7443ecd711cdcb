"""An effect in a few plain sentences. Names are quoted, which also spells out control codes."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

from mutatis.causal.effects.diagnostics import BALANCED
from mutatis.causal.effects.terms import Term
from mutatis.formats import shortened
from mutatis.tables.frames import listing

_WIDTH = 100
_MOST_TERMS = 8
_MOST_NAMES = 12


def as_text(facts: dict[str, Any]) -> str:
    """`facts` is what `Effect.to_dict` gives."""
    blocks = [_finding(facts), _groups(facts), _balance(facts), facts["notes"], _small_print(facts)]
    wrapper = textwrap.TextWrapper(_WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return "\n\n".join(filter(None, ("\n".join(map(wrapper.fill, block)) for block in blocks)))


def _figure(facts: dict[str, Any], value: float, sign: str = "+") -> str:
    """To as many places as the interval's width warrants."""
    if facts["is_rate"]:
        return f"{100 * value:{sign}z.1f}"
    low, high = facts["interval"]
    size = max(high - low, 1e-4 * abs(facts["estimate"])) or 1.0
    return f"{value:{sign}z,.{max(0, 2 - math.floor(math.log10(size)))}f}"


def _finding(facts: dict[str, Any]) -> Iterator[str]:
    treated, control = (facts["groups"][name]["value"] for name in ("treated", "control"))
    unit = " points" if facts["is_rate"] else ""
    measure = "the rate at which " if facts["is_rate"] else ""
    low, high = (_figure(facts, end) for end in facts["interval"])
    rows = "treated rows" if facts["estimand"] == "att" else "rows"
    yield (
        f"Effect of {facts['treatment']!r} ({treated!r} against {control!r}) on "
        f"{measure}{facts['outcome']!r}, averaged over {facts['n']:,} {rows}:"
    )
    yield (
        f"  {_figure(facts, facts['estimate'])}{unit} "
        f"({100 * facts['level']:g}% interval {low} to {high})"
    )
    yield f"Method: {facts['description']}."
    if _adjusts(facts):
        yield f"The plain difference is {_figure(facts, facts['difference'])}{unit}."


def _groups(facts: dict[str, Any]) -> Iterator[str]:
    for name, group in facts["groups"].items():
        mean = _figure(facts, group["mean"], "")
        level = f"rate {mean}%" if facts["is_rate"] else f"mean {mean}"
        worth = round(group["effective_n"])
        weighted = f"; weighted, they count for {worth:,}" if worth != group["n"] else ""
        yield f"  {name.capitalize()}  {group['n']:>9,} rows, {level}{weighted}"


def _balance(facts: dict[str, Any]) -> Iterator[str]:
    rows = sorted(facts["balance"], key=lambda row: -max(abs(row["before"]), abs(row["after"])))
    if not rows:
        return
    names = [shortened(str(Term(row["column"], row["level"])), 60) for row in rows[:_MOST_TERMS]]
    title = "Standardised difference"
    width = max(map(len, [title, *names]))
    yield f"{title:<{width + 2}}  before   after"
    for name, row in zip(names, rows, strict=False):
        yield f"  {name:<{width}}  {row['before']:+z6.2f}  {row['after']:+z6.2f}"
    uneven = sum(abs(row["after"]) > BALANCED for row in rows)
    yield f"Terms that still differ by more than {BALANCED}: {uneven} of {len(rows)}."


def _small_print(facts: dict[str, Any]) -> Iterator[str]:
    uses: dict[str, list[str]] = {}
    for name, use in facts["columns"].items():
        if use not in ("treatment", "outcome"):
            uses.setdefault(use, []).append(name)
    for use, names in sorted(uses.items()):
        use = "compared, not adjusted for" if use == "adjusted for" and not _adjusts(facts) else use
        yield f"Columns ({use}): {listing(names, _MOST_NAMES)}."
    if facts["left_out"]:
        reasons = ", ".join(f"{count:,} ({why})" for why, count in facts["left_out"].items())
        yield f"Rows left out: {reasons}."
    if _adjusts(facts):
        yield (
            "This is the treatment's whole effect only if the columns adjusted for hold every "
            "common cause of treatment and outcome, and the treatment changes none of them."
        )
    else:
        yield "This is the treatment's effect only if it was assigned at random."


def _adjusts(facts: dict[str, Any]) -> bool:
    return facts["method"] != "difference"

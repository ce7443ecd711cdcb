"""Findings in a few plain sentences, for the terminal."""

import textwrap
from collections.abc import Iterator

from mutatis.findings import Findings
from mutatis.formats import percent, printable
from mutatis.report.ranking import leading
from mutatis.report.wording import Wording, columns_by_use

_WIDTH = 100
_MOST_COMPARISONS = 3
_MOST_NAMES = 12


def as_text(findings: Findings) -> str:
    words = Wording(findings)
    finding = words.finding()
    notes = [words.lowest_ratio() if findings.rate_tables else "", words.fairness_rate()]
    if words.carriers(leading(findings, 1)[0]) in finding:
        notes.insert(0, words.group_alone_meaning())
    blocks = [
        [words.subject(), *_groups(words)],
        finding,
        list(_other_comparisons(words)),
        notes,
        [*column_lines(findings.columns), words.rows_left_out(), words.shortcuts()],
    ]
    return "\n\n".join(wrapped(*filter(None, b)) for b in blocks if any(b))


def column_lines(columns: dict[str, str]) -> Iterator[str]:
    for use, names in columns_by_use(columns).items():
        rest = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        yield f"Columns ({use}): {', '.join(names[:_MOST_NAMES])}{rest}."


def wrapped(*lines: str) -> str:
    wrapper = textwrap.TextWrapper(_WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(printable(line)) for line in lines)


def _groups(words: Wording) -> Iterator[str]:
    groups = words.findings.groups
    width = max(len(printable(name)) for name in groups)
    for name, group in groups.items():
        if group.shares:
            figure = ", ".join(f"{text} {percent(share)}" for text, share in group.shares.items())
        elif group.mean is None:
            figure = f"not shown: {group.suppressed}"
        else:
            level = words.units.level(group.mean)
            figure = f"mean {level}" if words.units.amounts else f"{level:>6} favorable"
        yield f"  {printable(name):<{width}}  {group.n:>9,}  {figure}"


def _other_comparisons(words: Wording) -> Iterator[str]:
    for comparison in leading(words.findings, _MOST_COMPARISONS)[1:]:
        if len(words.findings.groups) > 2:
            yield words.held_gap(comparison) if comparison.held_gap else words.gap(comparison)
        elif comparison.verdicts:
            yield words.affected(comparison)

"""Findings in a few plain sentences, for the terminal."""

from collections.abc import Iterator

from mutatis.findings import Comparison, Findings, Gap

_MOST_COMPARISONS = 6


def as_text(findings: Findings) -> str:
    shown = sorted(findings.comparisons, key=_importance)[:_MOST_COMPARISONS]
    blocks = [_groups(findings), *(_comparison(findings, c) for c in shown), _method(findings)]
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks)


def printable(line: str) -> str:
    """Spell out control characters, so that a cell cannot drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def _importance(comparison: Comparison) -> tuple[bool, float]:
    gap = comparison.held_gap or comparison.gap
    return (not gap.evident, -gap.value) if gap else (False, 0.0)


def _groups(findings: Findings) -> Iterator[str]:
    outcome = findings.outcome
    subject = (
        f"Favorable: {outcome.meaning}"
        if outcome.kind in ("score", "decision")
        else f"Outcome: {outcome.name}"
    )
    yield f"{findings.rows:,} people by {' and '.join(findings.group_columns)}. {subject}."
    width = max(map(len, findings.groups))
    for name, group in findings.groups.items():
        if group.mean is None:
            figure = ", ".join(
                f"{text} {share:.1%}" for text, share in (group.shares or {}).items()
            )
        else:
            figure = (
                f"mean {group.mean:,.5g}"
                if outcome.kind == "amount"
                else f"{group.mean:6.1%} favorable"
            )
        yield f"  {name:<{width}}  {group.n:>9,}  {figure}"


def _comparison(findings: Findings, comparison: Comparison) -> Iterator[str]:
    amounts = findings.outcome.kind == "amount"
    yield f"{comparison.group}, had they been {comparison.versus}:"
    if comparison.gap:
        yield f"  Gap: {_gap(comparison.gap, amounts)}"
    for name, gap in (comparison.class_gaps or {}).items():
        yield f"  Gap in {name}: {_gap(gap, amounts)}"
    if comparison.held_gap:
        yield f"  Holding {' and '.join(findings.held_columns)}: {_gap(comparison.held_gap, amounts)}"
    if comparison.verdicts:
        yield f"  {comparison.would_gain:,} would gain and {comparison.would_lose:,} would lose."
    for reason, count in comparison.withheld.items():
        yield f"  No verdict for {count:,}: {reason}."
    gap_shown = comparison.held_gap or comparison.gap
    if (parts := comparison.attribution) and gap_shown and gap_shown.evident:
        carriers = [
            f"{name} {_size(part, amounts)}" for name, part in parts.features.items() if part
        ]
        yield f"  Carried by: {', '.join([*carriers[:3], f'the group alone {_size(parts.direct, amounts)}'])}."
    for subgroup in comparison.subgroups[:1]:
        yield f"  Largest where {subgroup.rule}: {_size(subgroup.gap, amounts)}."


def _size(value: float, amounts: bool) -> str:
    return f"{value:+,.5g}" if amounts else f"{100 * value:+.1f}"


def _gap(gap: Gap, amounts: bool) -> str:
    low, high = (_size(end, amounts) for end in gap.interval)
    figures = (
        f"{_size(gap.value, amounts)}{'' if amounts else ' points'} (95% interval {low} to {high})"
    )
    return f"{figures}." if gap.evident else f"{figures}: no evidence of a gap."


def _method(findings: Findings) -> Iterator[str]:
    thesis = findings.thesis
    floor = thesis.noise_floor_fairness_rate
    beside = "" if floor is None else f"; two halves of one group give {floor:.1%}"
    yield f"The thesis's fairness rate on raw pairs is {thesis.fairness_rate:.1%}{beside}."
    yield from column_lines(findings.columns)
    for reason, count in findings.rows_skipped.items():
        if count:
            yield f"Rows left out ({reason}): {count:,}."


def column_lines(columns: dict[str, str]) -> Iterator[str]:
    uses: dict[str, list[str]] = {}
    for name, use in columns.items():
        uses.setdefault(use, []).append(name)
    for use, names in sorted(uses.items()):
        rest = f" and {len(names) - 12} more" if len(names) > 12 else ""
        yield f"Columns ({use}): {', '.join(names[:12])}{rest}."

"""Which comparisons to put first. Twelve groups make 132, and nobody reads those."""

from mutatis.findings import Comparison, Findings, Gap


def by_importance(findings: Findings) -> list[Comparison]:
    """Clear disadvantages first: a wide gap in a handful of people ranks below a sure one."""

    def importance(comparison: Comparison) -> tuple[bool, bool, float]:
        gap, held = overall_gap(comparison)[0], comparison.held_gap
        if gap is None:
            return False, False, float("-inf")
        held_against = _is_disadvantage(findings, held)
        clarity = better(findings) * _clarity(held if held and held_against else gap)
        return held_against, _is_disadvantage(findings, gap), clarity

    return sorted(findings.comparisons, key=importance, reverse=True)


def leading(findings: Findings, most: int) -> list[Comparison]:
    """The first comparison, then the clearest disadvantage of each other group that has one.

    Two groups get both directions, which differ.
    """
    first, *others = by_importance(findings)
    chosen = {first.group: first}
    for comparison in others:
        if len(others) == 1 or _is_disadvantage(findings, deciding_gap(comparison)):
            chosen.setdefault(comparison.group, comparison)
    return list(chosen.values())[:most]


def with_reverses(findings: Findings, chosen: list[Comparison]) -> list[Comparison]:
    """Each comparison, then its other direction."""
    by_names = {(c.group, c.versus): c for c in findings.comparisons}
    names = [pair for c in chosen for pair in ((c.group, c.versus), (c.versus, c.group))]
    return [by_names[pair] for pair in dict.fromkeys(names)]


def better(findings: Findings) -> int:
    """The sign of a gain. Rates are of the favorable outcome, so only amounts can be reversed."""
    return -1 if findings.outcome.kind == "amount" and findings.outcome.lower_is_better else 1


def overall_gap(comparison: Comparison) -> tuple[Gap | None, str | None]:
    """The gap in means or, for classes, the clearest gap and its class."""
    if not (gaps := comparison.class_gaps):
        return comparison.gap, None
    name = max(gaps, key=lambda name: _clarity(gaps[name]))
    return gaps[name], name


def deciding_gap(comparison: Comparison) -> Gap | None:
    """The gap that the counterfactuals explain: within the held columns, if there are any."""
    return comparison.held_gap or overall_gap(comparison)[0]


def _is_disadvantage(findings: Findings, gap: Gap | None) -> bool:
    return gap is not None and gap.evident and better(findings) * gap.value > 0


def _clarity(gap: Gap) -> float:
    return gap.value / ((gap.interval[1] - gap.interval[0]) or 1e-12)

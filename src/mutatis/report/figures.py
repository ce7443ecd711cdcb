"""The report's figures. Each draws on the Matplotlib axes it is given, and returns them.

Each takes `result.findings`. Those about one comparison take the names of its two groups, and by
default show the comparison that the report opens with.

Examples
--------
>>> import mutatis
>>> from matplotlib.figure import Figure
>>> from mutatis.demo import loan_table
>>> result = mutatis.audit(loan_table(400), group="sex", outcome="score", threshold=600)
>>> rates(result.findings, Figure().subplots()).get_xlabel()
'Share with the favorable outcome'
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from mutatis.errors import InputError
from mutatis.findings import Comparison, Findings, OutcomeView
from mutatis.formats import printable, shortened
from mutatis.report.drawing import INK, MUTED, PALE, STRONG, TEXT, Bar, draw_bars, style_axis
from mutatis.report.ranking import by_importance, overall_gap
from mutatis.report.wording import GROUP_ALONE, Wording
from mutatis.tables.frames import listing

__all__ = ["carriers", "held_gap", "largest_gaps", "outcomes", "overlap", "rates"]

_MOST_FEATURES = 6
_SMALLEST_DOT, _LARGEST_DOT = 2, 170


def rates(findings: Findings, axes: Axes, *, level: str | None = None) -> Axes:
    """Each group's favorable rate or mean amount, with its 95% interval.

    For classes it shows the share of the class `level`: by default, the one that differs most.
    """
    words, bars = Wording(findings), []
    if findings.outcome.kind == "classes":
        level = level or overall_gap(by_importance(findings)[0])[1]
    for name, group in findings.groups.items():
        if group.shares and level and level not in group.shares:
            raise InputError(f"There is no class {level!r}. Choose from {listing(group.shares)}.")
        value = group.shares[level] if group.shares and level else group.mean
        figure = "not shown" if value is None else words.units.level(value)
        bars.append(Bar(f"{name} ({group.n:,})", figure, value, group.interval, PALE))
    if words.units.amounts:
        draw_bars(axes, bars, f"Mean {findings.outcome.name}", factor=1, unit="")
    else:
        label = f'Share in the class "{level}"' if level else "Share with the favorable outcome"
        draw_bars(axes, bars, label, factor=100, unit="%")
    return axes


def held_gap(
    findings: Findings, axes: Axes, *, group: str | None = None, versus: str | None = None
) -> Axes:
    """The gap over everyone, and among people who share the held columns, with 95% intervals."""
    comparison, words = _chosen(findings, group, versus), Wording(findings)
    if not (comparison.gap and comparison.held_gap):
        return _nothing(axes, "No gap within held columns can be shown.")
    bars = [
        Bar(name, words.units.change(gap.value), gap.value, gap.interval, PALE)
        for name, gap in (("Everyone", comparison.gap), (f"Same {words.held}", comparison.held_gap))
    ]
    return _draw_changes(axes, words, bars, "Gap")


def outcomes(
    findings: Findings, axes: Axes, *, group: str | None = None, versus: str | None = None
) -> Axes:
    """People's outcomes against their counterfactual outcomes, counted in bins."""
    comparison, words = _chosen(findings, group, versus), Wording(findings)
    if (view := comparison.outcome_view) is None:
        return _nothing(axes, "No outcomes can be shown for these groups.")
    if view.scale == "decision":
        return _decisions(axes, view)
    _dots(axes, view)
    chance = view.scale == "probability"
    what = "Chance" if chance else shortened(findings.outcome.name, 16)
    for which, name in (("x", comparison.group), ("y", comparison.versus)):
        label = f"{what} as {words.name(name)}"
        style_axis(axes, which, label, factor=100 if chance else 1, unit="%" if chance else "")
    if view.scale == "score" and (threshold := findings.outcome.threshold) is not None:
        axes.axvline(threshold, color=MUTED, linewidth=0.8, linestyle=":")
        axes.axhline(threshold, color=MUTED, linewidth=0.8, linestyle=":")
    return axes


def carriers(
    findings: Findings, axes: Axes, *, group: str | None = None, versus: str | None = None
) -> Axes:
    """The part of the gap that each feature carries. The bars add up to the gap."""
    words = Wording(findings)
    if (parts := _chosen(findings, group, versus).attribution) is None:
        return _nothing(axes, "The gap cannot be split for these groups.")
    features = [(name, value) for name, value in parts.features.items() if value]
    if len(rest := features[_MOST_FEATURES:]) > 1:
        others = f"{len(rest)} other features", sum(value for _, value in rest)
        features = [*features[:_MOST_FEATURES], others]
    remainder = [(GROUP_ALONE, parts.direct), ("unexplained", parts.unexplained)]
    bars = [
        Bar(name, words.units.change(value), value, colour=colour)
        for named, colour in ((features, STRONG), (remainder, PALE))
        for name, value in named
    ]
    return _draw_changes(axes, words, bars, "Part of the gap")


def largest_gaps(
    findings: Findings, axes: Axes, *, group: str | None = None, versus: str | None = None
) -> Axes:
    """The kinds of people whose outcome would change most, each beside everyone else."""
    words = Wording(findings)
    if not (subgroups := _chosen(findings, group, versus).subgroups):
        return _nothing(axes, "No kind of person stands out.")
    bars = [
        Bar(name, words.units.change(value), value, colour=colour)
        for subgroup in subgroups
        for name, value, colour in (
            (subgroup.rule, subgroup.gap, STRONG),
            ("everyone else", subgroup.gap_elsewhere, PALE),
        )
    ]
    return _draw_changes(axes, words, bars, "Gap")


def overlap(
    findings: Findings, axes: Axes, *, group: str | None = None, versus: str | None = None
) -> Axes:
    """Both groups along the mix of features that tells them apart best."""
    comparison = _chosen(findings, group, versus)
    if (view := comparison.overlap_view) is None:
        return _nothing(axes, "No overlap can be shown for these groups.")
    own, other = (np.divide(counts, max(sum(counts), 1)) for counts in (view.own, view.other))
    shapes = [
        axes.stairs(own, view.edges, fill=True, color=PALE),
        axes.stairs(other, view.edges, color=INK, linewidth=1.3),
    ]
    names = [shortened(printable(name), 26) for name in (comparison.group, comparison.versus)]
    legend = axes.legend(shapes, names, loc="upper left", frameon=False, borderaxespad=0.2)
    for text in legend.get_texts():
        text.set(**TEXT)
    axes.set_xlim(view.edges[0], view.edges[-1])
    axes.set_ylim(0, 1.3 * max(own.max(), other.max()) or 1)
    style_axis(axes, "x", "Mix of features, in standard deviations")
    style_axis(axes, "y", "Share of the group", factor=100, unit="%")
    return axes


def _chosen(findings: Findings, group: str | None, versus: str | None) -> Comparison:
    for comparison in by_importance(findings):
        if group in (None, comparison.group) and versus in (None, comparison.versus):
            return comparison
    raise InputError(
        f"The audit has no comparison with group={group!r} and versus={versus!r}. "
        f"Its groups are {listing(findings.groups)}."
    )


def _nothing(axes: Axes, reason: str) -> Axes:
    axes.set_axis_off()
    axes.text(0.5, 0.5, reason, ha="center", transform=axes.transAxes, **TEXT)
    return axes


def _draw_changes(axes: Axes, words: Wording, bars: Sequence[Bar], label: str) -> Axes:
    if words.units.amounts:
        draw_bars(axes, bars, f"{label} in {words.outcome.name}", factor=1, unit="")
    else:
        draw_bars(axes, bars, f"{label}, in percentage points", factor=100, unit="")
    return axes


def _decisions(axes: Axes, view: OutcomeView) -> Axes:
    (refused, gain), (lose, favoured) = view.counts
    cases = [
        ("Unfavorable, and would gain", gain, STRONG),
        ("Favorable, and would lose", lose, STRONG),
        ("Favorable either way", favoured, PALE),
        ("Unfavorable either way", refused, PALE),
    ]
    bars = [Bar(name, f"{n:,}" if n else "under 5", n, colour=colour) for name, n, colour in cases]
    draw_bars(axes, bars, "People, rounded down to fives", factor=1, unit="")
    return axes


def _dots(axes: Axes, view: OutcomeView) -> None:
    counts, edges = np.array(view.counts), np.array(view.edges)
    middles, ends = (edges[:-1] + edges[1:]) / 2, (edges[0], edges[-1])
    own, other = np.nonzero(counts)
    sizes = np.maximum(_LARGEST_DOT * counts[own, other] / max(counts.max(), 1), _SMALLEST_DOT)
    axes.plot(ends, ends, color=INK, linewidth=0.8)
    axes.scatter(middles[own], middles[other], sizes, STRONG, alpha=0.75, linewidths=0)
    axes.set(xlim=ends, ylim=ends)

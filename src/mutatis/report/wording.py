"""The findings in plain sentences, which the terminal and the page share."""

from mutatis.findings import Comparison, Findings, Gap, Subgroup
from mutatis.report.formats import Units, amount, joined, people, percent, ratio
from mutatis.report.ranking import deciding_gap, leading, overall_gap

_MOST_CARRIERS = 3
# Parts of a gap below these shares of it are left to the figure.
_NOTABLE_CARRIER, _NOTABLE_REST = 0.05, 0.2


class Wording:
    """A method that has nothing to say returns an empty string."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.outcome = findings, findings.outcome
        self.units = Units(amounts=self.outcome.kind == "amount")
        self.protected = joined(findings.group_columns)
        self.held = joined(findings.held_columns)

    def name(self, group: str) -> str:
        """A bare code such as 1 or True means nothing without its column."""
        is_code = group in ("True", "False") or not any(map(str.isalpha, group))
        return f'"{self.protected} {group}"' if is_code else f'"{group}"'

    def subject(self) -> str:
        outcome = self.outcome
        compared = f"{people(self.findings.rows)}, compared by {self.protected}"
        compared += f" within each {self.held}." if self.held else "."
        answers = " The outcomes are a model's answers." if outcome.from_model else ""
        if outcome.kind in ("score", "decision"):
            return f"{compared} The outcome is favorable when {outcome.meaning}.{answers}"
        direction = ", and lower is better" if outcome.lower_is_better else ""
        return f"{compared} The outcome is {outcome.name}{direction}.{answers}"

    def finding(self) -> list[str]:
        """Three sentences: how large the gap is, whom it touches, and what carries it."""
        first = leading(self.findings, 1)[0]
        among = f"Of {len(self.findings.groups)} groups, the clearest difference: "
        opening = self.gap(first)
        if len(self.findings.groups) > 2 and overall_gap(first)[0]:
            opening = among + opening[0].lower() + opening[1:]
        sentences = [opening, self.held_gap(first), self.affected(first), self.carriers(first)]
        return [*filter(None, sentences), self._caution(first), self._scope()][:3]

    def heading(self, comparison: Comparison) -> str:
        return f"{self.name(comparison.group)}, had they been {self.name(comparison.versus)}"

    def gap(self, comparison: Comparison) -> str:
        gap, level = overall_gap(comparison)
        names = comparison.group, comparison.versus
        if gap is None:
            why = next(iter(comparison.suppressed.values()), "too few people")
            return f"No gap between {joined([*map(self.name, names)])} can be shown: {why}."
        own, other = (f"{self._level(name, level)} {self.name(name)}" for name in names)
        if self.units.amounts:
            means = f"The mean {self.outcome.name} is {own} and {other}"
        else:
            what = f'The class "{level}"' if level else "The favorable outcome"
            means = f"{what} went to {own} and {other}"
        if gap.evident:
            return f"{means}, a gap of {self._size(gap)}."
        return f"{means}: no evidence of a gap, as chance could explain {self._size(gap)}."

    def held_gap(self, comparison: Comparison) -> str:
        held, overall = comparison.held_gap, comparison.gap
        if held is None or overall is None:
            return ""
        within = f"Among people with the same {self.held}"
        side = "higher" if held.value >= 0 else "lower"
        figure = f"mean {self.outcome.name}" if self.units.amounts else "favorable rate"
        change = (
            f"as {self.name(comparison.versus)}, the people of {self.name(comparison.group)} "
            f"would have a {figure} {side} by {self._size(held)}"
        )
        if not held.evident:
            return f"{within} there is no evidence of a gap: {change}."
        if not overall.evident:
            return f"{within} a gap appears: {change}."
        turn = "reverses" if held.value * overall.value < 0 else "remains"
        return f"{within} the gap {turn}: {change}."

    def affected(self, comparison: Comparison) -> str:
        group, size = self.name(comparison.group), self.findings.groups[comparison.group].n
        had = f"Had they been {self.name(comparison.versus)}"
        if comparison.would_gain is not None and comparison.would_lose is not None:
            whom = f"{people(comparison.verdicts)} in {group}"
            whom += " who get a verdict" if comparison.verdicts < size else ""
            return (
                f"{had}, an estimated {comparison.would_gain:,} of the {whom} would gain the "
                f"favorable outcome and {comparison.would_lose:,} would lose it."
            )
        unnamed = ""
        if not comparison.verdicts and sum(comparison.withheld.values()) == size:
            unnamed = f"nobody is named ({'; '.join(comparison.withheld)})"
        if comparison.mean_change is None:
            return f"In {group}, {unnamed}." if unnamed else ""
        change = self._mean_change(comparison.mean_change)
        return f"{had}, the people of {group} would {change}{f'; {unnamed}' if unnamed else ''}."

    def carriers(self, comparison: Comparison) -> str:
        gap, parts = deciding_gap(comparison), comparison.attribution
        if not (gap and gap.evident and parts and parts.features):
            return ""

        def part(value: float) -> str:
            return self.units.change(value if gap.value > 0 else -value).lstrip("+")

        carried = [
            f"{name} ({part(value)})"
            for name, value in parts.features.items()
            if value / gap.value >= _NOTABLE_CARRIER
        ][:_MOST_CARRIERS]
        verb = "carries" if len(carried) == 1 else "carry"
        most = f"{joined(carried)} {verb} the most" if carried else "no feature carries much"
        rest = f"{self.group_alone()} accounts for {part(parts.direct)}"
        if abs(parts.unexplained / gap.value) >= _NOTABLE_REST:
            rest += f", and {part(parts.unexplained)} is unexplained"
        return f"Of the gap of {self.units.size(gap.value)}, {most}; {rest}."

    def group_alone(self) -> str:
        return f"{self.protected} alone"

    def group_alone_meaning(self) -> str:
        term = f'"{self.group_alone()}"'
        if self.outcome.from_model:
            return f"{term} is how the model's answer moves when nothing else is changed."
        return (
            f"{term} is the gap left between people with equal features, in a stand-in model "
            "fitted to the outcomes. It includes whatever mattered but is not in this table, so it "
            f"does not show that anyone used {self.protected}."
        )

    def subgroup(self, subgroup: Subgroup) -> str:
        return (
            f"The gap is largest where {subgroup.rule}: {self.units.worded(subgroup.gap)}, "
            f"against {self.units.change(subgroup.gap_elsewhere)} elsewhere."
        )

    def lowest_ratio(self) -> str:
        value, at = self.findings.lowest_impact_ratio, self.findings.lowest_impact_ratio_at
        if value is None or at is None:
            reason = self.findings.lowest_impact_ratio_reason
            return f"The impact ratio is undefined{f': {reason}' if reason else ''}."
        row = next(
            table.rows[at.group]
            for table in self.findings.rate_tables
            if (table.columns, table.measure) == (at.columns, at.measure)
        )
        side = "below" if row.below_four_fifths else "not below"
        return (
            f"The lowest impact ratio is {ratio(value)}, {side} the four-fifths mark: the "
            f'{at.measure} of "{at.group}" ({people(row.n)}) over that of "{at.reference}".'
        )

    def fairness_rate(self) -> str:
        thesis = self.findings.thesis
        if thesis.fairness_rate is None:
            return ""
        floor = thesis.noise_floor_fairness_rate
        beside = f"; noise alone gives {percent(floor)}" if floor is not None else ""
        return (
            f"The thesis's fairness rate on raw pairs is {percent(thesis.fairness_rate)}{beside}."
        )

    def rows_left_out(self) -> str:
        counts = [f"{n:,} ({why})" for why, n in self.findings.rows_skipped.items() if n]
        return f"Rows left out: {joined(counts)}." if counts else ""

    def _level(self, group: str, level: str | None) -> str:
        summary = self.findings.groups[group]
        value = summary.shares[level] if level and summary.shares else summary.mean
        return f"{self.units.level(value)} {'for' if self.units.amounts else 'of'}"

    def _size(self, gap: Gap) -> str:
        low, high = gap.interval if gap.value >= 0 else (-gap.interval[1], -gap.interval[0])
        interval = self.units.changes((low, high)).replace("+", "")
        return f"{self.units.size(gap.value)} (95% interval {interval})"

    def _mean_change(self, change: float) -> str:
        side = "higher" if change >= 0 else "lower"
        if self.outcome.kind == "decision":
            return f"have a chance of the favorable outcome {side} by {self.units.size(change)}"
        return f"have {self.outcome.name} {side} by {amount(abs(change))} on average"

    def _caution(self, comparison: Comparison) -> str:
        gap = deciding_gap(comparison)
        if gap and gap.evident:
            return "A gap alone does not show what caused it."
        return "That is not proof of equal treatment: a real gap can hide in too little data."

    def _scope(self) -> str:
        return f"This describes the {people(self.findings.rows)} in this table, and nobody else."


def columns_by_use(columns: dict[str, str]) -> dict[str, list[str]]:
    """Roles first, then features by kind, then what was left out."""
    kinds = ("number", "category", "ordered", "date", "duration")
    uses: dict[tuple[int, str], list[str]] = {}
    for name, use in columns.items():
        unused = use == "ignored" or use.startswith("left out")
        key = (1, f"feature, {use}") if use in kinds else (2 * unused, use)
        uses.setdefault(key, []).append(name)
    return {use: names for (_, use), names in sorted(uses.items())}

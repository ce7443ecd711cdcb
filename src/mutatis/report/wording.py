"""The findings in plain sentences, which the terminal and the page share."""

import math
from typing import get_args

from mutatis.findings import Comparison, Findings, Gap, Subgroup
from mutatis.formats import Units, amount, joined, people, percent, ratio, ratios
from mutatis.report.ranking import deciding_gap, leading, overall_gap
from mutatis.tables.columns import Kind

GROUP_ALONE = "the group alone"
_MOST_CARRIERS = 3
# Parts of a gap below these shares of it are left to the figure.
_NOTABLE_CARRIER, _NOTABLE_OFFSET, _NOTABLE_REST = 0.05, 0.1, 0.2
_FEWEST_TIED, _NOTABLE_TIES = 10, 0.2  # people, and share of the named flips
_NOTABLE_STRANGERS = 0.25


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
        if outcome.kind in ("score", "decision"):
            return f"{compared} The outcome is favorable when {outcome.meaning}."
        direction = ", and lower is better" if outcome.lower_is_better else ""
        return f"{compared} The outcome is {outcome.name}{direction}."

    def finding(self) -> list[str]:
        """Three sentences: how large the gap is, whom it touches, and what carries it."""
        first, *second = leading(self.findings, 2)
        opening, groups = self.gap(first), len(self.findings.groups)
        if groups > 2 and overall_gap(first)[0]:
            opening = f"The clearest difference among {groups} groups: t{opening[1:]}"
        # Without verdicts, the mean change would repeat the held gap.
        affected = "" if first.held_gap and not first.verdicts else self.affected(first)
        sentences = [opening, self.held_gap(first), affected, self.carriers(first)]
        if groups == 2 and second and second[0].held_gap:
            mix = f"With the mix of {self.held} found in {self.name(second[0].group)},"
            sentences.append(self.held_gap(second[0], mix))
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
        return f"{means}; that is no evidence of a gap, as chance could explain {self._size(gap)}."

    def held_gap(self, comparison: Comparison, opening: str = "") -> str:
        held, overall = comparison.held_gap, comparison.gap
        if not self.held or overall_gap(comparison)[0] is None:
            return ""
        if held is None or overall is None:
            why = "too few people have a counterpart" if overall else "the outcome has classes"
            why = comparison.suppressed.get("held_gap", why)
            return f"That does not hold {self.held} fixed, and no gap that does is shown: {why}."
        within = opening or f"Among people with the same {self.held}"
        side = "higher" if held.value >= 0 else "lower"
        figure = f"mean {self.outcome.name}" if self.units.amounts else "favorable rate"
        change = (
            f"as {self.name(comparison.versus)}, the {self.name(comparison.group)} group "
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
            gain, lose, tied = (
                comparison.would_gain,
                comparison.would_lose,
                comparison.net_flips_within_ties or 0,
            )
            if abs(tied) < max(_FEWEST_TIED, _NOTABLE_TIES * (gain + lose)):
                return f"{had}, {_flips(gain, lose, whom)}{self._strangers(comparison)}."
            net = gain - lose + tied
            return (
                f"{had}, on balance about {abs(net):,} of the {whom} would "
                f"{'gain' if net > 0 else 'lose'} the favorable outcome, but so many have equal "
                f"rows that the table cannot say exactly who{self._strangers(comparison)}."
            )
        # Without features, the mean change only repeats the gap.
        if comparison.mean_change is None or not any(
            map(is_feature, self.findings.columns.values())
        ):
            return ""
        change = f"{had}, the {group} group would {self._mean_change(comparison.mean_change)}"
        if sum(comparison.withheld.values()) < size:
            return f"{change}{self._strangers(comparison)}."
        reason = max(comparison.withheld, key=comparison.withheld.__getitem__)
        return f"{change}; nobody is named ({reason})."

    def _strangers(self, comparison: Comparison) -> str:
        alone = comparison.not_comparable - comparison.no_counterpart
        if alone < _NOTABLE_STRANGERS * self.findings.groups[comparison.group].n:
            return ""
        return f"; for {alone:,} of them this is an extrapolation, as nobody there is like them"

    def carriers(self, comparison: Comparison) -> str:
        gap, parts = deciding_gap(comparison), comparison.attribution
        if not (gap and gap.evident and parts and parts.features):
            return ""

        def part(value: float) -> str:
            return self.units.change(value if gap.value > 0 else -value).lstrip("+")

        notable = [name for name, v in parts.features.items() if v / gap.value >= _NOTABLE_CARRIER]
        carried = [
            f"{name} {'' if position else 'carries '}{part(parts.features[name])}"
            for position, name in enumerate(notable[:_MOST_CARRIERS])
        ]
        rest = f"{GROUP_ALONE} accounts for {part(parts.direct)}"
        if not self.outcome.from_model:
            rest = f"between people with equal features, {part(parts.direct)} remains"
        if abs(parts.unexplained / gap.value) >= _NOTABLE_REST:
            rest += f", and {part(parts.unexplained)} is unexplained"
        features = joined(carried) or "no feature carries much"
        # Otherwise the reader would add up the parts and get more than the gap.
        if any(v / gap.value <= -_NOTABLE_OFFSET for v in parts.features.values()):
            features += ", while others narrow it" if carried else " of it, and some narrow it"
        return f"Of the gap of {self.units.size(gap.value)}, {features}; {rest}."

    def group_alone_meaning(self) -> str:
        if self.outcome.from_model:
            return (
                f'"The group alone" is the effect on the model of changing only {self.protected}.'
            )
        return (
            'What remains between people with equal features ("the group alone") comes from a '
            "stand-in model fitted to the outcomes. It includes whatever mattered but is not in "
            f"the table, so it does not show that anyone used {self.protected}."
        )

    def subgroup(self, subgroup: Subgroup, size: str) -> str:
        return (
            f"The gap is {size} where {subgroup.rule}: {self.units.worded(subgroup.gap)}, "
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
        interval = f" (95% interval {ratios(row.ratio_interval)})" if row.ratio_interval else ""
        unheld = f", without holding {self.held} fixed," if self.held else ""
        return (
            f"The lowest impact ratio{unheld} is {ratio(value)}{interval}, {side} the "
            f'four-fifths mark: the {at.measure} of "{at.group}" ({people(row.n)}) over that of '
            f'"{at.reference}".'
        )

    def fairness_rate(self) -> str:
        thesis = self.findings.thesis
        if thesis.fairness_rate is None or math.isnan(thesis.fairness_rate):
            return ""
        floor = thesis.noise_floor_fairness_rate
        beside = f"; noise alone gives {percent(floor)}" if floor is not None else ""
        pairs = (
            "raw pairs" if len(self.findings.groups) == 2 else "raw pairs, two groups at a time,"
        )
        rate = percent(thesis.pairwise_fairness_rate)
        return f"The thesis's fairness rate on {pairs} is {rate}{beside}."

    def shortcuts(self) -> str:
        if not (taken := self.findings.shortcuts):
            return ""
        steps = []
        if taken.sample:
            steps.append(
                f"maps, features' parts, subgroups and checks on neighbours come from a sample of "
                f"{people(taken.sample)}"
            )
        if taken.blocks:
            steps.append(f"raw pairs are optimal within {taken.blocks:,} blocks, not overall")
        if taken.overlap_in_blocks:
            steps.append("who has anybody like them was searched block by block")
        if taken.situation_sample:
            sample = people(taken.situation_sample)
            steps.append(f"situation tests take neighbours from {sample} of a group, at random")
        return f"As the table is large, {'; '.join(steps)}. Rates and gaps use every row."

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
        if comparison.would_gain or comparison.would_lose:
            return "Chance alone changes some verdicts, and a real gap can hide in too little data."
        return "That is not proof of equal treatment: a real gap can hide in too little data."

    def _scope(self) -> str:
        return f"This describes the {people(self.findings.rows)} in this table, and nobody else."


def _flips(gain: int, lose: int, whom: str) -> str:
    if not (gain or lose):
        return f"none of the {whom} is estimated to get another decision"
    (most, first), (fewest, second) = sorted([(gain, "gain"), (lose, "lose")], reverse=True)
    return (
        f"an estimated {most:,} of the {whom} would {first} the favorable outcome, "
        f"and {f'{fewest:,}' if fewest else 'none'} would {second} it"
    )


def is_feature(use: str) -> bool:
    return use in get_args(Kind)


def columns_by_use(columns: dict[str, str]) -> dict[str, list[str]]:
    """Roles first, then features by kind, then what was left out."""
    uses: dict[tuple[int, str], list[str]] = {}
    for name, use in columns.items():
        unused = use == "ignored" or use.startswith("left out")
        key = (1, f"feature, {use}") if is_feature(use) else (2 * unused, use)
        uses.setdefault(key, []).append(name)
    return {use: names for (_, use), names in sorted(uses.items())}

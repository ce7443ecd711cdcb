"""What an audit found, as plain values. Reports show these and compute no statistic."""

from dataclasses import dataclass
from typing import Any

from mutatis.arrays import Floats, Ints, Mask

Interval = tuple[float, float]


@dataclass(frozen=True)
class OutcomeSummary:
    name: str
    kind: str  # "score", "decision", "amount" or "classes"
    meaning: str  # the favorable outcome in words, or the amount's name
    threshold: float | None
    lower_is_better: bool
    from_model: bool
    explained: float | None  # held-out R² of the stand-in, where one was fitted
    gives_verdicts: bool


@dataclass(frozen=True)
class GroupSummary:
    n: int
    mean: float | None  # the favorable rate, or the mean amount; None for classes
    interval: Interval | None
    shares: dict[str, float] | None  # of each class


@dataclass(frozen=True)
class Gap:
    """The other group's mean minus this group's."""

    value: float
    interval: Interval
    evident: bool  # beyond chance, allowing for the number of comparisons in the audit


@dataclass(frozen=True)
class Attribution:
    """Parts that add up to the gap among people with a counterpart."""

    direct: float  # from changing the group alone
    features: dict[str, float]  # largest first
    unexplained: float


@dataclass(frozen=True)
class Subgroup:
    """Found on half of the rows. The figures come from the other half."""

    rule: str
    n: int
    gap: float
    gap_elsewhere: float


@dataclass(frozen=True)
class FlipSet:
    """FlipTest's: the people whose partner in the raw plan got the other decision."""

    share: float
    # Partner minus person: in the column's unit for a number, in share for "column = level".
    differences: dict[str, float]
    # The same for numbers in standard deviations, and the mean sign of the difference.
    standardised: dict[str, float]
    signs: dict[str, float]


@dataclass(frozen=True)
class Comparison:
    """What the people of `group` would get in the group `versus`."""

    group: str
    versus: str
    gap: Gap | None  # None for classes
    class_gaps: dict[str, Gap] | None
    held_gap: Gap | None  # within the held columns, weighted as in `group`
    no_counterpart: int
    not_comparable: int
    verdicts: int
    withheld: dict[str, int]  # people without a verdict, by reason
    would_gain: int | None
    would_lose: int | None
    net_flips: float | None  # weighted share, before small groups' verdicts are withheld
    mean_change: float | None
    attribution: Attribution | None
    subgroups: list[Subgroup]
    maps: list[dict[str, Any]]
    raw_flip_sets: dict[str, FlipSet] | None  # "would_gain" and "would_lose"


@dataclass(frozen=True)
class ThesisMetrics:
    """From the raw plan, whose partners differ by chance. Read them beside the noise floor."""

    fairness_rate: float
    epsilon: float
    delta: float
    # What two random halves of one group give, where nothing differs.
    noise_floor_fairness_rate: float | None
    noise_floor_flips: float | None


@dataclass(frozen=True)
class Findings:
    """Everything about groups. It holds no individual's row."""

    rows: int
    rows_skipped: dict[str, int]
    group_columns: list[str]
    held_columns: list[str]
    columns: dict[str, str]
    outcome: OutcomeSummary
    groups: dict[str, GroupSummary]
    comparisons: list[Comparison]
    thesis: ThesisMetrics
    settings: dict[str, Any]


@dataclass(frozen=True)
class PeopleFindings:
    """One entry for each person and other group, in the table's order."""

    row: Ints
    group: Ints  # codes of the population's groups
    versus: Ints
    outcome: Floats
    counterfactual_outcome: Floats
    change: Floats
    flip: Floats  # NaN where there is no verdict
    withheld: Any  # the reason for that, or None
    comparable: Mask
    counterpart_row: Ints  # -1 for none
    row_agrees: Floats  # 1 or 0: whether the shown row's own outcome gives the verdict; else NaN
    row_values: Floats  # the shown row's features

"""What an audit found, as plain values. Reports show these and compute no statistic."""

from dataclasses import dataclass, field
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
    suppressed: str | None = None  # why privacy left the three above None


@dataclass(frozen=True)
class Gap:
    """The other group's mean minus this group's."""

    value: float
    interval: Interval
    evident: bool  # beyond chance, allowing for the number of comparisons in the audit


@dataclass(frozen=True)
class Measured:
    value: float
    interval: Interval  # 95%, like every interval here


@dataclass(frozen=True)
class Rate:
    count: int  # rows; `value` uses their weights
    of: int
    value: float
    interval: Interval


@dataclass(frozen=True)
class RateRow:
    """One group against the reference of its table."""

    n: int  # 0 for an empty intersection
    rate: Rate | None = None  # None if the row is empty or private
    parity_gap: Measured | None = None  # this rate minus the reference's; None for the reference
    impact_ratio: float | None = None  # 1 for the reference
    ratio_interval: Interval | None = None  # None for the reference; the top can be infinite
    below_four_fifths: bool | None = None
    p_value: float | None = None  # Fisher's exact test; approximate with unequal weights
    reason: str | None = None  # why there is no ratio


@dataclass(frozen=True)
class RateTable:
    """For one protected column, or for the intersections of all of them."""

    columns: list[str]
    measure: str  # "selection rate", or "scoring rate": the share that does better than the median
    reference: str | None  # the row with the highest rate, among those large enough
    rows: dict[str, RateRow]
    unknown: int  # rows left out because a protected value is missing


@dataclass(frozen=True)
class LowestRatio:
    """Where `Findings.lowest_impact_ratio` was found."""

    group: str
    reference: str
    columns: list[str]
    measure: str


@dataclass(frozen=True)
class ErrorRates:
    """Decisions against the truth in one group. Positive means favorable."""

    n: int  # people whose truth is known
    accuracy: Rate | None = None
    true_positive_rate: Rate | None = None  # favoured, of those with a favorable truth
    false_positive_rate: Rate | None = None  # favoured, of the others
    precision: Rate | None = None  # with a favorable truth, of the favoured
    reason: str | None = None  # why some are None


@dataclass(frozen=True)
class TruthMetrics:
    """Each gap is the largest between two of the groups shown; None with fewer than two."""

    meaning: str  # the favorable truth in words
    groups: dict[str, ErrorRates]
    accuracy_gap: Measured | None
    equalized_odds_gap: Measured | None  # in true or false positive rate, whichever is larger
    predictive_parity_gap: Measured | None  # in precision


@dataclass(frozen=True)
class Unawareness:
    """Whether the model's answer stays the same when only the group changes."""

    holds: bool | None  # None without a model
    changed: int | None  # people whose answer changes
    explanation: str


@dataclass(frozen=True)
class Lipschitz:
    """Whether similar people get similar outcomes, from a sample and their nearest unequal rows.

    A slope is the difference in outcome for one unit of distance, which is one standard deviation.
    """

    pairs: int
    median_slope: float | None  # None with under 5 pairs, like the next two
    constant_at_least: float | None  # a slope that 5 pairs reach: the true constant is no lower
    decided_otherwise: float | None  # share of pairs with different decisions; None for amounts
    equal_but_treated_otherwise: int  # people; if there are any, no constant is large enough


@dataclass(frozen=True)
class SituationSummary:
    """Counterfactual situation testing, counted. `SituationTests` has each person."""

    neighbours: int
    false_discovery_rate: float
    tested: int
    disadvantaged: int  # people like them are refused more than people like their counterfactual
    advantaged: int


@dataclass(frozen=True)
class OutcomeView:
    """People counted by their outcome and their counterfactual outcome."""

    scale: str  # "score", "amount", "decision" (two bins: refused, favoured) or "probability"
    edges: list[float]  # of both axes; the outer bins also hold whoever lies beyond them
    counts: list[list[int]]  # [own bin][counterfactual bin]: rows, rounded down to fives


@dataclass(frozen=True)
class OverlapView:
    """Both groups along the direction in the features that best separates them."""

    edges: list[float]  # in standard deviations; the outer bins also hold whoever lies beyond
    own: list[int]  # rows, rounded down to fives
    other: list[int]
    separation: float  # held-out area under the ROC curve: 0.5 for alike, 1 for no overlap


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
    # Equal rows get one verdict. Where only some of them would flip, this many more would gain.
    net_flips_within_ties: int | None = None
    ks_distance: Measured | None = None  # Kolmogorov-Smirnov, for scores and amounts
    median_gap: Measured | None = None  # for amounts: the other group's minus this group's
    situation: SituationSummary | None = None  # None without decisions, or with too few people
    refused_with_similar_file: int | None = None  # people here who are in `SimilarFiles`
    outcome_view: OutcomeView | None = None  # None for classes, or with too few people
    overlap_view: OverlapView | None = None  # None without features, or with too few people
    suppressed: dict[str, str] = field(default_factory=dict)  # fields that privacy emptied, and why


@dataclass(frozen=True)
class ThesisMetrics:
    """From the raw plan, whose partners differ by chance. Read them beside the noise floor."""

    fairness_rate: float | None  # None if it would describe a group of under 5 people
    pairwise_fairness_rate: float | None  # against one other group at a time, as the floor is
    epsilon: float
    delta: float
    # What two random halves of one group give, where nothing differs.
    noise_floor_fairness_rate: float | None
    noise_floor_flips: float | None


@dataclass(frozen=True)
class Shortcuts:
    """What was done because two groups had too many pairs of rows to look at them all."""

    blocks: int  # the most that a raw plan was solved in; 0 if every plan is exact
    overlap_in_blocks: bool  # whether `comparable` comes from a search within blocks
    situation_sample: int | None  # neighbours came from this many people of a group, at random
    sample: int | None = None  # of a folder: the people whom its models were fitted on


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
    rate_tables: list[RateTable] = field(default_factory=list)  # none for classes
    # Over the selection tables; for amounts, over the scoring tables. None is never a pass.
    lowest_impact_ratio: float | None = None
    lowest_impact_ratio_at: LowestRatio | None = None
    lowest_impact_ratio_reason: str | None = None  # why it is None
    truth: TruthMetrics | None = None  # needs a truth column, and decisions or a threshold
    unawareness: Unawareness | None = None
    lipschitz: Lipschitz | None = None  # None for classes
    shortcuts: Shortcuts | None = None  # None if every pair of rows was looked at


@dataclass(frozen=True)
class SituationTests:
    """Aligned with the entries of `PeopleFindings`. NaN for a person who was not tested."""

    own_refusal_rate: Floats  # among the nearest in the own group
    other_refusal_rate: Floats  # among those of the other group nearest to the counterfactual
    difference: Floats  # the first minus the second
    low: Floats  # its 95% interval, for this person alone
    high: Floats
    adjusted_p_value: Floats  # Benjamini-Hochberg, over the people of the comparison
    finding: Floats  # +1 disadvantaged, -1 advantaged, 0 neither is shown


@dataclass(frozen=True)
class SimilarFiles:
    """Real pairs, closest first: someone refused, and a near-identical favoured person of another
    group. Unlike counterparts, the two have the same qualifications, not the same rank."""

    refused_row: Ints  # positions in the table
    favoured_row: Ints
    group: Ints  # codes of the population's groups: the refused person's, and the other's
    versus: Ints
    distance: Floats  # in standard deviations


@dataclass(frozen=True)
class Verdicts:
    """One entry for each person and other group."""

    row: Ints
    group: Ints  # codes of the population's groups
    versus: Ints
    outcome: Floats
    counterfactual_outcome: Floats
    change: Floats
    flip: Floats  # NaN where there is no verdict
    withheld: Any  # the reason for that, or None
    comparable: Mask


@dataclass(frozen=True)
class PeopleFindings(Verdicts):
    """In the table's order, with what only a table in memory can give."""

    counterpart_row: Ints  # -1 for none
    row_agrees: Floats  # 1 or 0: whether the shown row's own outcome gives the verdict; else NaN
    row_values: Floats  # the shown row's features
    situation: SituationTests | None = None  # both None without decisions or a threshold
    similar_files: SimilarFiles | None = None

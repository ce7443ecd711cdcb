import re
from dataclasses import replace

import pytest

from mutatis import formats
from mutatis.report.ranking import leading
from mutatis.report.wording import Wording


def test_the_finding_is_three_sentences_shared_by_terminal_and_page(case, audited, report_text):
    result = audited(case)
    sentences = [formats.printable(s) for s in Wording(result.findings).finding()]
    assert len(set(sentences)) == 3
    for text in report_text(case), " ".join(str(result).split()):
        assert " ".join(sentences) in text
        assert not re.search(r"(?i)complian|\bnan\b|\binf\b", text)
        assert not re.search(r"\bNone\b", text)


def test_a_score_opens_with_rates_people_and_carriers(audited):
    result = audited("score")
    women = result.people[result.people.group == "Female"]
    rates = result.people.groupby("group").outcome.agg(lambda scores: (scores >= 600).mean())
    gap, people, carriers = Wording(result.findings).finding()
    assert f'{rates["Female"]:.1%} of "Female" and {rates["Male"]:.1%} of "Male"' in gap
    assert f"a gap of {100 * (rates['Male'] - rates['Female']):.1f} points" in gap
    assert f'{(women.flip == 1).sum()} of the {len(women)} people in "Female" would gain' in people
    assert "income carries" in carriers
    assert "stand-in model" in " ".join(str(result).split())


def test_a_reversal_within_held_columns_is_said(audited, report_text):
    overall, held, _ = Wording(audited("reversal").findings).finding()
    assert '58.0% of "M" and 42.0% of "F", a gap of 16.0 points' in overall
    assert held.startswith('Among people with the same department the gap reverses: as "F"')
    assert "higher by 20.0 points" in held
    assert "without holding department fixed, is 0.724" in report_text("reversal")


def test_lower_amounts_put_the_group_with_the_higher_mean_first(audited):
    findings = audited("lower is better").findings
    assert findings.groups["Female"].mean > findings.groups["Male"].mean
    assert leading(findings, 1)[0].group == "Female"


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        ("no gap", '"sex 2"; that is no evidence of a gap', "carry the gap"),
        ("undetermined", "nobody is named (features do not determine", "would gain the"),
        ("model", "the group alone accounts for 100.0", "stand-in"),
        ("tiny", "The impact ratio is undefined", "a gap of"),
        ("classes", 'The class "', "impact ratio"),
        ("crossed", "The clearest difference among 5 groups", "The favorable outcome went to n/a"),
    ],
)
def test_each_kind_of_audit_claims_what_it_can(report_text, name, said, unsaid):
    assert said in report_text(name)
    assert unsaid not in report_text(name)


def test_a_sure_gap_outranks_a_wider_doubtful_one(audited):
    findings = audited("crossed").findings
    base = next(comparison for comparison in findings.comparisons if comparison.gap)

    def with_gap(group, value, margin):
        gap = replace(base.gap, value=value, interval=(value - margin, value + margin))
        return replace(base, group=group, gap=replace(gap, evident=abs(value) > margin))

    gaps = [("doubtful", 0.5, 0.45), ("ahead", -0.3, 0.01), ("chance", 0.1, 0.2)]
    gaps += [("sure", 0.1, 0.05), ("sure", 0.2, 0.02)]
    chosen = leading(replace(findings, comparisons=[with_gap(*gap) for gap in gaps]), 4)
    assert [(c.group, c.gap.value) for c in chosen] == [("sure", 0.2), ("doubtful", 0.5)]


def test_the_terminal_gets_no_control_characters_and_stays_short(audited):
    text = str(audited("odd text"))
    assert "\x1b" not in text
    assert r"$x^$ \x1b[2J 男" in text
    assert len(text.splitlines()) <= 35


def test_rounding_never_changes_a_sign_or_crosses_the_mark():
    assert formats.Units(amounts=False).change(-0.00001) == "0.0"
    assert formats.ratio(0.7998) == "0.799"
    assert formats.ratio(0.6 / 0.75) == "0.800"


def test_a_held_gap_that_cannot_be_shown_is_not_passed_over(audited):
    findings = audited("reversal").findings
    comparisons = [replace(comparison, held_gap=None) for comparison in findings.comparisons]
    _, held, _ = Wording(replace(findings, comparisons=comparisons)).finding()
    assert held.startswith("That does not hold department fixed")

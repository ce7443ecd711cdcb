"""The opening sentences on public data, against published counts."""

import pytest

import mutatis
from mutatis.files import read_table


@pytest.mark.parametrize(
    ("name", "options", "sentences"),
    [
        (
            "berkeley.csv",
            {"group": "Gender", "outcome": "Admit", "hold": "Dept"},
            ['44.5% of "Male" and 30.4% of "Female"', "same Dept the gap reverses"],
        ),
        (
            "german.csv",
            {"group": "sex", "outcome": "credit_risk", "favorable": "good"},
            ['64.8% of "female" and 72.3% of "male"', "restates the group): personal_status_sex"],
        ),
    ],
)
def test_known_findings_are_said(data_dir, name, options, sentences):
    text = " ".join(str(mutatis.audit(read_table(data_dir / name).frame, **options)).split())
    assert [sentence for sentence in sentences if sentence not in text] == []

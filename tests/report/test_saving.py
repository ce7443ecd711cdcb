import html
import json

import narwhals as nw
import pandas as pd
import polars as pl
import pytest

from mutatis import InputError
from mutatis.demo import loan_table
from mutatis.report.source import table_source
from mutatis.result import FILES


def test_the_files_hold_what_the_result_holds(case, audited, saved):
    result, folder = audited(case), saved(case)
    assert {path.name for path in folder.iterdir()} == set(FILES)
    assert json.loads((folder / "summary.json").read_text("utf-8")) == result.to_dict()
    for name, table in ("people.csv", result.people), ("similar_pairs.csv", result.similar_pairs):
        written = pd.read_csv(folder / name)
        assert (list(written.columns), len(written)) == (list(table.columns), len(table))


def test_the_report_and_summary_name_nobody(saved):
    for name in "report.html", "summary.json":
        assert "A00" not in (saved("score") / name).read_text("utf-8")
    assert "A00001" in (saved("score") / "people.html").read_text("utf-8")


def test_a_group_of_three_has_no_outcome(report_text):
    text = report_text("crossed")
    assert "Male / Island (3) not shown" in text
    assert "Male / Island →" not in text


def test_the_report_ends_with_hash_settings_version_and_limits(audited, report_text):
    end = report_text("score").partition("What was audited")[2]
    version = audited("score").to_dict()["mutatis"]
    expected = [table_source(nw.from_native(loan_table(600))).sha256, "threshold=600", version]
    assert all(piece in end for piece in [*expected, "not proof of cause or of illegality"])


def test_the_hash_follows_the_cells_and_not_the_library():
    table = pd.DataFrame({"a": [1.5, None, 3.0], "b": ["x", "y", None], "c": [1, 2, 2]})
    hashed = table_source(nw.from_native(table))
    assert table_source(nw.from_native(pl.from_pandas(table))) == hashed
    for changed in table.assign(c=[1, 2, 1]), table.assign(c=[1, 3, 3]), table.add_prefix("_"):
        assert table_source(nw.from_native(changed)) != hashed
    assert table_source(nw.from_native(table.assign(lists=[[1], [2], []]))) != hashed


def test_pairs_are_a_refused_and_a_favored_person_of_two_groups(audited):
    pairs, table = audited("undetermined").similar_pairs, loan_table(600)
    outcomes = audited("undetermined").people.set_index("row").outcome
    assert set(outcomes[pairs.refused_row]) == {0}
    assert set(outcomes[pairs.favored_row]) == {1}
    assert list(table.sex[pairs.refused_row]) == list(pairs.refused_group)
    assert (pairs.refused_group != pairs.favored_group).all()


def test_formulas_stay_text_in_the_csv(saved):
    assert pd.read_csv(saved("odd text") / "people.csv").applicant[0] == "'=1+1A00001"


def test_nothing_is_written_if_one_file_cannot_be(audited, tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    (tmp_path / "people.csv").mkdir()
    with pytest.raises(InputError, match=r"people\.csv"):
        audited("tiny").save(tmp_path)
    assert (tmp_path / "report.html").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_notebook_gets_the_report_in_a_frame(audited, saved):
    framed = audited("tiny")._repr_html_().partition('srcdoc="')[2].partition('"')[0]
    assert html.unescape(framed) == (saved("tiny") / "report.html").read_text("utf-8")


def test_an_undefined_ratio_reaches_nothing(audited):
    assert not audited("tiny").reaches_impact_ratio(0)
    assert audited("reversal").reaches_impact_ratio(0.72)
    assert not audited("reversal").reaches_impact_ratio(0.73)

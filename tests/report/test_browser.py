from dataclasses import replace

import numpy as np
import pytest

from mutatis.demo import loan_table
from mutatis.report import people_page

OVERFLOW = "document.documentElement.scrollWidth - innerWidth"
FIGURE_TEXT = """[...document.querySelectorAll("svg text")].map(text => {
    const box = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    const inside = box.left >= frame.left - 1 && box.right <= frame.right + 1
        && box.top >= frame.top - 1 && box.bottom <= frame.bottom + 1;
    const scale = text.ownerSVGElement.getScreenCTM().a;
    return [text.textContent, inside, scale * parseFloat(getComputedStyle(text).fontSize)];
})"""


def shown_rows(page):
    rows = page.locator("#person table").first.locator("tbody tr").all_inner_texts()
    return {name: cells for name, *cells in (row.split("\t") for row in rows)}


def test_both_pages_work_offline_on_a_phone(case, saved, visit):
    report = visit(saved(case) / "report.html")
    assert report.evaluate(OVERFLOW) == 0
    assert report.locator("#finding p").count() == 3
    labels = report.evaluate(FIGURE_TEXT)
    assert labels
    assert [text for text, inside, size in labels if not inside or size < 9] == []

    people = visit(saved(case) / "people.html")
    assert people.evaluate(OVERFLOW) == 0
    assert people.locator("#person h2").count() == 1


def test_the_report_prints_and_needs_no_colour(saved, visit):
    page = visit(saved("reversal") / "report.html")
    page.set_viewport_size({"width": 670, "height": 900})  # A4 within its margins
    page.emulate_media(media="print", forced_colors="active")
    assert page.evaluate(OVERFLOW) == 0
    assert "▼ below" in page.inner_text("main")
    assert {"-16.0", "+20.0"} <= {text for text, *_ in page.evaluate(FIGURE_TEXT)}
    assert page.pdf().startswith(b"%PDF")


def test_names_and_cells_stay_text(saved, visit):
    report = visit(saved("odd text") / "report.html")
    assert report.locator("script, img, b, i").count() == 0
    assert "</script><script>alert(1)</script>" in report.inner_text("#finding")
    assert "<b>$y_$" in [text for text, *_ in report.evaluate(FIGURE_TEXT)]

    people = visit(saved("odd text") / "people.html")
    assert people.locator("img, b, i").count() == 0
    assert people.inner_text("#person h2").startswith("=1+1A00")
    assert shown_rows(people)["contract"][0] in ("<img src=x>", "{{ 7*7 }}")


def test_a_search_shows_the_person_beside_their_counterfactual(audited, saved, visit):
    result = audited("score")
    women = result.people[result.people.versus == "Male"].reset_index(drop=True)
    position = women.flip.idxmax()
    person, moved = women.iloc[position], result.counterfactual_rows("Male").iloc[position]
    own = loan_table(600).iloc[person.row]

    page = visit(saved("score") / "people.html")
    for query in person.applicant.lower(), str(person.row):
        page.fill("#search", query)
        assert page.inner_text("#person h2") == f"{person.applicant} (row {person.row})"
    rows = shown_rows(page)
    assert "would gain the favorable outcome" in page.inner_text("#person .callout")
    assert rows["income"] == [str(own.income), str(moved.income)]
    assert rows["contract"] == [own.contract, moved.contract]
    assert float(rows["years_in_job"][1]) == pytest.approx(moved.years_in_job, abs=0.05)
    assert float(rows["score"][1]) == pytest.approx(person.counterfactual_outcome)
    assert f"{round(100 * person.situation_own_refusal_rate)}% of" in page.inner_text("#person")

    page.fill("#search", "nobody")
    assert (page.inner_text("#count"), page.inner_text("#person")) == ("0 matches", "")


def test_near_identical_files_are_labelled_apart(audited, saved, visit):
    page = visit(saved("undetermined") / "people.html")
    page.select_option("#filter", label="With a near-identical file")
    assert page.inner_text("#count") == f"{len(audited('undetermined').similar_pairs)} matches"
    assert "This is not the counterfactual" in page.inner_text("#person")


def test_a_row_that_disagrees_with_its_verdict_says_so(audited, visit, tmp_path, monkeypatch):
    result = audited("score")
    agrees = 1.0 * (np.arange(len(result.people)) != 7)
    monkeypatch.setattr(result, "_people", replace(result._people, row_agrees=agrees))
    result.save(tmp_path)
    page = visit(tmp_path / "people.html")
    page.select_option("#filter", label="Row and verdict disagree")
    assert page.inner_text("#person h2") == "A00008 (row 7)"
    assert "does not give this verdict" in page.inner_text("#person")


def test_past_its_limit_the_page_keeps_the_most_affected(audited, visit, tmp_path, monkeypatch):
    result = audited("score")
    monkeypatch.setattr(people_page, "MOST_ENTRIES", 200)
    result.save(tmp_path)
    page = visit(tmp_path / "people.html")
    assert "the 200 most affected of 600" in page.inner_text("#limit")
    page.click("#more")
    assert page.locator("#matches li").count() == 100
    page.select_option("#filter", label="Would lose")
    assert page.inner_text("#count") == f"{(result.people.flip == -1).sum()} matches"

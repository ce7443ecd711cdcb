import os
import shutil
from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import mutatis
from mutatis.demo import loan_table

SCORE = {"group": "sex", "outcome": "score", "threshold": 600, "id": "applicant"}
MARKUP = "</script><script>alert(1)</script>"


def _counted(cells):
    """Rows of (group, department, decision), each as often as its count says."""
    rows = [row for *row, count in cells for _ in range(count)]
    return pd.DataFrame(rows, columns=["sex", "department", "decision"])


def _reversal():
    # Women do better in each department, but mostly apply to the hard one.
    cells = [
        *(("F", "easy", "yes", 90), ("F", "easy", "no", 10)),
        *(("M", "easy", "yes", 280), ("M", "easy", "no", 120)),
        *(("F", "hard", "yes", 120), ("F", "hard", "no", 280)),
        *(("M", "hard", "yes", 10), ("M", "hard", "no", 90)),
    ]
    return mutatis.audit(_counted(cells), group="sex", outcome="decision", hold="department")


def _odd_text(loans):
    table = loans.assign(
        sex=loans.sex.map({"Female": MARKUP, "Male": "$x^$ \x1b[2J 男"}),
        applicant="=1+1" + loans.applicant,
        contract=loans.contract.map({"part time": "<img src=x>", "full time": "{{ 7*7 }}"}),
    ).rename(columns={"income": "<b>$y_$", "score": '"$z^$<i>'})
    return mutatis.audit(table, **SCORE | {"outcome": '"$z^$<i>'})


def _crossed(loans):
    table = loans[["sex", "region", "income", "score"]].head(240).copy()
    table["region"] = np.where(table.region < "O", "North", "South")
    table.loc[table.index[table.sex == "Male"][:3], "region"] = "Island"
    table["repaid"] = np.arange(len(table)) % 3 > 0
    roles = {"group": ["sex", "region"], "id": None, "truth": "repaid"}
    return mutatis.audit(table, **SCORE | roles)


def _audit(case):
    loans = loan_table(600)
    few = loans[["sex", "income", "score"]]
    match case:
        case "score":
            return mutatis.audit(loans, **SCORE)
        case "lower is better":
            table = few.assign(score=-few.score)
            return mutatis.audit(table, group="sex", outcome="score", lower_is_better=True)
        case "classes":
            bands = pd.cut(few.score, [0, 560, 640, 2000], labels=["low", "middle", "high"])
            return mutatis.audit(few.assign(score=bands.astype(str)), group="sex", outcome="score")
        case "undetermined":
            noisy = few.score + np.random.default_rng(0).normal(0, 40, len(few)) > 600
            return mutatis.audit(few.assign(score=noisy), group="sex", outcome="score")
        case "model":
            table = few.drop(columns="score")
            return mutatis.audit(table, group="sex", model=lambda rows: rows.sex == "Male")
        case "no gap":
            twins = pd.concat([few.head(150).assign(sex=code) for code in (1, 2)])
            return mutatis.audit(twins, **SCORE | {"id": None})
        case "tiny":
            table = pd.concat([few[few.sex == "Male"].head(40), few[few.sex == "Female"].head(3)])
            return mutatis.audit(table, **SCORE | {"id": None})
        case "reversal":
            return _reversal()
        case "odd text":
            return _odd_text(loans)
        case "crossed":
            return _crossed(loans)


CASES = [
    *("score", "lower is better", "classes", "undetermined", "model"),
    *("no gap", "tiny", "reversal", "odd text", "crossed"),
]


@pytest.fixture(scope="session")
def audited():
    """The result of a named case, computed once."""
    return cache(_audit)


@pytest.fixture(params=CASES)
def case(request):
    return request.param


@pytest.fixture(scope="session")
def saved(audited, tmp_path_factory):
    @cache
    def save(case):
        audited(case).save(folder := tmp_path_factory.mktemp("audit"))
        return folder

    return save


@pytest.fixture(scope="session")
def report_text(saved):
    """What a reader sees of a case's report, with single spaces."""

    def read(case):
        parser, pieces = HTMLParser(), []
        parser.handle_data = pieces.append
        parser.feed((saved(case) / "report.html").read_text("utf-8").partition("<body>")[2])
        return " ".join(" ".join(pieces).split())

    return read


@pytest.fixture(scope="module")
def browser():
    refuse = pytest.fail if os.environ.get("MUTATIS_NO_SKIPS") else pytest.skip
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        refuse("chromium is not on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        refuse("playwright is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Open a file on a phone. Any error, dialog or request for something else fails the test."""
    context = browser.new_context(viewport={"width": 360, "height": 700}, offline=True)
    faults = []

    def open_page(path):
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []

import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

from mutatis.cli import app, main

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *MANUAL]
BLOCK = re.compile(r'^```(python|sh)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PUBLIC = ["", ".causal", ".explaining", ".files", ".learning", ".maps", ".transport"]
PUBLIC += [".report.figures"]


def commands(block):
    """The arguments of each line, unless the block also needs another program."""
    lines = [shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines()]
    return [line[1:] for line in lines] if all(line[:1] == ["mutatis"] for line in lines) else []


def examples(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(kind, file, code) for kind, file, code in blocks if kind != "sh" or commands(code)]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for kind, file, code in examples(page):
        if file:
            Path(file).write_text(code)
        elif kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for arguments in commands(code):
                assert main(arguments) == 0, arguments


def test_the_guide_to_reading_quotes_the_demo(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path / "demo")]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    quotes = re.findall(r"(?:^> .*\n)+", (ROOT / "docs" / "reading.md").read_text("utf-8"), re.M)
    assert len(quotes) == 4
    for quote in quotes:
        assert " ".join(quote.replace(">", "").split()).rstrip(".") in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", [f"mutatis{name}" for name in PUBLIC])
def test_each_public_name_is_in_the_reference_with_a_docstring(module):
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    entries = re.findall(r"^::: (\S+)\.(\w+)$", reference, re.MULTILINE)
    documented = [getattr(import_module(home), name) for home, name in entries]
    package = import_module(module)
    public = {name: getattr(package, name) for name in package.__all__}
    missing = [
        name
        for name, thing in public.items()
        if callable(thing) and not (thing in documented and thing.__doc__)
    ]
    assert missing == []


def test_each_command_has_an_example():
    manual = "".join(page.read_text("utf-8") for page in MANUAL)
    shown = set(re.findall(r"^mutatis (\w+)", manual, re.MULTILINE))
    assert shown >= {name for name in app if not name.startswith("-")}

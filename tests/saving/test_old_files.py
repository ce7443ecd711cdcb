"""Files that were saved once open for ever. If one fails, mend the loader, not the file."""

import json
import re
import zipfile
from pathlib import Path

import pytest

import mutatis
from mutatis.saving.archive import MANIFEST, VERSION
from mutatis.saving.files import LAYOUTS
from tests.saving.specimens import answers

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("version_*/*.mutatis"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_old_file_gives_the_answers_that_it_gave(path):
    expected = json.loads((path.parent / "answers.json").read_text())[path.stem]
    assert answers(mutatis.load(path)) == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_every_kind_has_a_file_of_the_current_version():
    stored = set()
    for path in HERE.glob(f"version_{VERSION}/*.mutatis"):
        with zipfile.ZipFile(path) as file:
            stored |= set(re.findall(r'"type": "([^"]+)"', file.read(MANIFEST).decode()))
    assert {layout.name for layout in LAYOUTS} - stored == set()

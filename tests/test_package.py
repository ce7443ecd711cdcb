import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import mutatis
from mutatis.extras import require


def run(code, **variables):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | variables
    )
    assert done.returncode == 0, done.stderr
    return done


def test_importing_loads_nothing_heavy():
    done = run("import sys, mutatis; print('numpy' in sys.modules)")
    assert done.stdout.strip() == "False"


def test_every_public_name_exists():
    assert all(getattr(mutatis, name) for name in mutatis.__all__)


def test_it_solves_with_no_compiler_and_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    done = run(
        "from mutatis import transport; print(transport.solve([0, 1], [2, 3]).cost)",
        PATH="",
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        NUMBA_CACHE_DIR=str(tmp_path / "file" / "unusable"),
    )
    assert done.stdout.strip() == "4.0"
    assert done.stderr.count("compiling") == 1


@pytest.mark.parametrize("library", ["distributed", "lightgbm", "torch", "trimesh"])
def test_a_missing_library_is_named_with_an_extra_that_holds_it(library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=f"pip install {library}") as raised:
        require(library)
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extra = re.search(r"\.\[(\w+)\]", str(raised.value))[1]
    assert project["optional-dependencies"][extra][0].startswith(library)

import os
import subprocess
import sys

import mutatis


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

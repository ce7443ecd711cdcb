import os
from pathlib import Path

import pytest

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data_dir():
    if not DATA.is_dir():
        refuse = pytest.fail if os.environ.get("MUTATIS_NO_SKIPS") else pytest.skip
        refuse("the public data sets are not in ../shared/data")
    return DATA

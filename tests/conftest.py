import os
from pathlib import Path

import polars
import pyarrow
import pytest

from mutatis.demo import loan_table
from mutatis.pairwise import hardware

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data_dir():
    if not DATA.is_dir():
        refuse = pytest.fail if os.environ.get("MUTATIS_NO_SKIPS") else pytest.skip
        refuse("the public data sets are not in ../shared/data")
    return DATA


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def convert(request):
    """Turns a pandas table into one of each library."""
    return {
        "pandas": lambda table: table,
        "polars": polars.from_pandas,
        "pyarrow": lambda table: pyarrow.Table.from_pandas(table, preserve_index=False),
    }[request.param]


@pytest.fixture
def device(monkeypatch):
    """PyTorch's CPU, or the GPU that MUTATIS_TEST_DEVICE names, with several tiles in any sweep."""
    monkeypatch.setattr(hardware, "TILE_PAIRS", 50_000)
    return os.environ.get("MUTATIS_TEST_DEVICE", "torch:cpu")


@pytest.fixture(scope="session")
def loans():
    return loan_table(900)

import pytest

import mutatis


@pytest.fixture
def reloaded(tmp_path):
    def round_trip(fitted):
        mutatis.save(fitted, tmp_path / "saved.mutatis")
        loaded = mutatis.load(tmp_path / "saved.mutatis")
        assert type(loaded) is type(fitted)
        assert repr(loaded) == repr(fitted)
        return loaded

    return round_trip

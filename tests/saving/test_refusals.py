import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import mutatis
from mutatis import InputError, maps
from mutatis.saving import archive, as_bytes


class OwnMap(maps.ShiftMap):
    pass


@pytest.fixture
def shift():
    return maps.ShiftMap().fit([[0.0], [2.0]], [[10.0], [12.0]])


@pytest.fixture
def load_bytes(tmp_path):
    def load(data):
        (tmp_path / "file").write_bytes(data)
        return mutatis.load(tmp_path / "file")

    return load


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        for name, data in members.items():
            file.writestr(name, data)
    return buffer.getvalue()


def edited(fitted, name, edit):
    with zipfile.ZipFile(io.BytesIO(as_bytes(fitted))) as file:
        members = {member: file.read(member) for member in file.namelist()}
    return zipped(members | {name: edit(members[name])})


def test_a_file_cut_anywhere(shift, load_bytes):
    data = as_bytes(shift)
    for length in range(0, len(data), 7):
        with pytest.raises(InputError, match="cut short or damaged"):
            load_bytes(data[:length])


def test_a_changed_byte_is_refused_or_harmless(shift, load_bytes):
    data, refused = as_bytes(shift), 0
    for position in range(0, len(data), 3):
        changed = bytearray(data)
        changed[position] ^= 0x55
        try:
            assert load_bytes(changed).transform([[1.0]]) == 11
        except InputError:
            refused += 1
    assert refused > len(data) / 6


@pytest.mark.parametrize(
    "data",
    [
        b"sex,income\nF,1\n",
        pickle.dumps({"a": 1}),
        zipped({"xl/workbook.xml": ""}),
        zipped({"mutatis.json": "[]"}),
    ],
    ids=["table", "pickle", "workbook", "other manifest"],
)
def test_a_foreign_file(data, load_bytes):
    with pytest.raises(InputError, match="is not a mutatis file"):
        load_bytes(data)


def test_a_newer_file(shift, load_bytes):
    newer = edited(shift, "mutatis.json", lambda m: json.dumps(json.loads(m) | {"version": 99}))
    with pytest.raises(InputError, match=r"version 99, .* up to version 1\. Upgrade"):
        load_bytes(newer)
    with pytest.raises(InputError, match=r"holds a 'later map'.* Upgrade"):
        load_bytes(edited(shift, "mutatis.json", lambda m: m.replace(b"shift", b"later")))


def test_an_oversized_file(shift, load_bytes, monkeypatch):
    data = as_bytes(shift)
    monkeypatch.setattr(archive, "MOST_BYTES", 500)
    with pytest.raises(InputError, match="more than mutatis ever saves"):
        load_bytes(data)
    with pytest.raises(InputError, match="too large to save"):
        as_bytes(shift)


def test_an_array_of_objects_or_of_the_wrong_size(shift, load_bytes):
    np.save(objects := io.BytesIO(), np.array([{}], object))
    for edit in (lambda _: objects.getvalue()), (lambda array: array.replace(b"(1,)", b"(9,)")):
        with pytest.raises(InputError, match="not what its header says"):
            load_bytes(edited(shift, "arrays/0.npy", edit))


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        mutatis.load(tmp_path)


def test_only_our_own_fitted_parts_are_saved(tmp_path):
    points = [[0.0], [1.0]]
    for thing, message in [
        (Ridge().fit(points, [0, 1]), "Cannot save a Ridge"),
        (OwnMap().fit(points, points), "Cannot save a OwnMap"),
        (maps.DisplacementMap(OwnMap()).fit(points, points), "holds a OwnMap"),
        (maps.ShiftMap(), "not fitted"),
        (mutatis.TransportCounterfactuals(group="sex"), "not fitted"),
    ]:
        with pytest.raises(InputError, match=message):
            mutatis.save(thing, tmp_path / "file")
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_written_over(shift, tmp_path):
    (table := tmp_path / "table.csv").write_text("kept")
    with pytest.raises(InputError, match="would overwrite the input"):
        mutatis.save(shift, tmp_path / "new" / ".." / "table.csv", inputs=[str(table)])
    assert table.read_text() == "kept"

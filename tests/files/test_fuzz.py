"""Damaged copies of good files give a result or one of our errors, never a crash."""

import gzip
import io
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import trimesh
from PIL import Image

import mutatis
from mutatis.files import read_table
from mutatis.files.folders import open_folder
from mutatis.files.shapes import read_shape

pytestmark = pytest.mark.filterwarnings("ignore")  # parsers grumble about what they still read

MODELS = sorted((Path(__file__).parents[1] / "saving" / "version_1").glob("*.mutatis"))
SCRAPS = [b"", b",", b";", b'"', b"\n", b"\0", b"-", b"e999", b"9" * 30, b"Total", b"\xff\xfe"]
TABLE = pd.DataFrame(
    {
        "id": ["007", "8", "9"],
        "sex": ["F", "f", None],
        "pay": [1.5, None, 1234.5],
        "day": pd.to_datetime(["2024-01-31 10:00"] * 3),
    }
)


def written(write, *arguments, **options):
    write(stream := io.BytesIO(), *arguments, **options)
    return stream.getvalue()


def flipped(data, rng):
    place = rng.randrange(len(data))
    return data[:place] + rng.randbytes(1) + data[place + 1 :]


def spliced(data, rng):
    for _ in range(rng.choice([1, 3])):
        place = rng.randrange(len(data) + 1)
        data = data[:place] + rng.choice(SCRAPS) + data[place + rng.choice([0, 1, 9]) :]
    return data


def rewired(data, rng):
    """JSON with one value replaced."""

    def slots(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from slots(node[key])

    node, key = rng.choice(list(slots(root := json.loads(data))))
    node[key] = rng.choice([None, -1, 1e308, "x", [], {}])
    return json.dumps(root).encode()


def inside(suffix, damage):
    """Damage that the archive's checksums do not catch."""

    def damaged(data, rng):
        old = zipfile.ZipFile(io.BytesIO(data))
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
            for name in old.namelist():
                member = old.read(name)
                new.writestr(name, damage(member, rng) if name.endswith(suffix) else member)
        return stream.getvalue()

    return damaged


def read_folder(path):
    folder = open_folder(path.parent, n_jobs=1)
    return folder.columns(folder.reader.kinds, 1)


CSV = TABLE.to_csv(index=False).encode()
WORKBOOK, PARQUET = written(TABLE.to_excel), written(TABLE.to_parquet, compression=None)
PICTURE = written(Image.linear_gradient("L").resize((8, 8)).save, "png")
CASES = {
    "t.csv": ([CSV, CSV.replace(b",", b";")], spliced, read_table),
    "t.gz": ([gzip.compress(CSV, mtime=0)], flipped, read_table),
    "t.xlsx": ([WORKBOOK], inside("sheet1.xml", spliced), read_table),
    "t.parquet": ([PARQUET], flipped, read_table),
    "part.parquet": ([PARQUET], flipped, read_folder),
    "t.png": ([PICTURE], flipped, read_shape),
    "t.npy": ([written(np.save, np.eye(3))], flipped, read_shape),
    "t.obj": ([trimesh.creation.box().export(file_type="obj").encode()], spliced, read_shape),
    "t.mutatis": ([path.read_bytes() for path in MODELS], inside(".json", rewired), mutatis.load),
}


@pytest.mark.parametrize("name", CASES)
def test_a_damaged_file_is_read_or_refused(name, tmp_path):
    (originals, damage, read), rng, refused = CASES[name], random.Random(0), 0
    for _ in range(25):
        (tmp_path / name).write_bytes(damage(rng.choice(originals), rng))
        try:
            read(tmp_path / name)
        except mutatis.MutatisError as error:
            assert str(error).endswith((".", "?"))
            refused += 1
    assert refused

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import trimesh
from PIL import Image

import mutatis
from mutatis.files.shapes import read_shape

QUICK = "--out out --held-out 0 --sigma 5"


@pytest.fixture
def tables(run):
    x, y = np.random.default_rng(0).normal(size=(2, 120, 2))
    source = pd.DataFrame({"id": range(120), "name": "=cmd", "east": x[:, 0], "north": x[:, 1]})
    source.to_csv("a.csv", index=False)
    pd.DataFrame({"North": y[:, 0] + 10, "East": y[:, 1]}).to_csv("b.csv", index=False, sep=";")
    return source


def test_tables_are_matched_by_name_and_other_columns_are_kept(run, tables):
    done = run("register a.csv b.csv --out out --animate")
    assert done.code == 0 and "The map fits" in done.out
    moved = pd.read_csv("out/moved.csv")
    assert moved.id.equals(tables.id) and moved.name[0] == "'=cmd"
    assert moved.north.mean() == pytest.approx(10, abs=0.3)
    axes = ["east", "north"]
    np.testing.assert_allclose(mutatis.load("out/map.mutatis").transform(tables[axes]), moved[axes])
    assert Image.open("out/flow.gif").n_frames > 10 and Image.open("out/flow.png").width > 1000


def test_points_without_names_lose_no_row(run):
    x = np.random.default_rng(0).normal(size=(30, 3))
    np.savetxt("bare.csv", x, delimiter=",")
    pd.DataFrame(x + 1).to_csv("numbered.csv", index=False)
    np.save("array.npy", x + 1)
    for target in "numbered.csv", "array.npy":
        assert run(f"register bare.csv {target} {QUICK}").code == 0
        np.testing.assert_allclose(pd.read_csv("out/moved.csv"), x + 1, atol=1e-3)


def test_a_mesh_moves_with_its_faces(run):
    ball = trimesh.creation.icosphere(2)
    ball.export("ball.obj")
    ball.copy().apply_scale([2, 1, 1]).export("egg.STL")
    assert run(f"register ball.obj egg.STL --points 1000 {QUICK}").code == 0
    moved = trimesh.load("out/moved.ply")
    assert moved.is_watertight and len(moved.faces) == len(ball.faces)
    np.testing.assert_allclose(moved.extents, [4, 2, 2], rtol=0.12)


@pytest.mark.parametrize("mode", ["L", "RGB", "P", "transparent", "16 bits"])
def test_an_image_is_mass_where_it_is_dark(tmp_path, mode):
    pixels = np.full((10, 20), 255, np.uint8)
    pixels[:2, 15:] = 0
    special = {
        "transparent": np.dstack([0 * pixels, 255 - pixels]),
        "16 bits": pixels.astype(np.uint16) * 200 + 300,
    }
    image = (
        Image.fromarray(special[mode]) if mode in special else Image.fromarray(pixels).convert(mode)
    )
    image.save(tmp_path / "corner.png")
    points = read_shape(tmp_path / "corner.png", 2000).points
    np.testing.assert_allclose([points.min(0), points.max(0)], [[0.75, 0.4], [1, 0.5]], atol=0.005)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("a.csv loans.csv", "has the coordinates"),
        ("a.csv gap.csv", "data row 2"),
        ("a.csv b.csv --column name", "does not hold numbers"),
        ("a.csv b.csv --weights mass", "Neither file"),
        ("a.csv blank.png", "blank"),
        ("a.csv junk.png", "not an image"),
        ("a.csv junk.ply", "Cannot read a shape"),
        ("a.csv b.csv --sigma 0", "sigma"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, tables, arguments, words):
    Path("gap.csv").write_text("east,north\n1,2\n3,\n5,6\n")
    Image.new("L", (4, 4), 255).save("blank.png")
    for name in "junk.png", "junk.ply":
        Path(name).write_text("junk")
    done = run(f"register {arguments} --out out")
    assert done.code == 2 and words in done.err and not Path("out").exists()


def test_an_input_is_never_written_over(run, tables):
    Path("a.csv").rename("moved.csv")
    assert "overwrite" in run("register moved.csv b.csv --out .").err


def test_an_earlier_animation_does_not_stay_beside_a_new_map(run, tables):
    Path("out").mkdir()
    Path("out/flow.gif").touch()
    assert run(f"register a.csv b.csv {QUICK}").code == 0
    assert not Path("out/flow.gif").exists()


def test_an_error_in_reading_names_the_file(run, tables):
    assert run(f"register a.csv b.csv --id name {QUICK}").err.startswith("mutatis: b.csv: ")

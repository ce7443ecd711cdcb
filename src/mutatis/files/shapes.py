"""Points from meshes, density images and NumPy files."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError
from mutatis.extras import require
from mutatis.files._source import read_bytes

_MESHES = {".ply", ".obj", ".stl", ".off", ".glb", ".xyz"}
_IMAGES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp"}
SUFFIXES = {*_MESHES, *_IMAGES, ".npy"}
MOST_DRAWN = 2_000_000
_MOST_PIXELS = 50_000_000


class Mesh(NamedTuple):
    vertices: Floats
    faces: Ints

    def as_ply(self) -> bytes:
        """In single precision, as the format's readers expect."""
        return require("trimesh").Trimesh(*self, process=False).export(file_type="ply")


class Shape(NamedTuple):
    points: Floats
    mesh: Mesh | None = None


def read_shape(path: str | Path, count: int = 5000, random_state: int = 0) -> Shape:
    """Read a shape, by the file's suffix.

    A mesh (PLY, OBJ, STL, OFF, GLB) gives `count` points spread evenly over its surface. An image
    gives `count` points, more where it is darker, with y upward and its longer side of length 1.
    A file of points (XYZ, NPY, or PLY without faces) gives them all.
    """
    path = Path(path)
    suffix, rng = path.suffix.lower(), np.random.default_rng(random_state)
    if suffix not in SUFFIXES:
        raise InputError(f"{str(path)!r} is no shape. Give one of {', '.join(sorted(SUFFIXES))}.")
    if not 0 < count <= MOST_DRAWN:
        raise InputError(f"Cannot draw {count:,} points. Ask for 1 to {MOST_DRAWN:,}.")
    stream = io.BytesIO(read_bytes(path))
    if suffix in _MESHES:
        require("trimesh")
    try:
        if suffix in _IMAGES:
            return Shape(_from_image(stream, count, rng))
        shape = _from_mesh(stream, suffix, count, rng) if suffix in _MESHES else _from_array(stream)
        if not shape.points.size or not np.isfinite(shape.points).all():
            raise ValueError("it has no points, or some are not finite")
    except MemoryError:
        raise
    except Exception as error:  # each format's parser has its own
        reason = "not an image" if type(error).__name__ == "UnidentifiedImageError" else error
        raise InputError(
            f"Cannot read a shape in {str(path)!r}: {reason}. Export it again."
        ) from error
    return shape


def _from_array(stream: io.BytesIO) -> Shape:
    array = np.lib.format.read_array(stream, allow_pickle=False)
    if array.ndim not in (1, 2) or array.dtype.kind not in "iuf":
        raise ValueError(
            f"it holds {array.dtype} of shape {array.shape}, not numbers of shape (n, d)"
        )
    return Shape(array.astype(float).reshape(len(array), -1))


def _from_mesh(stream: io.BytesIO, suffix: str, count: int, rng: np.random.Generator) -> Shape:
    trimesh = require("trimesh")
    loaded = trimesh.load_scene(stream, file_type=suffix[1:], process=False).to_geometry()
    vertices = np.array(loaded.vertices, float)
    if not len(getattr(loaded, "faces", ())):
        return Shape(vertices)
    if not loaded.area > 0:
        raise ValueError("its faces have no area")
    points = trimesh.sample.sample_surface(loaded, count, seed=int(rng.integers(2**31)))[0]
    return Shape(np.array(points), Mesh(vertices, np.array(loaded.faces)))


def _from_image(stream: io.BytesIO, count: int, rng: np.random.Generator) -> Floats:
    from PIL import Image, ImageOps

    opened = Image.open(stream)
    if opened.width * opened.height > _MOST_PIXELS:
        raise ValueError(f"it has over {_MOST_PIXELS:,} pixels")
    image = ImageOps.exif_transpose(opened)
    if image.mode[0] in "IF":  # conversion would clip these at 255
        levels = np.asarray(image, float)
        darkness = levels.max() - levels
    else:
        grey, opacity = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA"), float), 2, 0)
        darkness = (255 - grey) * opacity
    if not darkness.sum() > 0:
        raise ValueError("it is blank, and dark is what counts as mass")
    pixels = rng.choice(darkness.size, count, p=darkness[::-1].ravel() / darkness.sum())
    corners = np.column_stack(np.divmod(pixels, image.width)[::-1])
    return (corners + rng.random((count, 2))) / max(image.size)

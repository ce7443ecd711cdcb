"""A flow as a row of snapshots, or as an animation."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from mutatis.arrays import Floats
from mutatis.report.drawing import TEXT

_TARGET = "#c3ccd4"
_PANEL = 2.6  # inches
_FRAME_MILLISECONDS, _PAUSE_MILLISECONDS = 70, 1000


class View:
    """One camera and one colour for each point, for every moment of a flow."""

    def __init__(self, moments: Sequence[Floats], target: Floats) -> None:
        self.axes = _camera(np.vstack([moments[0], target]))
        seen = np.vstack([points @ self.axes[:, :2] for points in (*moments, target)])
        self.low, self.high = np.quantile(seen, [0.001, 0.999], axis=0)
        self.target = target
        across = (moments[0] @ self.axes[:, :2]).sum(axis=1)
        self.colours = colormaps["viridis"](np.argsort(np.argsort(across)) / len(across))

    def draw(self, axes: Axes, points: Floats, title: str) -> None:
        """The target is grey; moved points keep the colour of where they began."""
        size = float(np.clip(5000 / len(points), 1.2, 12))
        goal = self.target @ self.axes
        axes.scatter(goal[:, 0], goal[:, 1], s=size, c=_TARGET, lw=0)
        seen = points @ self.axes
        order = np.argsort(seen[:, 2], kind="stable")  # nearer points hide farther ones
        axes.scatter(seen[order, 0], seen[order, 1], s=size, c=self.colours[order], lw=0)
        middle, half = (self.low + self.high) / 2, 0.54 * (self.high - self.low).max() or 1.0
        axes.set(
            xlim=(middle[0] - half, middle[0] + half), ylim=(middle[1] - half, middle[1] + half)
        )
        axes.set_aspect("equal")
        axes.set_axis_off()
        axes.set_title(title, **TEXT)


def snapshots(moments: Sequence[Floats], target: Floats) -> bytes:
    """A PNG with a panel for each of the evenly spaced moments."""
    view = View(moments, target)
    figure = Figure((_PANEL * len(moments), _PANEL + 0.2), layout="constrained")
    for k, axes in enumerate(figure.subplots(1, len(moments))):
        view.draw(axes, moments[k], f"t = {k / (len(moments) - 1):.2f}")
    return _encoded(_picture(figure), format="png", optimize=True)


def animation(moments: Sequence[Floats], target: Floats) -> bytes:
    """A GIF with a frame for each moment."""
    view, frames = View(moments, target), []
    for k, points in enumerate(moments):
        figure = Figure((1.6 * _PANEL, 1.6 * _PANEL))
        view.draw(figure.add_axes((0, 0, 1, 0.93)), points, f"t = {k / (len(moments) - 1):.2f}")
        frames.append(_picture(figure))
    times = [_PAUSE_MILLISECONDS, *[_FRAME_MILLISECONDS] * (len(frames) - 2), _PAUSE_MILLISECONDS]
    return _encoded(
        frames[0], format="gif", save_all=True, append_images=frames[1:], duration=times, loop=0
    )


def _camera(points: Floats) -> Floats:
    """Right, up and toward the viewer, as columns: the first axes, or the principal ones."""
    dimension = points.shape[1]
    if dimension <= 3:
        return np.eye(dimension, 3)
    return np.linalg.eigh(np.cov(points.T))[1][:, :-4:-1]


def _picture(figure: Figure) -> Image.Image:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    return Image.open(buffer).convert("RGB").quantize(128)


def _encoded(picture: Image.Image, **options: Any) -> bytes:
    picture.save(buffer := io.BytesIO(), **options)
    return buffer.getvalue()

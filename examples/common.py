"""What the examples share: their arguments, their colours, and how a figure is written."""

import argparse
import io
from pathlib import Path

from matplotlib.collections import LineCollection
from PIL import Image

# Told apart with any kind of colour vision. Markers differ too.
RED, BLUE, GREEN, GREY = "#d55e00", "#0072b2", "#009e73", "#55626f"


def parser(description, *, reads_data=True):
    arguments = argparse.ArgumentParser(description=description)
    if reads_data:
        arguments.add_argument("data", type=_folder, help="the folder of CSV files")
    arguments.add_argument("--out", type=Path, default=Path("out"), help="the folder to write in")
    return arguments


def write(figure, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture := io.BytesIO(), dpi=90)
    Image.open(picture).convert("RGB").quantize(128).save(path, optimize=True)  # a smaller file
    print(f"Wrote {path}")


def draw_moves(axes, own, moved, others, names, *, back=False):
    """Points of one group, lines to their counterfactuals, and the group they are moved to."""
    lines = list(zip(own.to_numpy(), moved.to_numpy(), strict=True))
    axes.add_collection(LineCollection(lines, colors="0.85", linewidths=0.5, zorder=0))
    first, second = (RED, "o"), (BLUE, "s")
    looks = [*((second, first) if back else (first, second)), (GREEN, "^")]
    for cloud, (colour, marker), name in zip((own, others, moved), looks, names, strict=True):
        axes.scatter(*cloud.to_numpy().T, s=10, c=colour, marker=marker, lw=0, label=name)
    axes.set(xlabel=own.columns[0], ylabel=own.columns[1])


def _folder(text):
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {text!r}")
    return Path(text)

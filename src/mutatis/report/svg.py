"""A figure as SVG to put inside a page."""

import io
import re
import threading
import warnings
from collections.abc import Callable

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

# Inches. A figure this narrow stays legible when a phone shrinks it.
_WIDTH = 4.15
_SIDE, _TOP, _BOTTOM = 0.2, 0.09, 0.46
_ROW = 0.38
_PLOT, _PLOT_LEFT = 2.4, 0.72
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
# Matplotlib takes SVG options from its process-wide settings only, so they are lent and restored.
_SETTINGS_LOCK = threading.Lock()


def inline_svg(draw: Callable[[Axes], object], description: str) -> Markup:
    with _SETTINGS_LOCK, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has more fonts
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": description})
        figure = Figure()
        draw(axes := figure.add_axes((0, 0, 1, 1)))
        _fit(figure, axes)
        buffer = io.StringIO()
        FigureCanvasSVG(figure).print_svg(buffer, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
    # Group ids would repeat from one figure to the next, and the style rule is for every element.
    drawing = re.sub(r'(?<=<g) id="[^"]*"|<style.*?</style>', "", buffer.getvalue())
    opening = Markup('<svg role="img" aria-label="{}"').format(description)
    return opening + Markup(drawing.partition("<svg")[2])


def _fit(figure: Figure, axes: Axes) -> None:
    """Fixed margins, as measuring the text would cost more than drawing it."""
    is_plot = bool(axes.get_ylabel())
    left = _PLOT_LEFT if is_plot else _SIDE
    inner = _PLOT if is_plot else _ROW * abs(axes.get_ylim()[1] - axes.get_ylim()[0])
    height = _BOTTOM + inner + _TOP
    figure.set_size_inches(_WIDTH, height)
    axes.set_position(
        (left / _WIDTH, _BOTTOM / height, 1 - (left + _SIDE) / _WIDTH, inner / height)
    )

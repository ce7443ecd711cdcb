"""A treatment effect's balance plot, and its files."""

import io
import json
import warnings
from collections.abc import Iterable
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mutatis.causal.effects import Effect
from mutatis.causal.effects.diagnostics import BALANCED
from mutatis.files import csv_text, write_files
from mutatis.formats import printable, shortened
from mutatis.report.drawing import INK, MUTED, RULE, STRONG, TEXT, style_axis

__all__ = ["balance_plot", "save_effect"]

FILES = ("effect.json", "balance.csv", "balance.png", "people.csv")
_MOST_TERMS = 30


def balance_plot(effect: Effect, axes: Axes | None = None) -> Figure:
    """Each term's standardised difference before and after adjustment, the 30 largest at most.

    Parameters
    ----------
    effect : Effect
    axes : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
    """
    terms = effect.to_dict()["balance"]
    rows = sorted(terms, key=lambda row: max(abs(row["before"]), abs(row["after"])))[-_MOST_TERMS:]
    axes = axes or Figure(figsize=(6.4, 1.5 + 0.26 * len(rows)), layout="constrained").subplots()
    places = range(len(rows))
    before, after = ([row[when] for row in rows] for when in ("before", "after"))
    axes.axvspan(-BALANCED, BALANCED, color=RULE, alpha=0.4, linewidth=0)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.hlines(places, before, after, RULE, linewidth=1)
    axes.plot(before, places, "o", color=MUTED, fillstyle="none", label="Before")
    axes.plot(after, places, "o", color=STRONG, label="After")
    names = [" = ".join(str(row[key]) for key in ("column", "level") if row[key]) for row in rows]
    axes.set_yticks(places, [shortened(printable(name), 40) for name in names], **TEXT)
    axes.set_ylim(-0.6, max(len(rows), 1) - 0.4)
    axes.tick_params("y", length=0)
    style_axis(axes, "x", "Treated minus control, in standard deviations")
    shown = f": {len(rows)} of {len(terms):,} terms" if len(rows) < len(terms) else ""
    axes.set_title(f"Balance{shown}" if rows else "No covariates", loc="left", **TEXT)
    axes.legend(fontsize=8.5, frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def save_effect(effect: Effect, folder: str | Path, *, inputs: Iterable[Path] = ()) -> None:
    """Write effect.json, balance.csv, balance.png and people.csv: all or none.

    Parameters
    ----------
    effect : Effect
    folder : str or Path
    inputs : iterable of Path
        Files that must not be written over.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # balance.csv has the names too
        balance_plot(effect).savefig(picture := io.BytesIO(), format="png", dpi=120)
    summary = json.dumps(effect.to_dict(), indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    contents: list[str | bytes]
    contents = [summary, csv_text(effect.balance), picture.getvalue(), csv_text(effect.people)]
    paths = [Path(folder) / name for name in FILES]
    write_files(dict(zip(paths, contents, strict=True)), inputs=inputs)

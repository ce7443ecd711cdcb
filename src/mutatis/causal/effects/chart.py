"""The balance plot of an effect."""

import io
import warnings
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mutatis.causal.effects.diagnostics import BALANCED, Balance
from mutatis.formats import printable, shortened

_MOST_TERMS = 30


def balance_plot(terms: Sequence[Balance], axes: Axes | None = None) -> Figure:
    rows = sorted(terms, key=lambda row: max(abs(row.before), abs(row.after)))[-_MOST_TERMS:]
    axes = axes or Figure(figsize=(7, 1.5 + 0.26 * len(rows)), layout="constrained").subplots()
    places, before, after = range(len(rows)), [r.before for r in rows], [r.after for r in rows]
    axes.axvspan(-BALANCED, BALANCED, color="0.92", linewidth=0)
    axes.axvline(0, color="0.1", linewidth=0.8)
    axes.hlines(places, before, after, "0.8", linewidth=1)
    axes.plot(before, places, "o", color="0.4", fillstyle="none", label="Before")
    axes.plot(after, places, "o", label="After")
    names = [shortened(printable(_name(row)), 40) for row in rows]
    # Names come from the user's table, where a dollar sign is no formula.
    axes.set_yticks(places, names, fontsize=9, parse_math=False, usetex=False)
    axes.set_ylim(-0.6, max(len(rows), 1) - 0.4)
    axes.set_xlabel("Treated minus control, in standard deviations")
    axes.spines[["top", "right"]].set_visible(False)
    shown = f": {len(rows)} of {len(terms):,} terms" if len(rows) < len(terms) else ""
    axes.set_title(f"Balance{shown}" if rows else "No covariates", loc="left", fontsize=10)
    axes.legend(fontsize=9, frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def balance_png(terms: Sequence[Balance]) -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # balance.csv has the names too
        balance_plot(terms).savefig(picture := io.BytesIO(), format="png", dpi=120)
    return picture.getvalue()


def _name(row: Balance) -> str:
    return str(row.column) if row.level is None else f"{row.column} = {row.level}"

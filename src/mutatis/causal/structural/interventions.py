"""Read what `do` asks for."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from mutatis.causal.structural.cells import floats_of
from mutatis.causal.structural.network import Cells, Network
from mutatis.errors import InputError
from mutatis.tables.frames import Frame


def read_intervention(
    network: Network, do: Mapping[str, Any], count: int, frame: Frame | None, own: Cells
) -> Cells:
    """A value for each of `count` rows, which the columns of `frame` must be able to hold."""
    settings: Cells = {}
    for name, given in do.items():
        column = network.columns[name]
        values = floats_of(column, given, "given in do")
        if is_list_like(given) and len(values) != count:
            raise InputError(
                f"do gives {len(values):,} values of {name!r} for {count:,} rows. "
                "Give one value, or one for each row."
            )
        values = np.broadcast_to(values, count).copy()
        if (np.isnan(values) & ~np.isnan(own.get(name, 0.0))).any():
            raise InputError(f"do gives {name!r} a missing value. Give each row a value to take.")
        integers = frame is not None and frame.get_column(name).dtype.is_integer()
        if integers and (fractions := values[values % 1 > 0]).size:
            raise InputError(
                f"do sets {name!r} to {fractions[0]}, and that column holds integers. "
                "Give a whole number, or convert the column to floats."
            )
        settings[name] = values
    return settings

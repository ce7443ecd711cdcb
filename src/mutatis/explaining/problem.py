"""A model, its data and the caller's rules, made ready for the search."""

from dataclasses import replace
from typing import Any

import numpy as np

from mutatis.errors import InputError
from mutatis.explaining.axes import MOST_COLUMNS, axis, feature
from mutatis.explaining.codes import read_as_categories
from mutatis.explaining.consequences import Consequences, nodes
from mutatis.explaining.peers import Peers
from mutatis.explaining.rules import Rules
from mutatis.explaining.search import SCATTERED
from mutatis.explaining.verdicts import Judge
from mutatis.tables.features import read_cells
from mutatis.tables.frames import Frame, listing, require_columns
from mutatis.tables.models import UserModel

_SAMPLE_ROWS = 5_000
_BUDGET, _BUDGET_PER_COLUMN = 5_000, 250
_BATCH_CELLS = 4_000_000  # of one round's candidates


class Problem:
    """
    Attributes
    ----------
    columns : those that describe people. The first of them are the `axes`, which can change.
    budget : the most candidates for each answer.
    batch_size : how many people to search for at once.
    """

    def __init__(self, model: Any, rows: Frame, data: Frame, rules: Rules, **meaning: Any) -> None:
        rules.check(rows, data)
        self.rules = rules = _with_codes(rules, model)
        if (inputs := getattr(model, "feature_names_in_", None)) is not None:
            require_columns(rows, list(inputs), "an input of the model")
        sample = _sample(data, rows, rules.random_state)
        asked = UserModel(
            model, sample, **meaning, not_inputs=rules.ignore, perhaps_inputs=rules.fixed
        )
        self.judge = Judge(asked, meaning["favorable"], meaning["threshold"])
        matters = {*(self.judge.inputs or sample.columns), *nodes(rules.scm), *rules.fixed}
        names = sorted(matters.intersection(sample.columns).difference(rules.ignore), key=str)
        features = [column for name in names if (column := feature(name, rows, data, rules))]
        moving = [column for column in features if column.name not in rules.fixed]
        _check_width(len(moving), rules)
        self.columns = [*moving, *(column for column in features if column.name in rules.fixed)]
        self.axes = [axis(column, rows, data, rules) for column in moving]
        names = [column.name for column in moving]
        self.consequences = Consequences(rules.scm, names, rules.indirect, rows.columns)
        self.peers = Peers(self.columns, read_cells(sample, self.columns), self.judge.accepted)
        self.budget = rules.budget or max(_BUDGET, _BUDGET_PER_COLUMN * len(moving))
        probes = max(SCATTERED, 3 * sum(len(axis.landmarks) + 2 for axis in self.axes))
        # Each call of the model has a fixed cost for each column, so wide rows get more room.
        room = _BATCH_CELLS * min(max(1, len(moving) // 40), 4)
        self.batch_size = max(1, room // (probes * max(len(rows.columns), 8)))


def _with_codes(rules: Rules, model: Any) -> Rules:
    """A column that the caller treats as a quantity stays one."""
    quantities = {*rules.increase_only, *rules.decrease_only, *rules.ranges, *nodes(rules.scm)}
    return replace(rules, codes=[n for n in read_as_categories(model) if n not in quantities])


def _sample(data: Frame, rows: Frame, seed: int) -> Frame:
    """Some of the data, laid out as the rows are."""
    shared = [data.columns.index(name) for name in rows.columns if name in data.columns]
    if not shared:
        raise InputError(
            f"The rows ({listing(rows.columns)}) and the data ({listing(data.columns)}) have "
            "no column in common. Give two tables with the model's inputs."
        )
    drawn = np.random.default_rng(seed).permutation(len(data))[:_SAMPLE_ROWS]
    return data[np.sort(drawn)][:, shared]


def _check_width(count: int, rules: Rules) -> None:
    if not count:
        raise InputError(
            f"No column is left to change: the model reads only fixed or ignored ones "
            f"({listing([*rules.fixed, *rules.ignore])}), identifiers and free text. Free a column."
        )
    if count > MOST_COLUMNS:
        raise InputError(
            f"{count:,} columns could change, and the search takes {MOST_COLUMNS}. "
            "Make those that people cannot act on fixed."
        )

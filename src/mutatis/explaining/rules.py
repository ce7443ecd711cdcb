"""What the caller says may change, and at what cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mutatis.arguments import whole_number
from mutatis.errors import InputError
from mutatis.tables.frames import Frame, as_list, require_columns

MOST_ROWS = 1_000_000
MOST_ANSWERS = 20
LEAST_BUDGET = 100


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The parameters of `recourse`, which documents them."""

    fixed: list[str]
    ignore: list[str]
    indirect: list[str]
    increase_only: list[str]
    decrease_only: list[str]
    categorical: list[str]
    ordered: Mapping[str, Sequence[Any]]
    ranges: Mapping[str, Sequence[Any]]
    costs: Mapping[str, float]
    change_cost: float
    max_changes: int | None
    plausibility: float | None
    n_answers: int
    budget: int | None
    scm: Any
    count_consequences: bool
    random_state: int
    codes: Sequence[str] = ()  # the columns that the model reads as categories

    def check(self, rows: Frame, data: Frame) -> None:
        if len(rows) > MOST_ROWS:
            raise InputError(
                f"There are {len(rows):,} rows, and recourse takes {MOST_ROWS:,} at a time. "
                "Pass them in parts: an answer does not depend on the other rows."
            )
        if not len(data):
            raise InputError("`data` has no rows. Give the table that the model learnt from.")
        self._check_names(rows, data)
        self._check_numbers()
        if self.scm is None and (self.indirect or self.count_consequences):
            raise InputError(
                "`indirect` and `count_consequences` need a causal model. "
                "Give scm=, or --edge on the command line."
            )

    def _check_names(self, rows: Frame, data: Frame) -> None:
        for option in "ordered", "ranges", "costs":
            if not isinstance(given := getattr(self, option), Mapping):
                raise InputError(f"{option} is {given!r}. Give a dict with columns as its keys.")
        for option in "fixed", "ignore":
            absent = [name for name in getattr(self, option) if name not in data.columns]
            require_columns(rows, absent, f"given in {option}")
        moving = "indirect", "increase_only", "decrease_only", "ranges", "costs"
        for option in *moving, "categorical", "ordered":
            for table in rows, data:
                require_columns(table, as_list(getattr(self, option)), f"given in {option}")
        for name in self.increase_only:
            if name in self.decrease_only:
                raise InputError(
                    f"Column {name!r} is both increase_only and decrease_only. "
                    "Choose one, or make it fixed."
                )

    def _check_numbers(self) -> None:
        whole_number("n_answers", self.n_answers, 1, MOST_ANSWERS)
        whole_number("random_state", self.random_state, 0)
        if self.budget is not None:
            whole_number("budget", self.budget, LEAST_BUDGET)
        if self.max_changes is not None:
            whole_number("max_changes", self.max_changes, 1)
        for name, cost in self.costs.items():
            if not (_is_finite(cost) and cost > 0):
                raise InputError(
                    f"The cost of column {name!r} is {cost!r}. "
                    "Give a positive number, or make the column fixed."
                )
        if not (_is_finite(self.change_cost) and self.change_cost >= 0):
            raise InputError(f"change_cost is {self.change_cost!r}. Give a number from 0.")
        share = self.plausibility
        if share is not None and not (_is_finite(share) and 0 < share < 1):
            raise InputError(f"plausibility is {share!r}. Give a share between 0 and 1, as 0.05.")


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and bool(np.isfinite(float(value)))

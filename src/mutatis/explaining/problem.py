"""A model, its data and the caller's rules, and the search's view of some people under them."""

from functools import cached_property
from typing import Any

import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.errors import InputError
from mutatis.explaining.axes import MOST_COLUMNS, axis, feature
from mutatis.explaining.peers import Peers
from mutatis.explaining.rules import Rules
from mutatis.explaining.search import SCATTERED, diverse
from mutatis.explaining.space import Space
from mutatis.explaining.trials import Trials
from mutatis.explaining.verdicts import Judge
from mutatis.explaining.worlds import Worlds, nodes, read
from mutatis.progress import Report
from mutatis.tables.columns import describe, differ
from mutatis.tables.frames import Frame, listing, require_columns

_SAMPLE_ROWS = 5_000
_BATCH_CELLS = 4_000_000  # of one round's candidates


class Problem:
    """
    Attributes
    ----------
    columns : those that describe people. The first of them are the `axes`, which can change.
    batch_size : how many people to search for at once.
    """

    def __init__(self, model: Any, rows: Frame, data: Frame, rules: Rules, **meaning: Any) -> None:
        rules.check(rows, data)
        self.rules = rules
        if (inputs := getattr(model, "feature_names_in_", None)) is not None:
            require_columns(rows, list(inputs), "an input of the model")
        shared = [name for name in rows.columns if name in data.columns]
        if not shared:
            raise InputError(
                f"The rows ({listing(rows.columns)}) and the data ({listing(data.columns)}) have "
                "no column in common. Give two tables with the model's inputs."
            )
        drawn = np.sort(
            np.random.default_rng(rules.random_state).permutation(len(data))[:_SAMPLE_ROWS]
        )
        sample = data[drawn][:, [data.columns.index(name) for name in shared]]
        self.judge = Judge(
            model, sample, **meaning, not_inputs=rules.ignore, perhaps_inputs=rules.fixed
        )
        matters = {*(self.judge.inputs or shared), *nodes(rules.scm), *rules.fixed}
        names = sorted(matters.intersection(shared).difference(rules.ignore), key=str)
        features = [c for name in names if (c := feature(name, rows, data, rules))]
        moving = [column for column in features if column.name not in rules.fixed]
        _check_width(len(moving), rules)
        self.columns = [*moving, *(column for column in features if column.name in rules.fixed)]
        self.axes = [
            axis(column, column.read(data.get_column(name)), rows.get_column(name), rules)
            for column in moving
            for name in [column.name]
        ]
        self.worlds = Worlds(moving, rules.scm, rules.indirect, rows.columns)
        self.peers = Peers(self.columns, read(sample, self.columns), self.judge.accepted)
        probes = max(SCATTERED, 3 * sum(len(axis.landmarks) + 2 for axis in self.axes))
        self.batch_size = max(1, _BATCH_CELLS // (probes * max(len(self.axes), 4)))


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


class Batch:
    """Some refused people."""

    def __init__(self, problem: Problem, people: Frame, report: Report) -> None:
        self.problem, self.people, self.report = problem, people, report
        self.cells = read(people, problem.columns)
        axes, rules = problem.axes, problem.rules
        own = self.cells[:, : len(axes)]
        self.space = Space.around(own, axes, self._barred(), rules.change_cost, rules.max_changes)

    def search(self) -> Trials:
        """Answers that the model's own decision confirms."""
        judge = self.problem.judge
        found = self._search()
        confirmed = judge.accepts(self.after(found.who, found.values))
        if not confirmed.all() and not judge.is_careful:  # its scores misled about its decisions
            judge.is_careful = True
            return self.search()
        return found.take(confirmed)

    def after(self, who: Ints, values: Floats) -> Frame:
        return self.problem.worlds.after(self.people, self.space.own, who, values)

    def _search(self) -> Trials:
        axes, rules = self.problem.axes, self.problem.rules
        return diverse(
            self.space.without(np.array([axis.column.name in rules.indirect for axis in axes])),
            self._judged,
            self.problem.peers.accepted_near(self.cells)[..., : len(axes)],
            count=rules.n_answers,
            budget=rules.budget,
            has_scores=self.problem.judge.has_scores,
            seed=rules.random_state,
        )

    def _judged(self, who: Ints, values: Floats) -> tuple[Mask, Floats, Floats]:
        self.report("")
        problem, frame, extra = self.problem, self.after(who, values), np.zeros(len(who))
        valid, margins = problem.judge(frame)
        final = self._with_consequences(frame, values)
        if not problem.judge.has_scores:
            fixed = self.cells[who, len(problem.axes) :]
            margins = problem.peers.guessed_margins(np.hstack([final, fixed]))
        if problem.worlds.reached:
            lawful = self._keeps_limits(who, final) & self._keeps_fixed(who, frame)
            valid, margins = valid & lawful, np.where(lawful, margins, np.nan)
            if problem.rules.count_consequences:
                extra = (self.space.costs(who, final) - self.space.costs(who, values)).sum(axis=1)
        if problem.rules.plausibility is not None and len(rows := np.flatnonzero(valid)):
            distances = problem.peers.remoteness(read(frame[rows], problem.columns))
            valid[rows] = distances <= self._furthest[who[rows]]
        return valid, margins, extra

    def _with_consequences(self, frame: Frame, values: Floats) -> Floats:
        final = values.copy()
        for k, column in enumerate(self.problem.worlds.columns):
            if column.name in self.problem.worlds.reached:
                final[:, k] = column.read(frame.get_column(column.name))
        return final

    def _keeps_limits(self, who: Ints, final: Floats) -> Mask:
        """The caller's limits bind consequences. The span of the data binds only actions."""
        own, broken = self.space.own[who], np.zeros(final.shape, bool)
        for k, along in enumerate(self.problem.axes):
            cells, (low, high) = final[:, k], along.limits
            if not along.is_category:
                broken[:, k] = (cells < low) | (cells > high)
                broken[:, k] |= along.direction * (cells - own[:, k]) < 0
            elif along.column.name in self.problem.rules.ranges:
                broken[:, k] = ~np.isin(cells, along.landmarks)
        return ~(broken & differ(final, own)).any(axis=1)

    def _keeps_fixed(self, who: Ints, frame: Frame) -> Mask:
        kept = np.ones(len(who), bool)
        for name in self.problem.worlds.reached.intersection(self.problem.rules.fixed):
            own = self.people.get_column(name)
            column = describe(own)
            kept &= ~differ(column.read(own)[who], column.read(frame.get_column(name)))
        return kept

    def _barred(self) -> dict[int, Mask]:
        problem = self.problem
        fixed = range(len(problem.axes), len(problem.columns))
        return {
            k: np.any([problem.peers.foreign_levels(k, f, self.cells) for f in fixed], axis=0)
            for k, along in enumerate(problem.axes)
            if fixed and along.is_category and along.column.name not in problem.rules.ranges
        }

    @cached_property
    def _furthest(self) -> Floats:
        return self.problem.peers.furthest_allowed(self.cells, self.problem.rules.plausibility or 0)

"""Some refused people: what is open to them, and the verdict on each candidate."""

from functools import cached_property

import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.explaining.candidates import Writer, gathered
from mutatis.explaining.problem import Problem
from mutatis.explaining.search import diverse
from mutatis.explaining.space import Space
from mutatis.explaining.trials import Trials
from mutatis.progress import Report
from mutatis.tables.columns import describe, differ
from mutatis.tables.features import read_cells
from mutatis.tables.frames import Frame


class Batch:
    def __init__(self, problem: Problem, people: Frame, report: Report) -> None:
        self.problem, self.people, self.report = problem, people, report
        self.cells = read_cells(people, problem.columns)
        axes, rules = problem.axes, problem.rules
        own = self.cells[:, : len(axes)]
        self.writer = Writer(people, problem.columns[: len(axes)])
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
        """The rows as they would be after the actions."""
        before, changed = gathered(self.people, who), self.space.changed(who, values)
        acted = self.writer.write(before, who, values, changed)
        return self.problem.consequences.follow(before, acted, changed)

    def _search(self) -> Trials:
        axes, rules = self.problem.axes, self.problem.rules
        return diverse(
            self.space.without(np.array([axis.column.name in rules.indirect for axis in axes])),
            self._judged,
            self.problem.peers.accepted_near(self.cells)[..., : len(axes)],
            count=rules.n_answers,
            budget=self.problem.budget,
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
        if problem.consequences.reached:
            lawful = self._keeps_limits(who, final) & self._keeps_fixed(who, frame)
            valid, margins = valid & lawful, np.where(lawful, margins, np.nan)
            if problem.rules.count_consequences:
                extra = (self.space.costs(who, final) - self.space.costs(who, values)).sum(axis=1)
        if problem.rules.plausibility is not None and len(rows := np.flatnonzero(valid)):
            distances = problem.peers.remoteness(read_cells(frame[rows], problem.columns))
            valid[rows] = distances <= self._furthest[who[rows]]
        return valid, margins, extra

    def _with_consequences(self, frame: Frame, values: Floats) -> Floats:
        final = values.copy()
        for k, column in enumerate(self.writer.columns):
            if column.name in self.problem.consequences.reached:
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
            elif k in self.space.barred:
                levels = np.nan_to_num(cells).astype(int)
                broken[:, k] = self.space.barred[k][who, levels]
        return ~(broken & differ(final, own)).any(axis=1)

    def _keeps_fixed(self, who: Ints, frame: Frame) -> Mask:
        kept = np.ones(len(who), bool)
        for name in self.problem.consequences.reached.intersection(self.problem.rules.fixed):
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

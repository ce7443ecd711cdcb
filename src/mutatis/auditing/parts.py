"""What is worked out for each part of a folder, from models that were fitted on a sample."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.auditing import overlap
from mutatis.counterfactuals import TransportCounterfactuals
from mutatis.counterfactuals.evidence import Evidence
from mutatis.errors import InputError
from mutatis.files.folders import Part, Reader
from mutatis.pairwise.duplicates import lots
from mutatis.tables.columns import UNSEEN
from mutatis.tables.frames import as_frame


class Guessed(NamedTuple):
    """Of some members of a group, against another group."""

    rows: Ints
    keys: Floats  # as in `Guess`
    comparable: Mask


class PartResult(NamedTuple):
    outcomes: Floats  # for each row, like the next
    fingerprints: Floats  # equal where the features are
    guessed: dict[tuple[int, int], Guessed]


@contextmanager
def rows_counted(where: str) -> Iterator[None]:
    """Add to an error that names a row how the rows are counted."""
    try:
        yield
    except InputError as error:
        if re.search(r"\brow \d", str(error)):
            raise InputError(f"{error} Rows are counted {where}.") from error
        raise


@dataclass(frozen=True)
class PartAudit:
    reader: Reader
    names: set[str] | None  # the columns to read; a user's model gets them all
    model: TransportCounterfactuals
    evidence: Evidence
    sampled: Ints  # for each person of the sample, their row in the folder
    pairs: list[tuple[int, int]]

    def __call__(self, part: Part) -> PartResult:
        with rows_counted(f"from row {part.start:,} of the folder"):
            return self._result(part)

    def _result(self, part: Part) -> PartResult:
        frame, fitted = as_frame(self.reader.read(part, self.names)), self.evidence
        outcomes = (
            fitted.model(frame)
            if fitted.model
            else fitted.outcome.read(frame.get_column(fitted.outcome.column.name))
        )
        if fitted.outcome.kind == "classes" and (unseen := outcomes == UNSEEN).any():
            raise InputError(
                f"The model gave row {unseen.argmax()} a class that it gave nobody in the sample. "
                "Name the favorable class, or record the model's answers as a column."
            )
        population = fitted.population.of_other_rows(frame, outcomes, self.model.weights)
        in_sample = np.full(len(frame), -1)
        here = np.flatnonzero((part.start <= self.sampled) & (self.sampled < part.stop))
        in_sample[self.sampled[here] - part.start] = here
        evidence = fitted.extended(population, outcomes, in_sample[population.rows])
        fingerprints = np.zeros(len(frame))
        fingerprints[population.rows] = lots(population.people.values, 0)
        guessed = {
            (group, target): self._guessed(evidence, part, group, target)
            for group, target in self.pairs
            if len(population.members(group))
        }
        return PartResult(outcomes, fingerprints, guessed)

    def _guessed(self, evidence: Evidence, part: Part, group: int, target: int) -> Guessed:
        population = evidence.population
        members = population.members(group)
        matched = self.model.matched(population.people.take(members), target)
        return Guessed(
            part.start + population.rows[members],
            self.model.question(evidence, group, target).guess().keys,
            overlap.comparable(population, group, target, matched, self.evidence.population),
        )

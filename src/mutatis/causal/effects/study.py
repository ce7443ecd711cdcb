"""The rows of a study as arrays, with the models of treatment that several methods share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.causal.effects import learners
from mutatis.causal.effects.logistic import Logistic
from mutatis.causal.effects.terms import Term
from mutatis.pairwise.duplicates import distinct_rows


@dataclass(frozen=True, eq=False)
class Study:
    """Rows come in the order of a `Population`, so nothing depends on the table's own."""

    rows: Ints  # positions in the table
    treated: Mask
    outcome: Floats
    is_rate: bool
    terms: list[Term]
    covariates: Floats  # (rows, terms), in their own units
    random_state: int

    def take(self, kept: Mask) -> "Study":
        arrays = "rows", "treated", "outcome", "covariates"
        return replace(self, **{name: getattr(self, name)[kept] for name in arrays})

    def target(self, estimand: str) -> Mask:
        """The rows whose average effect is wanted."""
        return self.treated if estimand == "att" else np.ones_like(self.treated)

    @property
    def arms(self) -> tuple[Mask, Mask]:
        """The controls, then the treated."""
        return ~self.treated, self.treated

    @property
    def sign(self) -> Floats:
        return np.where(self.treated, 1.0, -1.0)

    @cached_property
    def cells(self) -> Ints:
        """Rows with equal covariates share a cell."""
        return distinct_rows(self.covariates)[1]

    @cached_property
    def logistic(self) -> Logistic:
        return Logistic.fit(self.covariates, self.treated)

    @cached_property
    def propensity(self) -> Floats:
        """Each row's chance of treatment, by flexible models that did not see the row."""
        return self._learner.chances()

    @cached_property
    def expected_control(self) -> learners.Means:
        return self._learner.means(self.outcome, ~self.treated)

    @cached_property
    def expected_treated(self) -> learners.Means:
        return self._learner.means(self.outcome, self.treated)

    @cached_property
    def _learner(self) -> learners.CrossFit:
        return learners.CrossFit(self.covariates, self.treated, self.random_state)

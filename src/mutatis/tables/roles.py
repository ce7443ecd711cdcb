"""What the user says about the columns of a table."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from joblib import parallel_config

from mutatis.arguments import whole_number
from mutatis.errors import InputError
from mutatis.jobs import thread_count
from mutatis.tables.codes import Scale
from mutatis.tables.frames import Frame, Names, as_list, require_columns


def using_jobs(n_jobs: int | None) -> AbstractContextManager[object]:
    """Make `n_jobs` the default of all the work in a block."""
    thread_count(n_jobs)  # refuses a wrong one
    return nullcontext() if n_jobs is None else parallel_config(n_jobs=n_jobs)


@dataclass(kw_only=True, eq=False, repr=False)
class Roles:
    """The parameters that audits and counterfactual models share.

    Parameters
    ----------
    group : str or list of str
        The protected column, or several whose combinations form the groups.
    hold : list of str
        Columns held fixed. People are compared only with others who have the same values.
    ignore : list of str
        Columns that play no part.
    features : list of str, optional
        The columns that count towards distance. By default, all those with no other role,
        except identifiers, free text, constants and restatements of the group or the outcome.
    weights : str, optional
        A column of sample weights.
    categorical : list of str
        Columns of codes, to be read as categories.
    ordered : dict, optional
        For a category column, its levels from lowest to highest.
    cuts : dict, optional
        For a numeric group or held column, the values at which a new band starts.
    compare : list, optional
        The groups to keep. By default, all.
    scale : {"robust", "standard", "rank", "none"}
        How numbers are scaled. "robust" is the z-score, except that a few extreme values
        neither set the scale nor count for their full distance.
    column_weights : dict, optional
        A factor on a column's differences, 1 by default.
    random_state : int, default 0
        Seeds every random choice.
    n_jobs : int, optional
        Threads for pairwise work; every core by default. With 1, no work goes to a cluster.
    device : str, default "cpu"
        A PyTorch device such as "cuda", for plans, flows and searches for neighbours.
    """

    group: Names
    hold: Names = ()
    ignore: Names = ()
    features: Names | None = None
    weights: str | None = None
    categorical: Names = ()
    ordered: Mapping[str, Sequence[Any]] | None = None
    cuts: Mapping[str, Sequence[float]] | None = None
    compare: Sequence[Any] | None = None
    scale: Scale = "robust"
    column_weights: Mapping[str, float] | None = None
    random_state: int = 0
    n_jobs: int | None = None
    device: str = "cpu"

    @property
    def _hardware(self) -> dict[str, Any]:
        return {"n_jobs": self.n_jobs, "device": self.device}

    def assigned(self, frame: Frame, others: Mapping[str, Any]) -> dict[str, str]:
        """The role of each column that was given one, here or in `others`."""
        if not as_list(self.group):
            raise InputError("No group column was given. Name the protected column as `group`.")
        whole_number("random_state", self.random_state, 0, 2**32 - 1)
        given = {"group": self.group, **others, "weights": self.weights, "held": self.hold}
        roles: dict[str, str] = {}
        for role, names in (given | {"feature": self.features, "ignored": self.ignore}).items():
            require_columns(frame, as_list(names), f"given as {role}")
            for name in as_list(names):
                harmless = role == "ignored" and roles.get(name) != "feature"
                if roles.setdefault(name, role) != role and not harmless:
                    raise InputError(
                        f"Column {name!r} is given as both {roles[name]} and {role}. Choose one."
                    )
        for option in "categorical", "ordered", "cuts", "column_weights":
            require_columns(frame, as_list(getattr(self, option)), f"given in {option}")
        for name in self.cuts or ():
            if roles.get(name) not in ("group", "held"):
                raise InputError(f"Column {name!r} has cuts but is no group or held column.")
        return roles

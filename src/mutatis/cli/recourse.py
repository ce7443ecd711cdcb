"""mutatis recourse."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mutatis.cli.assignments import number_lists, value_lists
from mutatis.cli.model_files import model_path
from mutatis.cli.options import (
    CausalOptions,
    Cluster,
    Several,
    Switch,
    Text,
    Values,
    on_cluster,
)
from mutatis.cli.printing import show, wrote_rows
from mutatis.errors import InputError

_SHOWN_ANSWERS = 3


@Parameter(name="*")
@dataclass(kw_only=True)
class RecourseOptions(CausalOptions):
    """
    Parameters
    ----------
    fixed
        A column that must not change. Repeatable. Give this, --group or --nothing-fixed.
    nothing_fixed
        Any column may change, protected ones too.
    favorable
        The good decision. Repeatable.
    threshold
        The score from which the outcome is favorable.
    lower_is_better
        Scores below the threshold are the favorable ones.
    increase_only
        A column that can only go up. Repeatable.
    decrease_only
        A column that can only go down. Repeatable.
    ranges
        COLUMN=LOW,HIGH, of which one may be empty, or COLUMN=LEVEL,LEVEL: what a column may be
        changed to. Repeatable.
    cost
        COLUMN=2 doubles the cost of changing a column. Repeatable.
    change_cost
        Added for each column changed.
    max_changes
        The most columns that an answer may act on.
    plausibility
        0.05 keeps answers as near to the data as all but the loneliest 5% of its rows.
    answers
        The most answers for each row.
    indirect
        A column that can follow from an action but cannot be acted on. Repeatable.
    count_consequences
        The cost covers the consequences of the actions too.
    ignore
        A column that plays no part, such as the true outcome. Repeatable.
    budget
        The most candidates tried for each answer. By default 5,000, and more on wide tables.
    """

    fixed: Several = None
    nothing_fixed: Switch = False
    favorable: Values = None
    threshold: float | None = None
    lower_is_better: Switch = False
    increase_only: Several = None
    decrease_only: Several = None
    ranges: Annotated[Several, Parameter(name="--range")] = None
    cost: Several = None
    change_cost: float = 0.0
    max_changes: int | None = None
    plausibility: float | None = None
    answers: Annotated[int, Parameter(alias="--n-answers")] = 1
    indirect: Several = None
    count_consequences: Switch = False
    ignore: Several = None
    budget: int | None = None

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _AS_THEY_ARE} | {
            "fixed": self.fixed or [],
            "ignore": self.with_id(self.ignore),
            "ranges": value_lists("--range", self.ranges),
            "ordered": value_lists("--order", self.order),
            "costs": {name: costs[-1] for name, costs in number_lists("--cost", self.cost).items()},
            "n_answers": self.answers,
        }


_AS_THEY_ARE = (
    *("favorable", "threshold", "lower_is_better", "increase_only", "decrease_only"),
    *("change_cost", "max_changes", "plausibility", "indirect", "count_consequences"),
    *("categorical", "budget", "random_state", "n_jobs"),
)


def recourse(
    file: Path,
    /,
    *,
    model: str,
    out: Path,
    person: Values = None,
    data: Path | None = None,
    group: Several = None,
    reference: Text = None,
    cut: Several = None,
    cluster: Cluster = None,
    options: RecourseOptions | None = None,
) -> None:
    """Find the cheapest changes after which a model accepts each row.

    Parameters
    ----------
    file
        A CSV, Excel or Parquet file of the people to advise.
    model
        FILE.py:NAME, a fitted estimator or a function of a pandas table (the file is run), or the
        model.mutatis that `mutatis train` wrote.
    out
        The CSV file to write.
    person
        Advise only the person with this --id. Repeatable.
    data
        A file of people like them, which gives each column its scale and values. By default, FILE.
    group
        Also compare the cost of recourse between this column's groups. It is fixed. Repeatable.
    reference
        The group to compare the others with.
    cut
        COLUMN=25,40 cuts a numeric group column into bands. Repeatable.
    """
    import mutatis
    from mutatis.explaining.answers import summary
    from mutatis.files import csv_text, refuse_overwrite, write_files
    from mutatis.tables.roles import using_jobs

    options = options or RecourseOptions()
    _check_roles(options, group, bool(reference or cut))
    inputs = options.inputs(file, data, model_path(model))
    refuse_overwrite([out], inputs)
    decider = options.load(model)
    settings, rows = options.settings(), options.read(file).frame
    settings["data"] = options.read(data).frame if data else rows
    rows = _typed_like(_chosen(rows, options.id, person) if person else rows, settings["data"])
    if options.edge or options.scm or options.mechanism:
        with using_jobs(options.n_jobs):
            settings["scm"] = options.causal_model().fit(settings["data"])
    with on_cluster(cluster):
        if group:
            settings |= {"group": group, "reference": reference, "cuts": number_lists("--cut", cut)}
            gap = mutatis.recourse_gap(decider, rows, **settings)
            answers, comparison = gap.people, ["", *gap.lines()]
        else:
            answers, comparison = mutatis.recourse(decider, rows, **settings), []
    write_files({out: csv_text(answers)}, inputs=inputs)
    names = rows[options.id].tolist() if options.id in rows else None
    show(*summary(answers, rows, _SHOWN_ANSWERS, names), *comparison)
    wrote_rows(out, len(answers))


def _chosen(rows: Any, id: str | None, people: list[str]) -> Any:
    if id is None or id not in rows:
        raise InputError("--person names an identifier. Give its column in FILE as --id COLUMN.")
    if unknown := sorted(set(people) - set(rows[id])):
        raise InputError(f"Nobody has {unknown[0]!r} in column {id!r}. Check --person.")
    return rows[rows[id].isin(people)]


def _typed_like(rows: Any, data: Any) -> Any:
    """In a short file, a column may show only gaps, or only whole numbers."""
    for name in rows.columns.intersection(data.columns):
        kinds = rows[name].dtype.kind + data[name].dtype.kind
        if kinds == "if" or (rows[name].isna().all() and kinds[1] not in "iub"):
            rows = rows.astype({name: data[name].dtype})
    return rows


def _check_roles(options: RecourseOptions, group: list[str] | None, compares: bool) -> None:
    if bool(options.fixed or group) == options.nothing_fixed:
        raise InputError(
            "Say which columns must not change, such as sex, race and age, with --fixed COLUMN. "
            "Give --nothing-fixed instead, and alone, if there are none."
        )
    if compares and not group:
        raise InputError("--reference and --cut are for comparing groups. Give --group too.")

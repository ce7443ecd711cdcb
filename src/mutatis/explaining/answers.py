"""The cheapest changes after which a model accepts a person."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError
from mutatis.explaining.batch import Batch
from mutatis.explaining.candidates import with_room
from mutatis.explaining.problem import Problem
from mutatis.explaining.rules import Rules
from mutatis.explaining.sentences import ACCEPTED, NONE_FOUND, sentences
from mutatis.explaining.trials import places_in_line
from mutatis.pairwise.batches import batches
from mutatis.progress import reporting
from mutatis.spreading import spread
from mutatis.tables.columns import Column
from mutatis.tables.frames import Frame, Names, as_frame, as_list, frame_like
from mutatis.tables.roles import using_jobs


def recourse(
    model: Any,
    rows: Any,
    *,
    data: Any,
    fixed: Names,
    favorable: Any = None,
    threshold: float | None = None,
    lower_is_better: bool = False,
    increase_only: Names = (),
    decrease_only: Names = (),
    ranges: Mapping[str, Sequence[Any]] | None = None,
    costs: Mapping[str, float] | None = None,
    change_cost: float = 0.0,
    max_changes: int | None = None,
    plausibility: float | None = None,
    n_answers: int = 1,
    scm: Any = None,
    indirect: Names = (),
    count_consequences: bool = False,
    categorical: Names = (),
    ordered: Mapping[str, Sequence[Any]] | None = None,
    ignore: Names = (),
    budget: int | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Any:
    """Find the cheapest changes after which a model accepts each row.

    Moving a number by its standard deviation costs 1, and so does changing a category. Every
    answer is put to the model as it is returned. That none is found does not prove that none
    exists.

    Parameters
    ----------
    model : fitted estimator, or function of a table
    rows : pandas, polars or Arrow table
        The people to advise.
    data : pandas, polars or Arrow table
        People like them, such as the training rows. It gives each column its scale and values.
    fixed : str or list of str
        The columns that never change. It is required; give [] if there really are none.
    favorable, threshold, lower_is_better
        What being accepted means, as in `audit`.
    increase_only, decrease_only : list of str
        One-way columns.
    ranges : dict, optional
        What a column may be changed to: `(lowest, highest)`, or a list of a category's levels.
        By default, and for an end that is None, what `data` shows.
    costs : dict, optional
        A factor on a column's cost, 1 by default.
    change_cost : float, default 0
        Added for each column changed, to favour short answers.
    max_changes : int, optional
        The most columns that an answer may act on.
    plausibility : float, optional
        With 0.05, an answer lies as near to a row of `data` as all but the loneliest 5% of real
        rows do, or as the person already does.
    n_answers : int, default 1
        The most answers for each row. Each does without a change of every one found before it.
    scm : causal.SCM, optional
        Changes are then interventions, and the model judges the row with their consequences.
    indirect : list of str
        With `scm`, columns that can follow from an action but cannot be acted on.
    count_consequences : bool, default False
        With `scm`, the cost covers all that differs afterwards, and not only the actions.
    categorical, ordered
        Columns of codes, and the order of a category's levels, as in `audit`.
    ignore : list of str
        Columns that play no part, such as an identifier or the true outcome.
    budget : int, optional
        The most candidates tried for each answer. By default 5,000, or 250 for each column that
        can change if that is more.
    random_state : int, default 0
    n_jobs, progress
        As in `audit`.

    Returns
    -------
    answers : table of the type of `rows`
        Each row as changed, then `found`, `cost`, `changes` (the number of actions) and
        `explanation`. A row that is accepted already is unchanged and found, at cost 0. With
        `n_answers` above 1 there is a row for each answer, cheapest first, and `row` and `answer`
        number them. An added name that `rows` already has gets the prefix `recourse_`.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"sex": ["F", "M", "F"], "income": [31_000, 64_000, 45_000]})
    >>> answers = recourse(lambda t: t["income"] >= 50_000, table, data=table, fixed="sex")
    >>> answers["explanation"][0]
    'To be accepted, raise income from 31,000 to 50,000.'
    """
    if fixed is None:
        raise InputError("`fixed` is None. Name the columns that must not change, or give [].")
    rules = Rules(
        fixed=as_list(fixed),
        ignore=as_list(ignore),
        indirect=as_list(indirect),
        increase_only=as_list(increase_only),
        decrease_only=as_list(decrease_only),
        categorical=as_list(categorical),
        ordered=ordered or {},
        ranges=ranges or {},
        costs=costs or {},
        change_cost=change_cost,
        max_changes=max_changes,
        plausibility=plausibility,
        n_answers=n_answers,
        budget=budget,
        scm=scm,
        count_consequences=count_consequences,
        random_state=random_state,
    )
    frame = as_frame(rows)
    meaning = {"favorable": favorable, "threshold": threshold, "lower_is_better": lower_is_better}
    with reporting("Searching for recourse", progress), using_jobs(n_jobs):
        problem = Problem(model, frame, as_frame(data), rules, **meaning)
        parts = _parts(problem, with_room(nw.maybe_reset_index(frame), problem.axes), n_jobs)
    return _table(frame, parts, numbered=n_answers > 1)


def cheapest_answers(answers: Any, rows: Any) -> tuple[Floats, list[str]]:
    """From what `recourse` returned, the cost and the sentence of each row's first answer."""
    answers, rows = as_frame(answers), as_frame(rows)
    if len(answers) > len(rows):
        answers = answers.filter(answers.get_column(_added_name("answer", rows)) == 0)
    costs, texts = (answers.get_column(_added_name(n, rows)) for n in ("cost", "explanation"))
    return Column("cost", "number").read(costs), texts.to_list()


def summary(
    answers: Any, rows: Any, examples: int, names: Sequence[str] | None = None
) -> list[str]:
    """The counts and a few of the sentences, for the terminal. `names` are the rows'."""
    costs, texts = cheapest_answers(answers, rows)
    found = np.flatnonzero(costs > 0)
    return [
        f"Refused: {(costs != 0).sum():,} of {len(costs):,}. "
        f"Recourse found for {len(found):,}, none found for {np.isnan(costs).sum():,}.",
        *(f"  {names[row] if names else f'Row {row}'}: {texts[row]}" for row in found[:examples]),
    ]


def _added_name(name: str, rows: Frame) -> str:
    return _added_name(f"recourse_{name}", rows) if name in rows.columns else name


class _Part(NamedTuple):
    frame: Frame
    rows: Ints
    costs: Floats  # NaN where none was found
    changes: Ints
    texts: list[str]


def _parts(problem: Problem, frame: Frame, n_jobs: int | None) -> list[_Part]:
    accepted = problem.judge.accepts(frame)
    refused, unanswered = np.flatnonzero(~accepted), np.ones(len(frame), bool)
    tasks = [refused[part] for part in batches(len(refused), problem.batch_size) if len(refused)]
    work = partial(_answered, problem)
    parts = spread(work, tasks, "Batch", n_jobs, given=lambda rows: (frame[rows], rows))
    for part in parts:
        unanswered[part.rows] = False
    rows = np.flatnonzero(unanswered)
    texts = [ACCEPTED if fine else NONE_FOUND for fine in accepted[rows]]
    costs = np.where(accepted[rows], 0.0, np.nan)
    return [*parts, _Part(frame[rows], rows, costs, np.zeros(len(rows), np.int64), texts)]


def _answered(problem: Problem, task: tuple[Frame, Ints]) -> _Part:
    people, rows = task
    with reporting("Searching", enabled=False) as report:
        batch = Batch(problem, people, lambda _: report(f"from row {rows[0]:,}"))
        found, reached = batch.search(), problem.consequences.reached
    after, acted = (
        batch.after(found.who, found.values),
        batch.space.changed(found.who, found.values),
    )
    texts = sentences(batch.people[found.who], after, batch.writer.columns, acted, reached)
    return _Part(after, rows[found.who], found.costs, acted.sum(axis=1), texts)


def _table(frame: Frame, parts: list[_Part], *, numbered: bool) -> Any:
    frames, *rest = zip(*parts, strict=True)
    rows, costs, changes, texts = map(np.concatenate, rest)
    order = np.lexsort((costs, rows))
    rows, costs = rows[order], costs[order]
    added = {"row": rows, "answer": places_in_line(rows)} if numbered else {}
    added |= {"found": ~np.isnan(costs), "cost": costs, "changes": changes[order]}
    added["explanation"] = texts[order].astype(object)
    named = as_frame(frame_like(frame, {_added_name(k, frame): v for k, v in added.items()}))
    if not len(rows) and not named.implementation.is_pandas_like():  # no text shows the type
        named = named.with_columns(nw.nth(len(added) - 1).cast(nw.String))
    changed = nw.maybe_reset_index(nw.concat(frames)[order])
    table = changed.with_columns(*named.iter_columns()).to_native()
    if (index := nw.maybe_get_index(frame)) is not None:
        table.index = index[rows]
    return table

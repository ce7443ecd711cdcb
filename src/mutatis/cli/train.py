"""mutatis train."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from mutatis.cli.options import Switch, TableOptions, Text, on_cluster
from mutatis.cli.printing import wrote_files


def train(
    file: Path,
    /,
    *,
    options: TableOptions,
    outcome: str,
    out: Path,
    favorable: Text = None,
    threshold: float | None = None,
    lower_is_better: Switch = False,
    max_loss: float | None = None,
    by: Literal["flips", "parity-gap"] = "flips",
    strength: float | None = None,
    learner: Literal["linear", "kernel", "boosted"] = "linear",
    penalty: Literal["squared", "hinge"] = "squared",
    tolerance: float = 0.0,
    use_group: Switch = False,
    max_gap: float | None = None,
    held_out: Annotated[float, Parameter(validator=validators.Number(gt=0, lt=1))] = 0.33,
) -> None:
    """Train fair models at many strengths, show what each costs, and save one.

    Parameters
    ----------
    file
        A CSV, Excel or Parquet file.
    outcome
        The column to predict: a decision, a class, a score or an amount.
    out
        The folder for the model and the frontier.
    favorable
        The good decision or class.
    threshold
        Predict whether the outcome reaches this score.
    lower_is_better
        Scores below the threshold are the favorable ones.
    max_loss
        Save the fairest model within this loss. The default, 0.01, is one point of accuracy or
        1% more squared error.
    by
        What "fairest" goes by.
    strength
        Save the model of this strength instead.
    learner
        The kind of model. "boosted" needs LightGBM.
    penalty
        On the difference between a person's score and their counterfactual's.
    tolerance
        The difference that the hinge leaves free.
    use_group
        Make the group an input of the model. The law may forbid that.
    max_gap
        For a decision, also bring the groups' rates within this of each other. Without
        --use-group it does so by a guess at each person's group.
    held_out
        The share of the rows on which the models are measured, and not trained.
    """
    from mutatis import fitting
    from mutatis.files import refuse_overwrite

    inputs = options.inputs(file)
    refuse_overwrite([out / name for name in fitting.FILES], inputs)
    choice = fitting.Choice(strength, max_loss, by.replace("-", "_"))
    settings = {"learner": learner, "penalty": penalty, "tolerance": tolerance}
    method = options.counterfactual_method()
    with on_cluster(options.cluster):
        trained = fitting.train(
            options.read(file).frame,
            outcome=outcome,
            favorable=favorable,
            threshold=threshold,
            lower_is_better=lower_is_better,
            id=options.id,
            method=method,
            roles=options.roles(),
            settings=settings | {"use_group": use_group, "max_gap": max_gap},
            held_out=held_out,
            choice=choice,
        )
    if options.scm:  # a model file holds no code, and predicting needs none
        trained.chosen.model.set_params(counterfactuals=options.method)
    trained.save(out, inputs)
    print(trained)
    wrote_files(out, fitting.FILES)

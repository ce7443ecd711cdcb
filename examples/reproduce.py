"""Figures 2.4 to 2.8 of the thesis: fair learning on Adult, COMPAS, Law and Crimes."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from examples import experiments
from examples.common import BLUE, GREEN, GREY, RED, parser, write
from examples.experiments import EXPERIMENTS
from mutatis.progress import reporting
from mutatis.spreading import spread

CLASSIFICATION = {"accuracy": "Accuracy", "parity_gap": "Parity gap"}
REGRESSION = {"mean_squared_error": "Mean squared error", "ks_distance": "KS distance"}
BASELINES = {
    "constant": ("Constant", GREY, ":"),
    "unpenalised": ("Unpenalised", RED, "--"),
    "zafar": ("Zafar et al.", GREEN, "-."),
}


def run(name, folder, splits):
    """A row for each split and model."""
    work = partial(one_split, name, EXPERIMENTS[name].read(folder))
    with reporting(name):
        return pd.concat(spread(work, range(splits), "Split"), ignore_index=True)


def one_split(name, table, seed):
    experiment = EXPERIMENTS[name]
    train, test = experiments.parts(experiment, table, seed)
    sweep = experiments.frontier(experiment, train, test)
    check = experiments.causal_check(sweep, test) if name == "law" else {}
    return sweep.table().assign(seed=seed, **check)


def metrics(experiment):
    own = REGRESSION if experiment.is_regression else CLASSIFICATION
    return own | {"fairness_rate": "Counterfactual fairness rate"}


def trade_off_figure(experiment, results):
    page, panels = _page(experiment.title, 3)
    for axes, (metric, label) in zip(panels, metrics(experiment).items(), strict=True):
        _curve(axes, results, metric, "Fair", BLUE, marker="o")
        _baselines(axes, results, metric, BASELINES)
        axes.set_title(label, fontsize=11)
    page.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return page


def causal_figure(results):
    page, (spread, losses) = _page("Law: training on transport also lowers the causal loss", 2)
    _curve(spread, results, "spread", "Fair", BLUE, marker="o")
    _baselines(spread, results, "spread", ["constant", "unpenalised"])
    spread.set_title("Spread of predictions / spread of targets", fontsize=11)
    rings = {"marker": "o", "markersize": 10, "fillstyle": "none"}  # the curves all but coincide
    _curve(losses, results, "transport_loss", "Optimal transport", BLUE, **rings)
    _curve(losses, results, "causal_loss", "Causal model", RED, marker="x", linestyle="--")
    losses.set_title("Counterfactual loss", fontsize=11)
    spread.legend()
    losses.legend()
    return page


def _page(title, count):
    page = Figure(figsize=(9.5, 3.4), layout="constrained")
    page.suptitle(title)
    return page, page.subplots(1, count, subplot_kw={"xscale": "log", "xlabel": "λ"})


def _curve(axes, results, metric, name, colour, **style):
    by_lambda = results[results.kind == "fair"].groupby("raw_lambda")[metric]
    mean, deviation = by_lambda.mean(), by_lambda.std(ddof=0)
    axes.plot(mean, color=colour, label=name, **{"markersize": 4} | style)
    axes.fill_between(mean.index, mean - deviation, mean + deviation, color=colour, alpha=0.2, lw=0)


def _baselines(axes, results, metric, kinds):
    for kind in kinds:
        (name, colour, dashes), values = BASELINES[kind], results[results.kind == kind][metric]
        mean, deviation = values.mean(), values.std(ddof=0)
        axes.axhline(mean, color=colour, linestyle=dashes, label=name)
        axes.axhspan(mean - deviation, mean + deviation, color=colour, alpha=0.12, lw=0)


def main(words=None):
    options = parser(__doc__)
    options.add_argument("--splits", type=int, choices=range(1, 101), default=10, metavar="N")
    options.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    arguments = options.parse_args(words)
    for name in arguments.only:
        experiment, results = EXPERIMENTS[name], run(name, arguments.data, arguments.splits)
        models = results.groupby(["kind", "raw_lambda"], sort=False, dropna=False)
        print(models[list(metrics(experiment))].mean().round(4).to_string())
        path = arguments.out / f"figure-{experiment.figure}.png"
        write(trade_off_figure(experiment, results), path)
        results.to_csv(arguments.out / f"{name}.csv", index=False)
        if name == "law":
            write(causal_figure(results), arguments.out / "figure-2.8.png")


if __name__ == "__main__":
    main()

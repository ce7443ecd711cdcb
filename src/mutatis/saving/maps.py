"""What is kept of each map."""

from mutatis import maps
from mutatis.maps.clouds import Cloud
from mutatis.maps.diagnostic import FitDiagnostic
from mutatis.maps.fields import Dictionary, Field
from mutatis.maps.flow.legs import Straight, Stream
from mutatis.maps.lipschitz.chart import Chart
from mutatis.maps.lipschitz.networks import Generator, Network
from mutatis.maps.reference import _Chart
from mutatis.saving.layout import Layout, attributes, estimator, record

_AFFINE = "source_mean_", "target_mean_", "matrix_"


def _map(name: str, kind: type, *learned: str) -> Layout:
    return estimator(name, kind, "n_features_in_", *learned)


LAYOUTS = [
    _map("identity map", maps.IdentityMap),
    _map("shift map", maps.ShiftMap, *_AFFINE),
    _map("scale map", maps.ScaleMap, *_AFFINE),
    _map("gaussian map", maps.GaussianMap, *_AFFINE),
    _map("quantile map", maps.QuantileMap, "source_knots_", "target_knots_"),
    _map("axiswise map", maps.AxiswiseMap, "parts_"),
    _map("reference map", maps.ReferenceMap, "source_", "target_"),
    _map("displacement map", maps.DisplacementMap, "moving_", "start_", "field_", "p_value_"),
    _map("auto map", maps.AutoMap, "map_", "name_", "misfits_", "p_value_"),
    _map("entropic map", maps.EntropicMap, "source_", "target_", "epsilon_"),
    _map("flow map", maps.FlowMap, "legs_", "times_", "diagnostic_", "n_iter_"),
    _map(
        "lipschitz map",
        maps.LipschitzMap,
        *("start_", "chart_", "generator_", "diagnostic_", "guide_", "n_adversarial_steps_"),
    ),
    record("network chart", Chart, "centre", "into", "back"),
    record("generator", Generator, "network", "lipschitz", "displaces"),
    record("groupsort network", Network, "weights", "offsets"),
    record(
        "fit diagnostic",
        FitDiagnostic,
        "distance",
        "baseline",
        "p_value",
        "strays",
        "too_many_strays",
    ),
    record("cloud", Cloud, "points", "weights"),
    record("straight leg", Straight, "source_mean", "target_mean", "matrix"),
    record("stream", Stream, "sigma", "origin", "controls", "momenta"),
    attributes("chart", _Chart, "mean", "root", "whitener", "radii", "ranks"),
    attributes("shapes", Dictionary, "moving", "directions", "knots", "centres", "widths"),
    record("field", Field, "dictionary", "coefficients"),
]

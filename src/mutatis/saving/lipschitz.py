"""What is kept of a Lipschitz map: NumPy arrays, so that it opens without PyTorch."""

from mutatis.maps.diagnostic import FitDiagnostic
from mutatis.maps.lipschitz import LipschitzMap
from mutatis.maps.lipschitz.chart import Chart
from mutatis.maps.lipschitz.networks import Generator, Network
from mutatis.saving.layout import estimator, record

LAYOUTS = [
    estimator(
        "lipschitz map",
        LipschitzMap,
        "n_features_in_",
        "start_",
        "chart_",
        "generator_",
        "diagnostic_",
        "guide_",
        "n_adversarial_steps_",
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
]

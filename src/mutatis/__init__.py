"""Counterfactual fairness by optimal transport."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mutatis import causal, learning, maps, transport
    from mutatis.audits import audit
    from mutatis.counterfactuals import (
        CeterisParibusCounterfactuals,
        CounterfactualModel,
        EntropicCounterfactuals,
        IndependentCounterfactuals,
        NearestCounterfactuals,
        ReferenceCounterfactuals,
        StructuralCounterfactuals,
        TransportCounterfactuals,
    )
    from mutatis.errors import ClusterError, InputError, MutatisError, SolverError
    from mutatis.explaining import recourse, recourse_gap
    from mutatis.learning import FairClassifier, FairRegressor, frontier
    from mutatis.result import AuditResult, FolderAuditResult
    from mutatis.saving import load, save
    from mutatis.spreading import cluster

__version__ = "0.1.0"
__all__ = [
    "AuditResult",
    "CeterisParibusCounterfactuals",
    "ClusterError",
    "CounterfactualModel",
    "EntropicCounterfactuals",
    "FairClassifier",
    "FairRegressor",
    "FolderAuditResult",
    "IndependentCounterfactuals",
    "InputError",
    "MutatisError",
    "NearestCounterfactuals",
    "ReferenceCounterfactuals",
    "SolverError",
    "StructuralCounterfactuals",
    "TransportCounterfactuals",
    "audit",
    "causal",
    "cluster",
    "frontier",
    "learning",
    "load",
    "maps",
    "recourse",
    "recourse_gap",
    "save",
    "transport",
]

# Names load on first use, because Numba and scikit-learn take a second to import.
_SUBPACKAGES = ("causal", "learning", "maps", "transport")
_HOMES = {
    "audit": "audits",
    "cluster": "spreading",
    **dict.fromkeys(["AuditResult", "FolderAuditResult"], "result"),
    **dict.fromkeys(["FairClassifier", "FairRegressor", "frontier"], "learning"),
    **dict.fromkeys(["recourse", "recourse_gap"], "explaining"),
    **dict.fromkeys(["load", "save"], "saving"),
    **{name: "errors" for name in __all__ if name.endswith("Error")},
    **{name: "counterfactuals" for name in __all__ if "Counterfactual" in name},
}


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"mutatis.{name}")
    if name in _HOMES:
        return getattr(import_module(f"mutatis.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'mutatis' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

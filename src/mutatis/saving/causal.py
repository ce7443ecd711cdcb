"""What is kept of a structural causal model: its graph and each column's law, but no row."""

from mutatis.causal.structural import SCM, Additive, Quantile
from mutatis.causal.structural.continuous import AdditiveLaw, Cell, Domain, QuantileLaw
from mutatis.causal.structural.discrete import CategoricalLaw, OrdinalLaw
from mutatis.causal.structural.laws import Noise, Observed
from mutatis.causal.structural.network import Network
from mutatis.causal.structural.regressions import Linear, Regression
from mutatis.saving.layout import estimator, record

LAYOUTS = [
    estimator("causal model", SCM, "network_", "feature_names_in_", "integer_columns_"),
    record("additive mechanism", Additive, "estimator", "bounds"),
    record("quantile mechanism", Quantile, "estimator", "bounds"),
    record("network", Network, "graph", "columns", "laws"),
    record("observed law", Observed, "values", "up_to"),
    record("additive law", AdditiveLaw, "regression", "noise", "domain"),
    record("quantile law", QuantileLaw, "discrete", "keys", "cells", "domain"),
    record("categorical law", CategoricalLaw, "regression", "count"),
    record("ordinal law", OrdinalLaw, "regression", "pooled", "edges"),
    record("cell", Cell, "location", "log_scale", "log_limits", "noise"),
    record("domain", Domain, "low", "high", "whole", "step"),
    record("noise", Noise, "values", "ranks"),
    record("regression", Regression, "codes", "model", "classes"),
    record("linear weights", Linear, "weights"),
]

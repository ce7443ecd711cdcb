"""Counterfactual fairness by optimal transport."""

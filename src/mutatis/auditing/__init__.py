"""Audit outcomes against a counterfactual model, and return plain findings."""

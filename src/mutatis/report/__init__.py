"""Findings as text, JSON and tables. Nothing here computes a statistic."""

"""Findings as sentences, figures, pages, JSON and tables. Nothing here computes a statistic."""

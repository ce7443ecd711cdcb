"""Statistics that compare groups, on plain arrays."""

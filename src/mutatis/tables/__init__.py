"""What a table means: column kinds, groups, points, outcomes, and calls to a user's model."""

"""The errors that mutatis raises on purpose. Each message names the cause and the way out."""


class MutatisError(Exception):
    """Base of every error below."""


class InputError(MutatisError, ValueError):
    """An argument, a table or a file cannot be used as given."""


class SolverError(MutatisError, RuntimeError):
    """A solver could not prove its answer, so it returned none."""


class ClusterError(MutatisError):
    """A cluster could not be reached, or could not finish the work."""

"""Save fitted objects in one versioned format that holds data and no code."""

from mutatis.saving.files import as_bytes, load, save

__all__ = ["as_bytes", "load", "save"]

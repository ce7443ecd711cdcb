"""The command as a process of its own."""

import gc
import sys

from mutatis.cli import main

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def run() -> None:
    """Searching the libraries' objects for garbage, on import and on exit, would take a second."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()

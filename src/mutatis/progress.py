"""A line on standard error that says what long work is doing. Quick work shows nothing."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from rich.console import Console
    from rich.status import Status

Report: TypeAlias = Callable[[str], None]

QUIET_SECONDS = 2.0
LOG_SECONDS = 10.0

# Only the outermost piece of work speaks, whichever thread the inner ones run on.
_floor = threading.Lock()


def silent(detail: str) -> None:
    """The report that goes nowhere."""


@contextmanager
def reporting(title: str, enabled: bool = True) -> Iterator[Report]:
    """Give a function to call, as often as is convenient, with the state of the work."""
    if not _floor.acquire(blocking=False):
        yield silent
        return
    with ExitStack() as cleanup:
        cleanup.callback(_floor.release)
        yield _Line(title, cleanup).show if enabled else silent


class _Line:
    def __init__(self, title: str, cleanup: ExitStack) -> None:
        self.title, self.cleanup = title, cleanup
        self.started = self.logged = time.monotonic()

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console

        return Console(stderr=True, markup=False, highlight=False)

    @cached_property
    def spinner(self) -> "Status":
        return self.cleanup.enter_context(self.console.status(self.title))

    def show(self, detail: str) -> None:
        now = time.monotonic()
        if now - self.started < QUIET_SECONDS:
            return
        from rich.text import Text

        line = Text(f"{self.title}: {detail} ({now - self.started:.0f} s)")
        if self.console.is_terminal or self.console.is_jupyter:
            self.spinner.update(line)
        elif now - self.logged >= LOG_SECONDS:
            self.logged = now
            self.console.print(line, soft_wrap=True)

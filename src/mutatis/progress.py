"""A line on standard error that says what long work is doing. Quick work shows nothing."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from rich.console import Console
    from rich.status import Status

Report: TypeAlias = Callable[[str], None]

QUIET_SECONDS = 2.0
LOG_SECONDS = 10.0

# The outermost piece of work owns the line. Work inside it reports through that.
_outer: ContextVar[Report | None] = ContextVar("outer report", default=None)


@contextmanager
def reporting(title: str, enabled: bool = True) -> Iterator[Report]:
    """Give a function to call, as often as is convenient, with the state of the work."""
    if outer := _outer.get():
        # Brief inner work only keeps the line alive, or it would hide what the outer is doing.
        brief_until = time.monotonic() + QUIET_SECONDS
        yield lambda detail: outer(
            "" if time.monotonic() < brief_until else f"{title.lower()}, {detail}"
        )
        return
    with ExitStack() as cleanup:
        report = _Line(title, cleanup).show if enabled else lambda detail: None
        cleanup.callback(_outer.reset, _outer.set(report))
        yield report


class _Line:
    def __init__(self, title: str, cleanup: ExitStack) -> None:
        self.title, self.cleanup, self.detail = title, cleanup, "working"
        self.started = self.logged = time.monotonic()

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console

        return Console(stderr=True, markup=False, highlight=False)

    @cached_property
    def spinner(self) -> "Status":
        return self.cleanup.enter_context(self.console.status(self.title))

    def show(self, detail: str) -> None:
        now, self.detail = time.monotonic(), detail or self.detail
        if now - self.started < QUIET_SECONDS:
            return
        from rich.text import Text

        line = Text(f"{self.title}: {self.detail} ({now - self.started:.0f} s)")
        if self.console.is_terminal or self.console.is_jupyter:
            self.spinner.update(line)
        elif now - self.logged >= LOG_SECONDS:
            self.logged = now
            self.console.print(line, soft_wrap=True)

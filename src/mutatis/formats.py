"""Numbers and names as the reader sees them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mutatis.findings import Interval

MISSING = "n/a"


def printable(line: str) -> str:
    """Spell out control characters, so that a cell cannot drive a terminal or reorder a page."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].removesuffix(".") + "."


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def count(value: int | None) -> str:
    return MISSING if value is None else f"{value:,}"


def percent(value: float | None) -> str:
    return MISSING if value is None or math.isnan(value) else f"{value:z.1%}"


def ratio(value: float | None) -> str:
    if value is None or math.isnan(value):
        return MISSING
    return "0.799" if 0.799 < value < 0.8 - 1e-12 else f"{value:z.3f}"  # never round up to the mark


def ratios(interval: Interval | None) -> str:
    if interval and math.isinf(interval[1]):
        return f"{ratio(interval[0])} or more"
    return " to ".join(map(ratio, interval)) if interval else MISSING


def p_value(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else ratio(value)


def amount(value: float | None, sign: str = "", digits: int = 3) -> str:
    """A few significant digits, or every digit of the whole part.

    >>> amount(41234.5), amount(0.012345), amount(-2.0), amount(0.5, "+")
    ('41,234', '0.0123', '-2.00', '+0.500')
    """
    if value is None or math.isnan(value):
        return MISSING
    if value == 0:
        return "0"
    if not 1e-6 <= abs(value) < 1e15:
        return f"{value:{sign}.{digits}g}"
    return f"{value:{sign},.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


@dataclass(frozen=True)
class Units:
    """Rates read as percentages and their gaps as points. Amounts keep their own unit."""

    amounts: bool

    def level(self, value: float | None) -> str:
        return amount(value, digits=4) if self.amounts else percent(value)

    def change(self, value: float | None) -> str:
        if self.amounts or value is None:
            return amount(value, "+")
        return f"{100 * value:+z.1f}".replace("+0.0", "0.0")

    def worded(self, value: float) -> str:
        """A change with its unit, for sentences."""
        return self.change(value) + ("" if self.amounts else " points")

    def size(self, value: float) -> str:
        return self.worded(abs(value)).lstrip("+")

    def levels(self, interval: Interval | None) -> str:
        return " to ".join(map(self.level, interval)) if interval else MISSING

    def changes(self, interval: Interval | None) -> str:
        return " to ".join(map(self.change, interval)) if interval else MISSING

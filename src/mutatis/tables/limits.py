"""The sizes of table that are refused before any work on them."""

from collections.abc import Sequence

from mutatis.errors import InputError
from mutatis.tables.frames import Frame, as_list, listing
from mutatis.tables.partitions import Partition
from mutatis.tables.roles import Roles

MOST_ROWS = 5_000_000
MOST_GROUPS = 50
MOST_FEATURES = 2_000
MOST_CELLS = 500_000_000  # in any one array of numbers: 4 GB
MOST_SEARCHED_PAIRS = 100_000_000_000
_MOST_NAMED = 10_000


def check_size(frame: Frame) -> None:
    if not 2 <= len(frame) <= MOST_ROWS:
        raise InputError(f"The table has {len(frame):,} rows. Give between 2 and {MOST_ROWS:,}.")


def require_room(rows: int, width: int, work: str, way_out: str) -> None:
    if rows * width > MOST_CELLS:
        raise InputError(
            f"{work} takes {rows:,} x {width:,} numbers, over the limit of {MOST_CELLS:,}. "
            f"{way_out}, or a sample of the rows."
        )


def require_searchable(queries: int, points: int, device: str) -> None:
    if queries * points > MOST_SEARCHED_PAIRS and device == "cpu":
        raise InputError(
            f"Finding the nearest of {points:,} rows for each of {queries:,} is over the limit "
            f"of {MOST_SEARCHED_PAIRS:,} pairs. Use a sample of the rows, or a GPU."
        )


def check_group_count(groups: Partition, columns: Sequence[str]) -> None:
    if (count := len(groups.keys)) < 2:
        found = f"only the group {groups.names[0]!r}" if count else "no group"
        raise InputError(f"The usable rows have {found} in {listing(columns)}. Two are needed.")
    if count > MOST_GROUPS:
        raise _too_many_groups(count, columns)


def check_group_values(frame: Frame, roles: Roles) -> None:
    """Naming every value of a continuous column, only to refuse it, would take long."""
    for name in as_list(roles.group):
        cells = frame.get_column(name)
        whole = roles.compare is None and name not in (roles.cuts or {})
        if whole and cells.dtype.is_numeric() and (count := cells.n_unique()) > _MOST_NAMED:
            raise _too_many_groups(count, [name])


def _too_many_groups(count: int, columns: Sequence[str]) -> InputError:
    return InputError(
        f"There are {count:,} groups in {listing(columns)}, over the limit of "
        f"{MOST_GROUPS}. Cut a number into bands, or choose the groups to compare."
    )

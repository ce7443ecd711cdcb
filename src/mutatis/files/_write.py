"""Write a set of files whole or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from mutatis.errors import InputError


def refuse_overwrite(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Check that no target is one of the inputs under another name.

    Parameters
    ----------
    targets, inputs : iterable of Path
        Files to be written and files being read. Symbolic and hard links are seen through.

    Raises
    ------
    InputError
        If a target is the same file as an input.
    """
    sources = list(inputs)
    for target in targets:
        for source in sources:
            if _same_file(target, source):
                raise InputError(
                    f"Writing {str(target)!r} would overwrite the input {str(source)!r}. "
                    "Choose another place for the output."
                )


def write_files(contents: Mapping[Path, str | bytes], *, inputs: Iterable[Path] = ()) -> None:
    """Write several files, replacing none until all are complete on disk.

    Parameters
    ----------
    contents : mapping of Path to str or bytes
        What each file is to hold. Text is written as UTF-8. Missing folders are created.
    inputs : iterable of Path, default=()
        Files that must survive; see `refuse_overwrite`.

    Raises
    ------
    InputError
        If a target is an input or a folder, or cannot be written.
    """
    refuse_overwrite(contents, inputs)
    drafts: dict[Path, Path] = {}
    try:
        for target in map(Path, contents):
            _refuse_non_file(target)
        for name, content in contents.items():
            target = Path(name)
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[target] = target.with_name(f".mutatis-{secrets.token_hex(8)}.tmp")
            _write_draft(drafts[target], content)
        for target, draft in drafts.items():
            draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {str(target)!r}: {error.strerror}. Choose another place for the output."
        ) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _same_file(target: Path, source: Path) -> bool:
    # Resolving first catches "new/../input.csv", which exists only once "new" is created.
    try:
        return Path(os.path.realpath(target)).samefile(source)
    except OSError:
        return False


def _refuse_non_file(target: Path) -> None:
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {str(target)!r}: it is a folder or a device. Name a file.")


def _write_draft(draft: Path, content: str | bytes) -> None:
    # Not tempfile, whose files ignore the umask and are readable by their owner only.
    with draft.open("xb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())

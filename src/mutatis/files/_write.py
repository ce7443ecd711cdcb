"""Write a set of files whole or not at all, and never over an input."""

import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mutatis.errors import InputError

_PART_NAME = "people-{:05}.parquet"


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
            if source.is_dir() and Path(os.path.realpath(target)).is_relative_to(source.resolve()):
                raise InputError(
                    f"Writing {str(target)!r} would change the input folder {str(source)!r}. "
                    "Choose a place outside it for the output."
                )
            if _same_file(target, source):
                raise InputError(
                    f"Writing {str(target)!r} would overwrite the input {str(source)!r}. "
                    "Choose another place for the output."
                )


def write_files(
    contents: Mapping[Path, str | bytes | Iterator[bytes]],
    *,
    inputs: Iterable[Path] = (),
    stale: Iterable[Path] = (),
) -> None:
    """Write several files, replacing none until all are complete on disk.

    Parameters
    ----------
    contents : mapping of Path to str or bytes
        What each file is to hold. Text is written as UTF-8. Missing folders are created.
        An iterator of Parquet files becomes a folder of them, in place of an earlier such folder.
    inputs : iterable of Path, default=()
        Files that must survive; see `refuse_overwrite`.
    stale : iterable of Path, default=()
        Files that an earlier run may have written. Those not written now are removed at the end.

    Raises
    ------
    InputError
        If a target is an input or a folder, or cannot be written.
    """
    inputs = list(inputs)
    refuse_overwrite(contents, inputs)
    unwanted = [p for p in stale if p not in contents and not any(_same_file(p, s) for s in inputs)]
    drafts: dict[Path, Path] = {}
    try:
        for name, content in contents.items():
            target = Path(name)
            (refuse_other_folder if isinstance(content, Iterator) else _refuse_non_file)(target)
        for name, content in contents.items():
            target = Path(name)
            target.parent.mkdir(parents=True, exist_ok=True)
            _remove_drafts(target)  # of a run that was killed
            drafts[target] = _beside(target)
            _write_draft(drafts[target], content)
            with suppress(OSError):  # a file that was made private stays so
                shutil.copymode(target, drafts[target])
        try:
            _put_in_place(drafts)
        except KeyboardInterrupt:  # old and new files must not be left side by side
            _put_in_place({target: draft for target, draft in drafts.items() if draft.exists()})
            raise
        for target in filter(Path.is_file, unwanted):
            target.unlink()
    except OSError as error:
        raise _unwritable(target, error) from error
    finally:
        for target in drafts:
            _remove_drafts(target)


def refuse_other_folder(target: Path) -> None:
    """Only what an earlier run wrote may be replaced."""
    if not os.path.lexists(target):
        return
    is_plain = target.is_dir() and not target.is_symlink()
    if not is_plain or not all(
        re.fullmatch(r"people-\d{5,}\.parquet", entry.name) and entry.is_file()
        for entry in target.iterdir()
    ):
        raise InputError(
            f"{str(target)!r} exists, and is not an earlier result. Choose another place for the "
            "output."
        )


def _put_in_place(drafts: dict[Path, Path]) -> None:
    for target, draft in drafts.items():
        aside = _beside(target)
        try:
            if target.is_dir():  # a folder cannot be replaced in one step
                target.rename(aside)
            draft.replace(target)
        except OSError as error:
            with suppress(OSError):
                aside.rename(target)
            raise _unwritable(target, error) from error


def _unwritable(target: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {str(target)!r}: {error.strerror}. Choose another place for the output."
    )


def _beside(target: Path) -> Path:
    return target.with_name(_draft_name(target, secrets.token_hex(8)))


def _draft_name(target: Path, token: str) -> str:
    # The target's own name could make it too long.
    return f".mutatis-{zlib.crc32(os.fsencode(target.name)):08x}-{token}.tmp"


def _remove_drafts(target: Path) -> None:
    for draft in target.parent.glob(_draft_name(target, "*")):
        with suppress(OSError):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def _same_file(target: Path, source: Path) -> bool:
    # Resolving first catches "new/../input.csv", which exists only once "new" is created.
    try:
        return Path(os.path.realpath(target)).samefile(source)
    except OSError:
        return False


def _refuse_non_file(target: Path) -> None:
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {str(target)!r}: it is a folder or a device. Name a file.")


def _write_draft(draft: Path, content: str | bytes | Iterator[bytes]) -> None:
    if isinstance(content, Iterator):
        draft.mkdir()
        for number, part in enumerate(content):
            _write_draft(draft / _PART_NAME.format(number), part)
        return
    # Not tempfile, whose files ignore the umask and are readable by their owner only.
    with draft.open("xb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())

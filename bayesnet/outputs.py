"""Writing files safely: whole or not at all, and never over an input."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from typing import TYPE_CHECKING

from bayesnet.display import printable
from bayesnet.errors import BayesNetError, reason_of

if TYPE_CHECKING:
    from pathlib import Path

AnyPath = str | PathLike[str]


def protect_inputs(outputs: Iterable[AnyPath], inputs: Iterable[AnyPath]) -> None:
    """Refuse an output that is an input, holds one, or lies in a folder that is one, however it is spelt."""
    read = [(path, _lineage(path)) for path in inputs]
    for output in outputs:
        written = _lineage(output)
        for path, lineage in read:
            if written[0] and written[0] in lineage:
                problem = "is the input" if written[0] == lineage[0] else "holds the input"
            elif lineage[0] and lineage[0] in written:
                problem = "is inside the input"
            else:
                continue
            raise BayesNetError(
                f"The output {printable(os.fspath(output))} {problem} {printable(os.fspath(path))}, "
                "which must stay as it is. Choose another name for the output."
            )


def _lineage(path: AnyPath) -> list[tuple[int, int] | None]:
    """The device and inode of the file and of each folder above it, or None for one that does not exist."""
    from pathlib import Path

    def identity(real: Path) -> tuple[int, int] | None:
        with suppress(OSError):
            return (status := real.stat()).st_dev, status.st_ino
        return None

    with suppress(ValueError):  # an invalid path is reported later, when it is opened
        real = Path(os.path.realpath(path))
        return list(map(identity, (real, *real.parents)))
    return [None]


@contextmanager
def whole(path: AnyPath) -> Iterator[Path]:
    """A temporary path to write to, which replaces `path` if the block succeeds. Raises BayesNetError.

    It has the same name, so that libraries can go by its extension. A symbolic link is written through.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        raise _refusal(path, "it is a folder" if os.path.isdir(path) else "it is not an ordinary file")
    with scratch_beside(path) as (target, scratch):
        if target.exists() and not os.access(target, os.W_OK):
            raise _refusal(path, "it is read-only")
        temporary = scratch / os.path.basename(os.path.abspath(path))
        yield temporary
        if target.exists():
            copy_access(target, temporary)
        temporary.replace(target)


@contextmanager
def scratch_beside(path: AnyPath) -> Iterator[tuple[Path, Path]]:
    """The real path of an output, and a folder on the same disk that lasts as long as the block."""
    import shutil
    from pathlib import Path

    try:
        target = Path(os.path.realpath(path))
        scratch = target.parent / f".bayesnet-{os.urandom(8).hex()}"
        # On Windows, files made in a private folder would stay private after they are moved out.
        scratch.mkdir(0o777 if sys.platform == "win32" else 0o700)
    except FileNotFoundError:
        raise _refusal(path, "its folder does not exist") from None
    except (OSError, ValueError) as error:
        raise _refusal(path, reason_of(error)) from error
    try:
        yield target, scratch
    except OSError as error:
        if error.filename and not str(error.filename).startswith((str(scratch), str(target))):
            raise  # about some other file that the block was using
        raise _refusal(path, reason_of(error)) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def copy_access(old: Path, new: Path) -> None:
    """Give `new` the owner, group and permissions of `old`, as far as this account may."""
    import shutil

    status = old.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)
    shutil.copystat(old, new)  # with the access control list, where there is one
    os.utime(new)
    if new.stat().st_gid != status.st_gid:
        # The group could not be kept. The new group must not gain its rights, so it gets those of others.
        new.chmod(status.st_mode & ~0o070 | (status.st_mode & 0o007) << 3)


def _refusal(path: AnyPath, reason: str) -> BayesNetError:
    return BayesNetError(
        f"{printable(os.fspath(path))} cannot be written ({printable(reason)}). Check the path and the disk."
    )

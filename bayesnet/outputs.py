"""Writing a file whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING

from bayesnet.errors import BayesNetError, reason_of

if TYPE_CHECKING:
    from pathlib import Path


@contextmanager
def whole(path: str | PathLike[str]) -> Iterator[Path]:
    """A temporary path to write to, which replaces `path` if the block succeeds. Raises BayesNetError.

    It has the same name, so that libraries can go by its extension. A file that is replaced keeps its
    permissions, and a symbolic link is written through.
    """
    import shutil
    import tempfile
    from pathlib import Path

    def refusal(reason: str) -> BayesNetError:
        return BayesNetError(f"{os.fspath(path)} cannot be written ({reason}). Check the path.")

    try:
        target = Path(os.path.realpath(path))
        if target.exists() and not target.is_file():
            raise refusal("it is a folder" if target.is_dir() else "it is not an ordinary file")
        if target.exists() and not os.access(target, os.W_OK):
            raise refusal("it is read-only")
        folder = tempfile.mkdtemp(prefix=".bayesnet-", dir=target.parent)
    except FileNotFoundError:
        raise refusal("its folder does not exist") from None
    except (OSError, ValueError) as error:
        raise refusal(reason_of(error)) from error
    try:
        temporary = Path(folder, Path(path).name)
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.filename and not str(error.filename).startswith(folder):
            raise  # about some other file that the block was using
        raise refusal(reason_of(error)) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)

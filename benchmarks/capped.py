"""Running a measurement in a process of its own, with caps on its time and memory."""

from __future__ import annotations

import multiprocessing
import resource
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

SECONDS, GIBIBYTES = 30, 12

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["bayesnet", "pyagrum", "pgmpy.inference"])


def capped(job: Callable[..., Any], *arguments: Any, seconds: float = SECONDS) -> Any:
    """What `job` returns, or a word for why it did not: "time", "memory", "absent" or "failed"."""
    ours, theirs = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_work, args=(theirs, job, arguments))
    process.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(seconds) else "time"
    except EOFError:
        return "failed"
    finally:
        process.kill()
        process.join()


def _work(pipe: Connection, job: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (GIBIBYTES << 30, GIBIBYTES << 30))
    try:
        pipe.send(job(*arguments))
    except ImportError:
        pipe.send("absent")
    except Exception as error:  # a peer's failure is a result, and each names it differently
        out_of_memory = isinstance(error, MemoryError) or "bad_alloc" in str(error)
        pipe.send("memory" if out_of_memory else "failed")

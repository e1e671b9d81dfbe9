"""The functions of `loops.py`, compiled by Numba. Importing this module is what costs most of a second."""

from __future__ import annotations

from contextlib import suppress
from types import FunctionType
from typing import Any

import numba

from bayesnet.inference import loops


def _compiled() -> dict[str, Any]:
    """A copy of the loops' namespace, in which they call each other's compiled forms.

    The originals stay plain, because a query without a program calls `normalise` too.
    """
    namespace = dict(vars(loops))
    for name, function in vars(loops).items():
        if isinstance(function, FunctionType):
            namespace[name] = numba.njit(FunctionType(function.__code__, namespace), **loops.NUMBA_OPTIONS)
            with suppress(RuntimeError):  # with nowhere to write, each process compiles
                namespace[name].enable_caching()
    return namespace


KERNELS = _compiled()
load, multiply, finish, run_cases = (KERNELS[name] for name in ("load", "multiply", "finish", "run_cases"))

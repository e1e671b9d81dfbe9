"""The functions of `loops.py`, compiled by Numba. Importing this module is what costs most of a second."""

from __future__ import annotations

from contextlib import suppress
from types import FunctionType, SimpleNamespace

import numba

from bayesnet.inference.compiled import loops


def _compiled() -> SimpleNamespace:
    """A copy of the loops' namespace, in which they call each other's compiled forms."""
    namespace = dict(vars(loops))
    for name, function in vars(loops).items():
        if isinstance(function, FunctionType):
            namespace[name] = numba.njit(FunctionType(function.__code__, namespace), **loops.NUMBA_OPTIONS)
            with suppress(RuntimeError):  # with nowhere to write, each process compiles
                namespace[name].enable_caching()
    return SimpleNamespace(**namespace)


KERNELS = _compiled()

"""The functions of `loops.py`, compiled by Numba. Importing this module is what costs most of a second."""

from __future__ import annotations

import inspect
import zlib
from contextlib import suppress
from functools import cache
from types import FunctionType, ModuleType, SimpleNamespace

import numba

from bayesnet.inference.compiled import loops, vectors


@cache
def compiled(module: ModuleType) -> SimpleNamespace:
    """A copy of a module's namespace, in which its loops call each other's compiled forms.

    It may use functions of `loops.py` and `vectors.py`. Numba renews its cache only when a function's own
    file changes, so the names that it caches under have a checksum of those files too.
    """
    namespace = dict(vars(module))
    shared = () if module is loops else (loops, vectors)
    mark = "".join(f"_{zlib.crc32(inspect.getsource(own).encode()):x}" for own in shared)
    for name, function in vars(module).items():
        if name in vectors.COMPILED_FORMS:
            namespace[name] = vectors.COMPILED_FORMS[name]
        elif isinstance(function, FunctionType) and function.__module__ != module.__name__:
            namespace[name] = getattr(compiled(loops), name)
        elif isinstance(function, FunctionType):
            copy = FunctionType(function.__code__, namespace)
            copy.__qualname__ += mark
            namespace[name] = numba.njit(copy, **module.NUMBA_OPTIONS)
            with suppress(RuntimeError):  # with nowhere to write, each process compiles
                namespace[name].enable_caching()
    return SimpleNamespace(**namespace)


KERNELS = compiled(loops)

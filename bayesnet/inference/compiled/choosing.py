"""Whether to run some loops compiled, or as the plain Python that they are."""

from __future__ import annotations

import sys
from functools import cache
from types import ModuleType
from typing import Any

_PYTHON_WORK = 30_000  # multiply-adds that plain Python gets through before Numba would have loaded


def loops_for(module: ModuleType, multiply_adds: float) -> Any:
    """The module's loops, compiled unless the job is too small to repay loading Numba."""
    if multiply_adds < _PYTHON_WORK and "bayesnet.inference.compiled.kernels" not in sys.modules:
        return module
    return _compiled(module)


@cache
def _compiled(module: ModuleType) -> Any:
    from bayesnet.inference.compiled.kernels import compiled

    return compiled(module)

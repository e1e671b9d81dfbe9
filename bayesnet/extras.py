"""Late imports of the optional libraries."""

from importlib import import_module
from typing import Any

from bayesnet.errors import BayesNetError


def require(module: str, extra: str) -> Any:
    """Import `module`, or raise a BayesNetError that says how to install its extra."""
    try:
        return import_module(module)
    except ImportError as error:
        raise BayesNetError(
            f"This needs {module.partition('.')[0]}, which could not be imported ({error}). "
            f'Install the extra from a bayesnet checkout: pip install ".[{extra}]"'
        ) from error

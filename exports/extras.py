"""Libraries that only some users install."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from parity.errors import ParityError


def library(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ParityError(
            f"this needs the {extra} extra ({error}). In parity's source folder, run: pip install '.[{extra}]'"
        ) from None

"""A local warehouse of PyTorch's test results.

    with parity.connect() as warehouse:
        gaps = warehouse.gaps("latest", lane="mi350")

The names in `__all__` are stable. So are the `parity` command and the SQL views; all else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from parity.core.words import VERSION

if TYPE_CHECKING:
    from parity.api.reader import IncompleteWarning, ParityWarning
    from parity.api.warehouse import Warehouse, connect
    from parity.core.errors import NotFound, ParityError, Unanswerable
    from parity.questions.answers import Answer
    from parity.questions.notices import Notice

__version__ = VERSION
__all__ = [
    "Answer",
    "IncompleteWarning",
    "NotFound",
    "Notice",
    "ParityError",
    "ParityWarning",
    "Unanswerable",
    "Warehouse",
    "__version__",
    "connect",
]

# Each is loaded when first used, since every command and worker process imports this package.
_MODULES = {
    **dict.fromkeys(("connect", "Warehouse"), "parity.api.warehouse"),
    **dict.fromkeys(("ParityWarning", "IncompleteWarning"), "parity.api.reader"),
    **dict.fromkeys(("ParityError", "NotFound", "Unanswerable"), "parity.core.errors"),
    "Answer": "parity.questions.answers",
    "Notice": "parity.questions.notices",
}

if not TYPE_CHECKING:  # so that a type checker still reports a misspelled name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'parity' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__

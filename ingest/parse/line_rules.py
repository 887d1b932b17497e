"""Send each line of a log to the first handler whose pattern it matches."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, cached_property
from typing import Generic, TypeVar

Reader = TypeVar("Reader")
_Handler = Callable[[Reader, re.Match[str]], None]

# test/dir/file.py::Class::test[a b]
NODE = r"(?P<node>[\w./\\-]++(?<=\.py)::[^\s\[]++(?:\[.*?\](?=\s|$))?)"
_NAMED_GROUP = re.compile(r"\(\?P<\w+>")


class LineRules(Generic[Reader]):
    """A pattern may have named groups, but no numbered ones."""

    def __init__(self) -> None:
        self._rules: list[tuple[str, _Handler[Reader]]] = []
        self._compiled = cache(re.compile)  # when first needed: most rules never match, and start-up waits for none

    def on(self, pattern: str) -> Callable[[_Handler[Reader]], _Handler[Reader]]:
        def register(handler: _Handler[Reader]) -> _Handler[Reader]:
            self._rules.append((pattern, handler))
            return handler

        return register

    def apply(self, reader: Reader, line: str) -> None:
        if found := self._any.match(line):
            pattern, handler = self._rules[(found.lastindex or 1) - 1]
            if match := self._compiled(pattern).match(line):
                handler(reader, match)

    @cached_property
    def _any(self) -> re.Pattern[str]:
        """Returns one pattern for all the rules, so that most lines cost one match.

        An empty group at its end tells which rule matched. At its start, it would stop `re` from passing over
        a rule by its first character.
        """
        return re.compile("|".join(f"(?:{_NAMED_GROUP.sub('(?:', pattern)})()" for pattern, _ in self._rules))

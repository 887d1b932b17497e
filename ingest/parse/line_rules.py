"""What the readers of a log share: the rules that send each line to its handler, and the incidents found."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, cached_property
from typing import Generic, TypeVar

from parity.core.identity import split_node_id
from parity.core.kinds import FAILS_ITS_FILE, Kind
from parity.ingest.parse.last_words import LastWords
from parity.ingest.parse.records import Incident, clip

Reader = TypeVar("Reader")
_Handler = Callable[[Reader, re.Match[str]], None]

# test/dir/file.py::Class::test[a b]
NODE = r"(?P<node>[\w./\\-]++(?<=\.py)::[^\s\[]++(?:\[.*?\](?=\s|$))?)"
_NAMED_GROUP = re.compile(r"\(\?P<\w+>")

HEAD = 2000  # of a line. Only lists of tests and commands are read beyond it.
_LIMIT = 20_000


class LineRules(Generic[Reader]):
    """Sends a line to the first handler whose pattern it matches. A pattern may have named groups, but no numbered ones."""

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


class Incidents:
    """Collects the incidents of one log, each once."""

    def __init__(self) -> None:
        self.line = ""  # the one being read, which is kept with any incident that it shows
        self._found: dict[tuple[object, ...], Incident] = {}
        self.last_words = LastWords()
        self._kinds: set[tuple[Kind, str | None]] = set()  # with their files

    def add(
        self,
        kind: Kind,
        message: str,
        file: str | None = None,
        node: str | None = None,
        *,
        earlier_line: str | None = None,
        again: bool = False,
    ) -> None:
        """Adds an incident. `file` overrules the one in `node`. `again`: it is new even if only its message differs."""
        test: tuple[str | None, str | None, str | None] = split_node_id(node) if node else (None, None, None)
        test = (file or test[0] or None, test[1], test[2])
        if len(self._found) >= _LIMIT:
            kind, message, test = Kind.DAMAGED_LOG, f"it has over {_LIMIT:,} incidents", (None, None, None)
        lines = "\n".join(dict.fromkeys(filter(None, (earlier_line, self.line[:HEAD])))).replace("\0", "")
        incident = Incident(kind, clip(message, HEAD), *test, lines or None)
        self._found.setdefault((kind, *test, again and message), incident)
        if test[0] and kind in FAILS_ITS_FILE and (kind, test[0]) not in self._kinds:
            # A signal or a time-out says more than whatever happened to be printed last.
            self.last_words.file_failed(test[0], any_line=kind == Kind.FILE_FAILED or message.endswith("(exit code 1)"))
        self._kinds.add((kind, test[0]))

    def has(self, file: str | None, *kinds: Kind) -> bool:
        return any((kind, file) in self._kinds for kind in kinds)

    def has_outside_any_test(self, file: str | None, kind: Kind) -> bool:
        return (kind, file, None, None, False) in self._found

    def all(self) -> list[Incident]:
        """Returns the incidents. A time-out is listed for its file only when no test is named for it."""
        found = self._found.values()
        named = {incident.test_file for incident in found if incident.kind == Kind.TIMEOUT and incident.test_name}
        return [each for each in found if each.test_name or each.kind != Kind.TIMEOUT or each.test_file not in named]

"""Every test of a lane beside its base. A class comes as columns, and one file is held at a time."""

from __future__ import annotations

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, count, filterfalse, groupby, repeat
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from parity.core.identity import flat_name, module_of
from parity.core.words import MISSED, SKIPPED
from parity.queries.staging import bulk
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.pairings import Pairing

TRIAGE_FIELDS = ("skip_reason", "assignee", "comments")
Triage = tuple[str | None, ...]  # the values of TRIAGE_FIELDS
_CLASS_AND_CONFIG = attrgetter("test_class", "config")


class _Difference(NamedTuple):
    test_file: str
    test_class: str
    config: str
    test_name: str
    status: str
    base_status: str


_Part = bulk.Verdicts | _Difference


class ClassVerdicts:
    """One side's verdicts for a class."""

    def __init__(self, blocks: list[bulk.Verdicts], side: Side | None) -> None:
        self.blocks = [block for block in blocks if (block.sha, block.lane) == side]
        self.names: list[str] = self._joined("test_name")
        self._lined_up: Callable[[list[Any]], tuple[Any, ...]] | None = None

    def line_up_with(self, names: list[str]) -> None:
        if names != self.names:
            places = dict(zip(self.names, count()))
            # With two places to spare, the getter gives a tuple however few the names are.
            self._lined_up = itemgetter(*map(places.get, names, repeat(-1)), -1, -1)

    def column(self, name: str) -> list[Any]:
        """Returns an attribute of `bulk.Verdicts`, with None for each test that has no verdict."""
        values = self._joined(name)
        return list(self._lined_up([*values, None])[:-2]) if self._lined_up else values

    def _joined(self, name: str) -> list[Any]:
        values: list[Any] = []
        for block in self.blocks:
            values += getattr(block, name)
        return values


class ClassTests:
    """The rows of `side_by_side` for one class and config, in no special order."""

    def __init__(self, pairing: Pairing, parts: list[_Part]) -> None:
        blocks = [part for part in parts if isinstance(part, bulk.Verdicts)]
        self.test_file, self.test_class, self.config = blocks[0].test_file, blocks[0].test_class, blocks[0].config
        self.excluded = bool(pairing.base and blocks[0].excluded)
        self.ours = ours = ClassVerdicts(blocks, pairing.side)
        self.base = base = ClassVerdicts(blocks, pairing.base)
        self._differences = {part.test_name: part for part in parts if isinstance(part, _Difference)}
        self.names = ours.names
        if pairing.base and ours.names != base.names:
            # A test that only one side ran has a row only if SQL gives it one, which on a subset lane it may not.
            on_both = filter(set(base.names).__contains__, ours.names)
            self.names = [*filterfalse(self._differences.__contains__, on_both), *self._differences]
        ours.line_up_with(self.names)
        base.line_up_with(self.names)

    @cached_property
    def statuses(self) -> tuple[list[str], list[str | None]]:
        """Returns the lane's statuses and the base's. SQL decides those that differ, so every MISSED and UNKNOWN."""
        ours, base = (side.column("compared_status") for side in (self.ours, self.base))
        for place in compress(count(), map(self._differences.__contains__, self.names if self._differences else ())):
            difference = self._differences[self.names[place]]
            ours[place], base[place] = difference.status, difference.base_status
        return ours, base


def classes_of(db: sqlite3.Connection, pairing: Pairing) -> Iterator[list[ClassTests]]:
    """Yields a list for each class, in order of file and class, with each compared config that has it."""
    names = bulk.recent_names(db)
    sides = filter(None, (pairing.side, pairing.base))
    verdicts = [bulk.verdicts(db, side.sha, side.lane or "", names=names) for side in sides]
    parts: Iterable[_Part] = heapq.merge(*verdicts, _differences(db, pairing), key=attrgetter("test_file"))
    for _, of_file in groupby(parts, attrgetter("test_file")):
        compared = sorted((part for part in of_file if part.config in pairing.configs), key=_CLASS_AND_CONFIG)
        found = (ClassTests(pairing, list(own)) for _, own in groupby(compared, _CLASS_AND_CONFIG))
        yield from (list(configs) for _, configs in groupby(found, attrgetter("test_class")))


def _differences(db: sqlite3.Connection, pairing: Pairing) -> Iterator[_Difference]:
    sql = f"""
        select {", ".join(_Difference._fields)} from _side_by_side
        where (sha, lane, base_sha, base_lane) = (:sha, :lane, :base_sha, :base_lane) and verdicts_differ
        order by test_file
    """
    return map(_Difference._make, db.execute(sql, pairing.parameters))


class Reasons:
    """What is said of a test that the lane skips or lacks: `gaps` has it for a gap, and `triage` for the others."""

    def __init__(self, db: sqlite3.Connection, side: Side) -> None:
        self._gaps: dict[tuple[str, ...], dict[str, Triage]] = defaultdict(dict)
        sql = f"""
            select test_file, test_class, config, test_name, {", ".join(TRIAGE_FIELDS)}
            from gaps where sha = ? and lane = ?
        """
        for test_file, test_class, config, name, *values in db.execute(sql, side):
            self._gaps[test_file, test_class, config][name] = tuple(values)
        self._entries: dict[tuple[str, ...], list[Sequence[str]]] = defaultdict(list)
        sql = "select test_file, test_class, test_name, config, field, value from triage order by updated_at, config"
        for test_file, test_class, *entry in db.execute(sql):
            self._entries[test_file, test_class].append(entry)

    def of(self, tests: ClassTests) -> dict[str, Triage]:
        """Returns the triage of each test that has any, by name."""
        said: dict[str, dict[str, str]] = defaultdict(dict)
        if entries := self._entries.get((tests.test_file, tests.test_class)):
            statuses = dict(zip(tests.names, tests.statuses[0], strict=True))
            for name, config, field, value in entries:
                if config in ("", tests.config) and statuses.get(name) in (SKIPPED, MISSED):
                    said[name][field] = value
        others = {name: tuple(map(values.get, TRIAGE_FIELDS)) for name, values in said.items()}
        return others | self._gaps.get((tests.test_file, tests.test_class, tests.config), {})


class Past:
    """Whether tests existed at an earlier commit, under any config, on a lane or on its base."""

    def __init__(self, db: sqlite3.Connection, sha: str, pairing: Pairing) -> None:
        self._db = db
        self._sides = [Side(sha, side.lane) for side in (pairing.side, pairing.base) if side]
        self._configs = [commits.configs_of(db, side) for side in self._sides]
        sql = "select config, test_file from losses where sha = ? and lane = ?"
        self._lost = [set(map(tuple, db.execute(sql, side))) for side in self._sides]
        self._file: str | None = None
        self._known: dict[str, set[str]] = {}  # the names in each class of that file

    def answers(self, tests: ClassTests) -> list[str]:
        """Returns for each test yes, no, or unknown when a side that runs it now had lost evidence then."""
        known = self._names_then(tests.test_file).get(tests.test_class, set())
        spellings = (None, tests.test_file, module_of(tests.test_file), flat_name(tests.test_file))
        hidden: set[str] = set()
        for now, configs, lost in zip((tests.ours, tests.base), self._configs, self._lost, strict=False):
            if tests.config not in configs or any((tests.config, name) in lost for name in spellings):
                hidden.update(now.names)
        return ["yes" if name in known else "unknown" if name in hidden else "no" for name in tests.names]

    def _names_then(self, test_file: str) -> dict[str, set[str]]:
        if test_file != self._file:
            self._file, self._known = test_file, defaultdict(set)
            for side in self._sides:
                for block in bulk.verdicts(self._db, side.sha, side.lane or "", test_file):
                    self._known[block.test_class].update(block.test_name)
        return self._known

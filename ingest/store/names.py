"""Give each file, class and test its lasting id."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse

from parity.core.identity import flat_name, module_of
from parity.ingest.rules import Rules
from parity.queries.staging.bulk import names_in

SLOTS = 256  # in a block. A test's id is block_id * SLOTS + slot.
_REMEMBERED = 200_000  # tests


@dataclass
class _Class:
    id: int
    tests: dict[str, int] = field(default_factory=dict)
    last: int = -1


class Names:
    """Names are never deleted, so what is remembered stays true unless a transaction rolls back."""

    def __init__(self, db: sqlite3.Connection, rules: Rules) -> None:
        self._db, self._rules = db, rules
        self._files: dict[str, int] = {}
        self._classes: dict[tuple[str, str], _Class] = {}
        self._size = 0

    def file_id(self, name: str) -> int:
        if name not in self._files:
            sql = "select name, id from _files where id > ? order by id"  # another ingest may have added it
            self._files.update(map(tuple, self._db.execute(sql, (next(reversed(self._files.values()), 0),))))
        if name not in self._files:
            row = (name, module_of(name), flat_name(name))
            self._files[name] = self._db.execute("insert into _files values (null, ?, ?, ?)", row).lastrowid or 0
        return self._files[name]

    def test_ids(self, test_file: str, test_class: str, names: Sequence[str]) -> list[int]:
        known = self._class(test_file, test_class)
        with suppress(KeyError):
            return list(map(known.tests.__getitem__, names))
        self._size -= len(known.tests)
        self._load(known)
        self._add(known, list(dict.fromkeys(filterfalse(known.tests.__contains__, names))))
        self._size += len(known.tests)
        return list(map(known.tests.__getitem__, names))

    def _class(self, test_file: str, name: str) -> _Class:
        if not (known := self._classes.pop((test_file, name), None)):
            key = (self.file_id(test_file), name)
            excluded = is_excluded(test_file, name, self._rules)
            self._db.execute("insert or ignore into _classes values (null, ?, ?, ?)", (*key, excluded))
            known = _Class(
                self._db.execute("select id from _classes where file_id = ? and name = ?", key).fetchone()[0]
            )
        while self._size > _REMEMBERED and self._classes:
            self._size -= len(self._classes.pop(next(iter(self._classes))).tests)
        self._classes[test_file, name] = known
        return known

    def _load(self, known: _Class) -> None:
        sql = "select id from _blocks where class_id = ? and id >= ? order by id"
        for (block_id,) in self._db.execute(sql, (known.id, known.last // SLOTS)).fetchall():
            self._note(known, block_id * SLOTS, names_in(self._db, block_id))

    def _note(self, known: _Class, first: int, names: list[str]) -> None:
        known.tests.update(zip(names, range(first, first + len(names)), strict=True))
        known.last = first + len(names) - 1

    def _add(self, known: _Class, names: list[str]) -> None:
        start = 0
        while start < len(names):
            block_id, slot = divmod(known.last + 1, SLOTS)
            if slot == 0:
                block_id = self._db.execute("insert into _blocks values (null, ?)", (known.id,)).lastrowid or 0
            fitting = names[start : start + SLOTS - slot]
            self._db.execute(
                "insert into _tests select ?, ? + key, value from json_each(?)", (block_id, slot, json.dumps(fitting))
            )
            self._note(known, block_id * SLOTS + slot, fitting)
            start += len(fitting)


def is_excluded(test_file: str, test_class: str, rules: Rules) -> bool:
    return test_file in rules.excluded_files or test_class.rpartition(".")[2] in rules.excluded_classes

"""Give each file, class and test its lasting id."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, filterfalse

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
        self._db, self.rules = db, rules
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
        known = self._classes.pop((test_file, test_class), None)
        self._size -= len(known.tests) if known else 0
        known = known or self._class(test_file, test_class)
        try:
            ids = list(map(known.tests.__getitem__, names))
        except KeyError:
            self._load(known)
            if not known.tests and len(set(names)) == len(names):
                return self._add(known, names)
            new = list(dict.fromkeys(filterfalse(known.tests.__contains__, names)))
            known.tests.update(zip(new, self._add(known, new) if new else (), strict=True))
            ids = list(map(known.tests.__getitem__, names))
        # Only a class that comes in slices is worth its memory. Reading another again costs little more than asking.
        if len(known.tests) > 1.5 * len(names):
            while self._size > _REMEMBERED:
                self._size -= len(self._classes.pop(next(iter(self._classes))).tests)
            self._classes[test_file, test_class] = known
            self._size += len(known.tests)
        return ids

    def _class(self, test_file: str, name: str) -> _Class:
        key = (self.file_id(test_file), name)
        if found := self._db.execute("select id from _classes where file_id = ? and name = ?", key).fetchone():
            return _Class(found[0])
        row = (*key, is_excluded(test_file, name, self.rules))
        return _Class(self._db.execute("insert into _classes values (null, ?, ?, ?)", row).lastrowid or 0)

    def _load(self, known: _Class) -> None:
        sql = "select id from _blocks where class_id = ? and id >= ? order by id"
        for (block_id,) in self._db.execute(sql, (known.id, known.last // SLOTS)).fetchall():
            names, first = names_in(self._db, block_id), block_id * SLOTS
            known.tests.update(zip(names, count(first)))
            known.last = first + len(names) - 1

    def _add(self, known: _Class, names: Sequence[str]) -> list[int]:
        """Returns the ids of these new tests."""
        from msgspec.json import encode  # six times as quick as the json module, and loaded only for new tests

        ids: list[int] = []
        while len(ids) < len(names):
            block_id, slot = divmod(known.last + 1, SLOTS)
            if slot == 0:
                block_id = self._db.execute("insert into _blocks values (null, ?)", (known.id,)).lastrowid or 0
            fitting, first = names[len(ids) : len(ids) + SLOTS - slot], block_id * SLOTS + slot
            # `or fail` spares a journal for the statement. An error rolls back the whole transaction anyway.
            sql = "insert or fail into _tests select ?, ? + key, value from json_each(?)"
            self._db.execute(sql, (block_id, slot, encode(fitting).decode()))
            ids += range(first, first + len(fitting))
            known.last = ids[-1]
        return ids


def is_excluded(test_file: str, test_class: str, rules: Rules) -> bool:
    return test_file in rules.excluded_files or test_class.rpartition(".")[2] in rules.excluded_classes

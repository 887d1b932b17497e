"""Say a chunk's outcomes as its block's usual ones, with a few exceptions. docs/storage.md has a picture."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from parity.core.words import PASSED
from parity.ingest.parse.records import Outcome
from parity.ingest.store.lists import Lists, ids_of, is_one_off, json_ids
from parity.ingest.store.names import SLOTS

_MOST_EXCEPTIONS = 8  # more take as much room as new usual outcomes do


class _Usual(NamedTuple):
    id: int
    outcome_ids: Sequence[int]
    numbers: bytes  # each slot's place in `outcome_ids`


class Usuals:
    """For one execution, within one transaction. It begins from what the last job of the same kind had."""

    def __init__(self, db: sqlite3.Connection, lists: Lists, execution_id: int) -> None:
        self._db, self._lists, self.execution_id = db, lists, execution_id
        sql = "select e.lane, j.family, e.config, e.variant from _executions e left join _jobs j on j.id = e.job_id where e.id = ?"
        self._series = zlib.crc32(repr(tuple(db.execute(sql, (execution_id,)).fetchone())).encode()) >> 1

    def columns(self, block_id: int, slots_id: int, outcome_ids: list[int]) -> tuple[int, str | None]:
        """Returns the `usual_id` and `exceptions` of a chunk whose results have these slots and outcomes."""
        (slots,) = self._db.execute("select codes from _lists where id = ?", (slots_id,)).fetchone()
        usual, is_ours = self._last(block_id)
        expected = list(map(usual.outcome_ids.__getitem__, slots.translate(usual.numbers)))
        differing = (
            {}
            if expected == outcome_ids
            else dict(compress(zip(slots, outcome_ids, strict=True), map(ne, outcome_ids, expected)))
        )
        one_offs = {each for each in set(differing.values()) if is_one_off(self._lists.outcome(each))}
        exceptions = {slot: each for slot, each in differing.items() if each in one_offs} if one_offs else {}
        if len(exceptions) > _MOST_EXCEPTIONS:
            exceptions = {}
        if len(differing) > len(exceptions):
            by_slot = list(map(usual.outcome_ids.__getitem__, usual.numbers))
            for slot in differing.keys() - exceptions.keys():
                by_slot[slot] = differing[slot]
            usual, is_ours = self._stored(by_slot), False
        if not is_ours:
            self._db.execute("insert or replace into _last_usuals values (?, ?, ?)", (block_id, self._series, usual.id))
        listed = ",".join([f'"{slot}":{each}' for slot, each in exceptions.items()])
        return usual.id, f"{{{listed}}}" if listed else None

    def _last(self, block_id: int) -> tuple[_Usual, bool]:
        """Returns the block's usual outcomes and whether they are this series' own. Else they are another's, or passes."""
        sql = """
            select u.id, u.outcomes, l.codes, last.series = ?2
            from _last_usuals last cross join _usuals u on u.id = last.usual_id cross join _lists l on l.id = u.numbers_id
            where last.block_id = ?1 order by 4 desc limit 1
        """
        if found := self._db.execute(sql, (block_id, self._series)).fetchone():
            return _Usual(found[0], ids_of(found[1]), found[2]), found[3]
        return self._passes, False

    @cached_property
    def _passes(self) -> _Usual:
        return self._stored([self._lists.outcome_id(Outcome(PASSED))] * SLOTS)

    def _stored(self, by_slot: list[int]) -> _Usual:
        # Numbered as they first appear, so that a change of message alone leaves the list as it was.
        places = dict(zip(dict.fromkeys(by_slot), count()))
        numbers = bytes(map(places.__getitem__, by_slot))
        row = (self._lists.list_id(numbers), json_ids(tuple(places)))
        return _Usual(
            self._lists.stored_once("_usuals", "numbers_id = ? and outcomes = ?", *row), list(places), numbers
        )

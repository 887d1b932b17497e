"""Say a chunk's outcomes as its block's usual ones, with a few exceptions. docs/storage.md has a picture."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import compress
from operator import itemgetter, ne
from typing import NamedTuple

from parity.core.words import PASSED
from parity.ingest.parse.records import Outcome
from parity.ingest.store.lists import Lists, ids_of, in_slots, is_one_off, json_ids, numbered
from parity.ingest.store.names import SLOTS

_MOST_EXCEPTIONS = 8  # more take as much room as new usual outcomes do
_OTHER = 255  # the number of an outcome that a chunk does not have
# A chunk's slots, and its block's last usual: of this series if there is one, else of any.
_LAST = """
    select (select codes from _lists where id = ?1), u.id, u.outcomes, l.codes, max(last.series = ?3)
    from _last_usuals last cross join _usuals u on u.id = last.usual_id cross join _lists l on l.id = u.numbers_id
    where last.block_id = ?2
"""


class _Usual(NamedTuple):
    id: int
    outcome_ids: Sequence[int]
    numbers: bytes  # each slot's place in `outcome_ids`


class Usuals:
    """For one execution, within one transaction. It begins from what the last job of the same kind had."""

    def __init__(self, db: sqlite3.Connection, lists: Lists, execution_id: int, series: tuple[str, ...] = ()) -> None:
        """`series` says what kind of job it is, when the execution is not stored yet."""
        self._db, self._lists, self.execution_id = db, lists, execution_id
        sql = "select e.lane, j.family, e.config, e.variant from _executions e left join _jobs j on j.id = e.job_id where e.id = ?"
        self._series = zlib.crc32(repr(series or tuple(db.execute(sql, (execution_id,)).fetchone())).encode()) >> 1
        self._passed = lists.outcome_id(Outcome(PASSED))
        self._ids_of = cache(ids_of)
        self._is_one_off = cache(lambda outcome_id: is_one_off(lists.outcome(outcome_id)))

    def columns(
        self, block_id: int, slots_id: int, outcome_ids: Sequence[int], numbers: bytes
    ) -> tuple[int, str | None]:
        """Returns a chunk's `usual_id` and `exceptions`. `numbers` has each result's place in `outcome_ids`."""
        slots, last_id, outcomes, codes, is_ours = self._db.execute(
            _LAST, (slots_id, block_id, self._series)
        ).fetchone()
        usual = _Usual(last_id, self._ids_of(outcomes), codes) if last_id else self._first(slots, outcome_ids, numbers)
        differing = _differing(usual, slots, outcome_ids, numbers)
        exceptions = {slot: each for slot, each in differing.items() if self._is_one_off(each)}
        if len(exceptions) > _MOST_EXCEPTIONS:
            exceptions = {}
        if len(differing) > len(exceptions):
            usual = self._changed(usual, {slot: each for slot, each in differing.items() if slot not in exceptions})
        if usual.id != last_id or not is_ours:
            self._db.execute("insert or replace into _last_usuals values (?, ?, ?)", (block_id, self._series, usual.id))
        listed = ",".join([f'"{slot}":{each}' for slot, each in exceptions.items()])
        return usual.id, f"{{{listed}}}" if listed else None

    def _first(self, slots: bytes, outcome_ids: Sequence[int], numbers: bytes) -> _Usual:
        """Returns usual outcomes for a new block: this chunk's, with a pass for each one-off and for the slots that it lacks."""
        lasting = [self._passed if self._is_one_off(each) else each for each in outcome_ids]
        lacking = bytes([lasting.index(self._passed) if self._passed in lasting else 0])
        return self._stored(lasting, bytes(in_slots(slots, numbers, lacking)))

    def _changed(self, usual: _Usual, changes: dict[int, int]) -> _Usual:
        by_slot = list(itemgetter(*usual.numbers)(usual.outcome_ids))
        for slot, outcome_id in changes.items():
            by_slot[slot] = outcome_id
        outcome_ids, places = numbered(by_slot)
        return self._stored(outcome_ids, bytes(places))

    def _stored(self, outcome_ids: Sequence[int], numbers: bytes) -> _Usual:
        # Numbered as they first appear, so that a change of message alone leaves the list as it was.
        used = bytes(sorted(set(numbers), key=numbers.find))
        outcome_ids, places = numbered([outcome_ids[number] for number in used])
        numbers = numbers.translate(bytes.maketrans(used, bytes(places)))
        row = (self._lists.list_id(numbers), json_ids(tuple(outcome_ids)))
        usual_id = self._lists.stored_once("_usuals", "numbers_id = ? and outcomes = ?", *row)
        return _Usual(usual_id, outcome_ids, numbers)


def _differing(usual: _Usual, slots: bytes, outcome_ids: Sequence[int], numbers: bytes) -> dict[int, int]:
    """Returns, by slot, the outcomes that are not the usual ones. Bytes are compared first, at the speed of C."""
    renumbered = bytes([outcome_ids.index(each) if each in outcome_ids else _OTHER for each in usual.outcome_ids])
    expected = slots.translate(usual.numbers).translate(renumbered.ljust(SLOTS))
    places: Iterable[int] = range(len(slots))
    if len(outcome_ids) <= _OTHER:
        places = compress(places, map(ne, expected, numbers)) if expected != numbers else ()
    found = ((slots[place], outcome_ids[numbers[place]]) for place in places)
    return {slot: each for slot, each in found if each != usual.outcome_ids[usual.numbers[slot]]}

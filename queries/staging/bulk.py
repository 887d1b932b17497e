"""All of a commit's verdicts or results, many times quicker than their views: up to 256 tests at a time, as columns.

Attributes are named as the views' columns are, and a test holds them to the views' rows.
"""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import compress
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar

from parity.core.words import PASSED, SKIPPED, UNKNOWN
from parity.queries.staging import durations

T = TypeVar("T")
Names = Callable[[int], list[str]]  # a block's, by slot
_EVERY_BYTE = bytes(range(256))
_ABSENT = b"-"
_PASS_OR_FAILURE = bytes.maketrans(_EVERY_BYTE + b"PpFfEe", _ABSENT * 256 + b"PPFFFF")
_CHUNKS = """
    _executions e
    cross join _reports r on r.execution_id = e.id
    cross join _files f on f.id = r.file_id
    cross join _chunks x on x.id between r.first_chunk and r.last_chunk
    cross join _blocks k on k.id = x.block_id
    cross join _classes c on c.id = k.class_id
"""
_PACKED = "slots.codes, u.outcomes, numbers.codes, x.exceptions, x.high, x.low"
_LISTS = """
    cross join _lists slots on slots.id = x.slots_id
    cross join _usuals u on u.id = x.usual_id
    cross join _lists numbers on numbers.id = u.numbers_id
"""


class _Outcome(NamedTuple):
    status: str
    message: str | None
    detail: str | None


@dataclass(eq=False)  # hashed by identity, which is quick
class Job:
    id: int | None
    shard: str | None


class _Lookups:
    """The small rows that many blocks point to."""

    def __init__(self, db: sqlite3.Connection, sha: str, names: Names | None = None) -> None:
        self.db, self.sha = db, sha
        self.outcome: Callable[[int], _Outcome] = lru_cache(1024)(self._outcome)
        self.names = names or recent_names(db)
        sql = "select id, job_id, shard || '/' || total from _executions where sha = ?"
        self.jobs = {row[0]: Job(*row[1:]) for row in db.execute(sql, (sha,))}
        self.compared, self.four_gpu = [""] * 256, [0] * 256  # by code
        for code, status, four_gpu in db.execute("select code, status, four_gpu from _codes"):
            self.compared[ord(code)], self.four_gpu[ord(code)] = status, four_gpu
        self.statuses = [SKIPPED.value if status == UNKNOWN else status for status in self.compared]

    def _outcome(self, outcome_id: int) -> _Outcome:
        sql = "select status, message, detail from _outcomes where id = ?"
        return _Outcome(*self.db.execute(sql, (outcome_id,)).fetchone())


class _Chunk:
    """One report's results for one block."""

    def __init__(self, lookups: _Lookups, row: Sequence[Any]) -> None:
        self._lookups = lookups
        self.slots: bytes = row[0]
        self._outcome_ids, self._numbers, self._exceptions = row[1:4]
        self._digits: tuple[str | None, str] = row[4], row[5]

    @cached_property
    def _outcomes(self) -> list[_Outcome]:
        return list(map(self._lookups.outcome, json.loads(self._outcome_ids)))

    def _column(self, value: Callable[[_Outcome], T]) -> list[T]:
        column = _taken(list(map(value, self._outcomes)), self.slots.translate(self._numbers))
        for slot, outcome_id in exceptions_of(self._exceptions).items():
            column[self.slots.index(slot)] = value(self._lookups.outcome(outcome_id))
        return column

    @cached_property
    def status(self) -> list[str]:
        return self._column(attrgetter("status"))

    @cached_property
    def message(self) -> list[str | None]:
        return self._column(attrgetter("message"))

    @cached_property
    def detail(self) -> list[str | None]:
        return self._column(attrgetter("detail"))

    @cached_property
    def seconds(self) -> list[float | None]:
        return durations.from_text(*self._digits)


class Results(_Chunk):
    """Rows of `results` from one report and class."""

    def __init__(self, lookups: _Lookups, row: Sequence[Any]) -> None:
        super().__init__(lookups, row)
        self.sha = lookups.sha
        self._block_id: int = row[6]
        self.lane, self.job_id, self.variant, self.counted, self.config = row[7:12]
        self.test_file, self.test_class, self.rank, self.source_file = row[12:]

    @cached_property
    def test_name(self) -> list[str]:
        return _taken(self._lookups.names(self._block_id), self.slots)

    def in_view_order(self, rows: Sequence[T]) -> list[T]:
        """Returns a value for each row, which came in the report's order, as the view orders them."""
        return _taken(rows, sorted(range(len(rows)), key=self.slots.__getitem__))


class Verdicts:
    """Rows of `verdicts` from one class. `compared_status` and `four_gpu` are those of `diff_verdicts`."""

    def __init__(self, lookups: _Lookups, row: Sequence[Any]) -> None:
        self._lookups = lookups
        self.sha = lookups.sha
        self.lane, self.config, self.test_file, self.test_class, self.excluded = row[:5]
        self._side_id, self._block_id, codes, self._sources, self._chunk_ids = row[5:]
        self._slots = bytes(compress(_EVERY_BYTE, codes.replace(_ABSENT, b"\0")))
        self._codes: bytes = codes.replace(_ABSENT, b"")

    @cached_property
    def test_name(self) -> list[str]:
        return _taken(self._lookups.names(self._block_id), self._slots)

    @cached_property
    def status(self) -> list[str]:
        return _taken(self._lookups.statuses, self._codes)

    @cached_property
    def compared_status(self) -> list[str]:
        return _taken(self._lookups.compared, self._codes)

    @cached_property
    def four_gpu(self) -> list[int]:
        return _taken(self._lookups.four_gpu, self._codes)

    @cached_property
    def flaky(self) -> list[int]:
        return self._with_alerts([0] * len(self._slots), lambda outcome, _: int(outcome.status == PASSED))

    @cached_property
    def seconds(self) -> list[float | None]:
        return self._of_deciding_results([chunk.seconds for chunk, _ in self._chunks])

    @cached_property
    def message(self) -> list[str | None]:
        messages = self._of_deciding_results([chunk.message for chunk, _ in self._chunks])
        return self._with_alerts(messages, lambda outcome, _: outcome.message)

    @cached_property
    def detail(self) -> list[str | None]:
        return self._with_alerts([None] * len(self._slots), lambda outcome, _: outcome.detail)

    @cached_property
    def job(self) -> list[Job | None]:
        return self._with_alerts(self._of_deciding_chunks([job for _, job in self._chunks]), lambda _, job: job)

    @cached_property
    def job_id(self) -> list[int | None]:
        return [job.id if job else None for job in self.job]

    @cached_property
    def shard(self) -> list[str | None]:
        return [job.shard if job else None for job in self.job]

    @cached_property
    def _chunks(self) -> list[tuple[_Chunk, Job]]:
        sql = f"select {_PACKED}, x.execution_id from json_each(?) j cross join _chunks x on x.id = j.value {_LISTS}"
        rows = self._lookups.db.execute(sql, (self._chunk_ids,))
        return [(_Chunk(self._lookups, row), self._lookups.jobs[row[6]]) for row in rows]

    @cached_property
    def _alerts(self) -> list[tuple[int, _Outcome, Job]]:
        sql = "select slot, outcome_id, execution_id from _alerts where side_id = ? and block_id = ?"
        return [
            (self._slots.index(slot), self._lookups.outcome(outcome_id), self._lookups.jobs[execution_id])
            for slot, outcome_id, execution_id in self._lookups.db.execute(sql, (self._side_id, self._block_id))
        ]

    @cached_property
    def _deciding_results(self) -> Sequence[int]:
        """Returns each verdict's place among the results of all its chunks. One that only a log gives is past their end."""
        slots = b"".join([chunk.slots for chunk, _ in self._chunks])
        if len(slots) == len(self._slots) and not self._slots.translate(None, slots):  # one result for each
            return self._slots.translate(bytes.maketrans(slots, _EVERY_BYTE[: len(slots)]))
        places = dict.fromkeys(self._slots, len(slots))
        sources = (source for source, (chunk, _) in enumerate(self._chunks) for _ in chunk.slots)
        for place, (slot, source) in enumerate(zip(slots, sources, strict=True)):
            if self._sources[slot] == source:
                places[slot] = place
        return list(places.values())

    def _of_deciding_results(self, columns: Sequence[Sequence[T]]) -> list[T | None]:
        values: list[T | None] = []
        for column in columns:
            values += column
        return _taken([*values, None], self._deciding_results)

    def _of_deciding_chunks(self, values: Sequence[T | None]) -> list[T | None]:
        """Returns the value of each verdict's chunk. One that only a log gives has no chunk, and its alert corrects it."""
        if len(values) == 1:
            return [values[0]] * len(self._slots)
        return _taken([*values, *[None] * (256 - len(values))], self._slots.translate(self._sources))

    def _with_alerts(self, column: list[T], value: Callable[[_Outcome, Job], T]) -> list[T]:
        for place, outcome, job in self._alerts:
            column[place] = value(outcome, job)
        return column


def verdicts(
    db: sqlite3.Connection, sha: str, lane: str, test_file: str | None = None, names: Names | None = None
) -> Iterator[Verdicts]:
    """Returns a lane's verdicts, in order of file, config and class."""
    where = "s.lane = :lane" if test_file is None else "s.lane = :lane and f.name = :test_file"
    given = {"sha": sha, "lane": lane, "test_file": test_file}
    return _verdicts(db, f"{where} order by f.name, s.config, c.name, k.id", given, names)


def verdicts_as_stored(db: sqlite3.Connection, sha: str, lane: str | None = None) -> Iterator[Verdicts]:
    """Returns the verdicts of one lane or of all, in the view's order."""
    return _verdicts(
        db, "s.lane = coalesce(:lane, s.lane) order by s.lane, s.config, v.block_id", {"sha": sha, "lane": lane}
    )


def _verdicts(
    db: sqlite3.Connection, clauses: str, given: Mapping[str, Any], names: Names | None = None
) -> Iterator[Verdicts]:
    sql = f"""
        select s.lane, s.config, f.name, c.name, c.excluded, s.id, k.id, l.codes, sources.codes, v.chunks
        from _sides s
        join _verdicts v on v.side_id = s.id
        join _blocks k on k.id = v.block_id
        join _classes c on c.id = k.class_id
        join _files f on f.id = c.file_id
        cross join _lists l on l.id = v.list_id
        cross join _lists sources on sources.id = v.sources_id
        where s.sha = :sha and {clauses}
    """
    lookups = _Lookups(db, given["sha"], names)
    return (Verdicts(lookups, row) for row in db.execute(sql, given))


def results(db: sqlite3.Connection, sha: str) -> Iterator[Results]:
    """Returns a commit's results, in order of file and class."""
    return _results(db, "order by f.name, c.name, k.id, x.id", {"sha": sha})


def results_as_stored(db: sqlite3.Connection, sha: str, lane: str | None = None) -> Iterator[Results]:
    """Returns the results of one lane or of all, in the view's order."""
    return _results(db, "and e.lane = coalesce(:lane, e.lane)", {"sha": sha, "lane": lane})


def _results(db: sqlite3.Connection, clauses: str, given: Mapping[str, Any]) -> Iterator[Results]:
    sql = f"""
        select {_PACKED}, x.block_id,
            e.lane, e.job_id, e.variant, e.counted, e.config,
            f.name, c.name, r.rank, (select stem from _stems where id = r.stem_id) || r.tail_text
        from {_CHUNKS} {_LISTS}
        where e.sha = :sha {clauses}
    """
    lookups = _Lookups(db, given["sha"])
    return (Results(lookups, row) for row in db.execute(sql, given))


def class_milliseconds(
    db: sqlite3.Connection, sha: str, lane: str, config: str
) -> Counter[tuple[str, str, int | None]]:
    """Returns the time of a job config's counted results, by file, class and rank."""
    sql = f"""
        select f.name, c.name, r.rank, x.high, x.low from {_CHUNKS}
        where e.sha = ? and e.lane = ? and e.config = ? and e.counted
    """
    totals = Counter[tuple[str, str, int | None]]()
    for test_file, test_class, rank, high, low in db.execute(sql, (sha, lane, config)):
        totals[test_file, test_class, rank] += durations.milliseconds_in(high, low)
    return totals


def passes_and_failures(
    db: sqlite3.Connection, side_ids: Sequence[int | None], blocks: Iterable[int]
) -> dict[int, str]:
    """Returns, for each block, 256 letters for each side in turn: P for a pass, F for a failure or an error, else a dash."""
    wanted = sorted(set(blocks))
    sql = """
        select json_group_array(v.list_id)
        from json_each(?) block left join _verdicts v on v.side_id = ? and v.block_id = block.value
    """
    given = json.dumps(wanted)
    by_side = [json.loads(db.execute(sql, (given, side_id)).fetchone()[0]) for side_id in side_ids]
    sql = "select id, codes from _lists where id in (select value from json_each(?))"  # few of them differ
    found = db.execute(sql, (json.dumps(list(set().union(*by_side))),))
    letters = {key: codes.ljust(256).translate(_PASS_OR_FAILURE).decode() for key, codes in found} | {None: "-" * 256}
    return {block: "".join(map(letters.__getitem__, own)) for block, *own in zip(wanted, *by_side, strict=True)}


def exceptions_of(text: str | None) -> dict[int, int]:
    """Returns a chunk's exceptions: by slot, the id of each outcome that is not the usual one."""
    return {int(slot): outcome_id for slot, outcome_id in json.loads(text).items()} if text else {}


def recent_names(db: sqlite3.Connection) -> Names:
    """Returns `names_in` with a short memory, which lanes that are read side by side can share."""
    return lru_cache(256)(partial(names_in, db))


def names_in(db: sqlite3.Connection, block_id: int) -> list[str]:
    """Returns a block's test names, by slot. No name holds NUL, and no UTF-8 holds the byte FF."""
    sql = "select cast(group_concat(name, x'ff') as blob) from _tests where block_id = ?"
    joined: bytes = db.execute(sql, (block_id,)).fetchone()[0] or b""
    return joined.replace(b"\xff", b"\0").decode().split("\0")


def _taken(values: Sequence[T], places: Sequence[int]) -> list[T]:
    if len(places) == 1:
        return [values[places[0]]]
    if places == _EVERY_BYTE[: len(places)]:
        return list(values[: len(places)])
    return list(itemgetter(*places)(values))

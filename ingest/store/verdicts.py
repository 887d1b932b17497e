"""Write a side's verdicts, one block of tests at a time.

Most tests have one result, which is their verdict: only its status and its chunk are noted, for a whole block at once.
A test that failed, was flaky or ran twice goes through `judge.verdicts.decide`.
"""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from parity.core.identity import flat_name, module_of, verdict_config
from parity.core.kinds import Kind, LossKind
from parity.core.words import DISTRIBUTED, ERROR, FAILED, FOUR_GPU, PASSED, RED, SKIPPED
from parity.ingest.judge.configs import FEEDS_DISTRIBUTED, ConfigEvidence
from parity.ingest.judge.evidence import LOOSE_LOG, Execution, Loss
from parity.ingest.judge.losses import unreported_test
from parity.ingest.judge.verdicts import Result, decide, had_no_turn
from parity.ingest.parse.records import Incident, Outcome
from parity.ingest.store.lists import Lists, ids_of, in_slots, json_ids
from parity.ingest.store.logs import passes_with_subtests
from parity.ingest.store.names import SLOTS, Names
from parity.queries.connection import tuples
from parity.queries.staging.bulk import exceptions_of

VERDICT_TABLES = ("_verdicts", "_alerts")  # each keyed by side_id
_FROM_INCIDENTS = {Kind.CONSISTENT_FAILURE: FAILED, Kind.FLAKY: PASSED, Kind.RUN_INTEGRITY: ERROR}
# Beside the letters in _codes: a slot with no verdict, and one whose result cannot stand as it is.
_ABSENT, _UNDECIDED = b"-", b"?"
_NO_CHUNK = 0  # the source of a result that only a log gives
_NO_PLACE = SLOTS - 1  # past the end of a block's chunks: they are fewer than its slots when some slot has none


class _Chunk(NamedTuple):
    slots: bytes
    id: int
    outcomes: str
    numbers: bytes  # by slot
    exceptions: str | None
    execution: int
    report: int
    timestamp: int | None
    rank: int | None

    def outcome_ids(self, slots: bytes) -> Iterator[tuple[int, int]]:
        """For those of these slots that it holds."""
        own = self.slots.translate(None, self.slots.translate(None, slots))
        ids, exceptions = (ids_of(self.outcomes), exceptions_of(self.exceptions)) if own else ([], {})
        return ((slot, exceptions.get(slot) or ids[self.numbers[slot]]) for slot in own)


@dataclass
class _Block:
    chunks: list[_Chunk] = field(default_factory=list)
    logged: dict[int, list[Result]] = field(default_factory=dict)  # by slot, for tests that are in no report
    failed_elsewhere: set[int] = field(default_factory=set)  # slots, by a log or an earlier execution of the shard
    passed_by_log: dict[int, set[int]] = field(
        default_factory=dict
    )  # by slot, the executions whose skip is a subtest's

    def holds(self, slot: int, execution: int | None) -> bool:
        return any(result.execution == execution for result in self.logged.get(slot, ())) or any(
            execution in (None, chunk.execution) and slot in chunk.slots for chunk in self.chunks
        )


_File = dict[int, _Block]


class VerdictWriter:
    def __init__(
        self, db: sqlite3.Connection, names: Names, lists: Lists, side_id: int, evidence: ConfigEvidence
    ) -> None:
        self._db, self._names, self._lists, self._side_id, self._evidence = db, names, lists, side_id, evidence
        self._executions = {execution.id: execution for execution in evidence.counted}
        self._decide_all = evidence.config == DISTRIBUTED and bool(evidence.multi_gpu_losses or evidence.four_gpu)
        self._code_of = cache(self._look_up_code)
        self._codes_by_number = cache(lambda ids: bytes(map(self._code_of, ids_of(ids))).ljust(SLOTS))
        self._losses: list[Loss] = []

    def write(self) -> list[Loss]:
        """Returns the losses that only the results can show: missing reports, and tests that had no turn."""
        files = self._files(self._evidence.counted)
        self._note_earlier_failures(files)
        self._apply_logs(files)
        self._note_subtests(files)
        rows = [
            self._verdict_row(name, file, block_id, block)
            for name, file in files.items()
            for block_id, block in file.items()
            if block.chunks or block.logged
        ]
        self._db.executemany(f"insert into _verdicts values ({self._side_id}, ?, ?, ?, ?)", sorted(rows))
        return list(dict.fromkeys(self._losses))

    def _files(self, executions: Iterable[Execution]) -> dict[str, _File]:
        sql = """
            select f.name, x.block_id,
                slots.codes, x.id, u.outcomes, numbers.codes, x.exceptions, r.execution_id, r.number, r.timestamp, r.rank
            from _reports r cross join _files f on f.id = r.file_id
            cross join _chunks x on x.id between r.first_chunk and r.last_chunk
            cross join _lists slots on slots.id = x.slots_id
            cross join _usuals u on u.id = x.usual_id
            cross join _lists numbers on numbers.id = u.numbers_id
            where r.execution_id = ? and r.moved = ? and not r.stands_in
            order by r.place, x.id
        """
        files: dict[str, _File] = defaultdict(lambda: defaultdict(_Block))
        for execution in executions:
            for row in tuples(self._db, sql, (execution.id, execution.config != self._evidence.config)):
                files[row[0]][row[1]].chunks.append(_Chunk._make(row[2:]))
        return files

    def _note_earlier_failures(self, files: dict[str, _File]) -> None:
        for name, file in self._files(self._evidence.earlier).items():
            for block_id in file.keys() & files.get(name, {}).keys():
                for chunk in file[block_id].chunks:
                    if _UNDECIDED in self._codes_of(chunk):
                        outcomes = chunk.outcome_ids(chunk.slots)
                        red = (slot for slot, each in outcomes if self._lists.outcome(each).status in RED)
                        files[name][block_id].failed_elsewhere.update(red)

    def _apply_logs(self, files: dict[str, _File]) -> None:
        """Notes the tests that failed by a log, and gives a result to each that only a log names."""
        of_module = defaultdict(set)
        for name in files:
            of_module[module_of(name)].add(name)
        with_a_loss = {loss.test_file for loss in self._evidence.losses}

        def find(name: str, incident: Incident) -> tuple[_Block, int]:
            (test,) = self._names.test_ids(name, incident.test_class or "", [incident.test_name or ""])
            return files[name][test // SLOTS], test % SLOTS

        for execution, incident in sorted(self._logged_tests(), key=lambda pair: pair[1].kind == Kind.FLAKY):
            module, counts = module_of(incident.test_file or ""), execution.id in self._executions
            places = [find(name, incident) for name in sorted(of_module[module])]
            if incident.kind == Kind.FLAKY or not counts:
                for block, slot in places:
                    block.failed_elsewhere.add(slot)
            own = None if execution.kind == LOOSE_LOG else execution.id
            if not counts or any(block.holds(slot, own) for block, slot in places):
                continue
            status = _FROM_INCIDENTS[incident.kind]
            outcome = Outcome(status, None if status == PASSED else incident.message, failed_first=True)
            block, slot = find(module, incident)
            block.logged.setdefault(slot, []).append(Result(outcome, _NO_CHUNK, execution.id, -1))
            of_module[module].add(module)
            if module not in with_a_loss:
                with_a_loss.add(module)
                self._losses.append(unreported_test(execution, module, incident.test_name or ""))

    def _note_subtests(self, files: dict[str, _File]) -> None:
        """pytest reports a skipped subtest as a skip of its test, and only the log shows that the test passed."""
        for execution in self._evidence.counted:
            speaks_for = set(self._executions) if execution.kind == LOOSE_LOG else {execution.id}
            for logged_file, tests in passes_with_subtests(self._db, execution.id).items():
                # A log's paths depend on where pytest was started, and do not say which backend ran.
                named = [name for name in files if module_of(name) == logged_file] or [
                    name for name in files if f".{name}".endswith(f".{logged_file}") or logged_file.endswith(f".{name}")
                ]
                for test_class, test_name in tests if len(named) == 1 else ():
                    (test,) = self._names.test_ids(named[0], test_class, [test_name])
                    files[named[0]][test // SLOTS].passed_by_log.setdefault(test % SLOTS, set()).update(speaks_for)

    def _logged_tests(self) -> Iterator[tuple[Execution, Incident]]:
        for execution in [*self._evidence.counted, *self._evidence.earlier]:
            for incident in execution.incidents:
                gives_verdict = incident.test_name and incident.kind in _FROM_INCIDENTS
                if (
                    gives_verdict
                    and verdict_config(execution.config, incident.test_file or "") == self._evidence.config
                ):
                    yield execution, incident

    def _verdict_row(self, name: str, file: _File, block_id: int, block: _Block) -> tuple[int, int, int, str]:
        # In an order that does not depend on which shard ran which slice, so that the list of sources recurs.
        chunks = sorted(block.chunks)
        slots = b"".join([chunk.slots for chunk in chunks])
        codes = in_slots(slots, b"".join(map(self._codes_of, chunks)), _ABSENT)
        if unusual := self._unusual(block, slots, codes):
            chunks = [chunk for chunk in chunks if chunk.slots.translate(None, unusual)]
        sources = _sources(chunks)
        place_of = {chunk.id: place for place, chunk in enumerate(chunks)}
        for slot, verdict, code in self._decide(name, file, block_id, unusual) if unusual else ():
            in_report = verdict.source != _NO_CHUNK
            codes[slot] = ord(code)
            sources[slot] = place_of.setdefault(verdict.source, len(place_of)) if in_report else _NO_PLACE
            if _is_alert(verdict.outcome):
                alert = (block_id, slot, self._lists.outcome_id(verdict.outcome), verdict.execution, in_report)
                row = (self._side_id, *alert, verdict.outcome.status == PASSED)
                self._db.execute("insert into _alerts values (?, ?, ?, ?, ?, ?, ?)", row)
        list_id = self._lists.list_id
        return block_id, list_id(bytes(codes.rstrip(_ABSENT))), list_id(bytes(sources)), json_ids(tuple(place_of))

    def _codes_of(self, chunk: _Chunk) -> bytes:
        by_slot = bytearray(chunk.numbers.translate(self._codes_by_number(chunk.outcomes)))
        for slot, outcome_id in exceptions_of(chunk.exceptions).items():
            by_slot[slot] = self._code_of(outcome_id)
        return chunk.slots.translate(by_slot)

    def _look_up_code(self, outcome_id: int) -> int:
        outcome = self._lists.outcome(outcome_id)
        return ord(_UNDECIDED if _is_alert(outcome) or had_no_turn(outcome) else outcome.status[0])

    def _unusual(self, block: _Block, slots: bytes, codes: bytearray) -> bytes:
        """Returns the slots whose verdict is not simply their one result."""
        found = set(block.logged)
        if self._decide_all:
            found.update(slots)
        if noted := block.failed_elsewhere.union(block.passed_by_log):
            found.update(noted.intersection(slots))
        if len(slots) > SLOTS - codes.count(_ABSENT):
            found.update(slot for slot, results in Counter(slots).items() if results > 1)
        slot = -1
        while (slot := codes.find(_UNDECIDED, slot + 1)) >= 0:
            found.add(slot)
        return bytes(found)

    def _decide(self, name: str, file: _File, block_id: int, slots: bytes) -> Iterator[tuple[int, Result, str]]:
        """Yields each slot's verdict, and the code that it is compared by."""
        block = file[block_id]
        results = {slot: list(block.logged.get(slot, ())) for slot in sorted(slots)}
        for chunk in block.chunks:
            for slot, outcome_id in chunk.outcome_ids(slots):
                outcome = self._lists.outcome(outcome_id)
                if outcome.status == SKIPPED and chunk.execution in block.passed_by_log.get(slot, ()):
                    outcome = Outcome(PASSED, failed_first=outcome.failed_first, spelling=outcome.spelling)
                results[slot].append(
                    Result(outcome, chunk.id, chunk.execution, chunk.report, chunk.timestamp, chunk.rank)
                )
        needed = self._configs_that_confirm_a_skip(name, file, block_id)
        order = list(self._executions)  # of equal results, that of the job with the most GPUs speaks
        for slot, own in results.items():
            own.sort(key=lambda result: order.index(result.execution))
            verdict = decide(own, slot in block.failed_elsewhere)
            ran_under = {self._executions[result.execution].config for result in own}
            code = verdict.outcome.status[0]
            if had_no_turn(verdict.outcome):
                code = "U"
                self._losses.append(_earlier_failure(self._executions[verdict.execution], name))
            elif verdict.outcome.status == SKIPPED and not all(ran_under & configs for configs in needed):
                code = "U"
            elif FOUR_GPU in ran_under:
                code = code.lower()
            yield slot, verdict, code

    def _configs_that_confirm_a_skip(self, name: str, file: _File, block_id: int) -> list[set[str]]:
        """For each lost job that had more GPUs, the job configs with as many. One of them must have given the skip."""
        losses = self._evidence.multi_gpu_losses
        return [
            set(FEEDS_DISTRIBUTED[: FEEDS_DISTRIBUTED.index(loss.job_config) + 1])
            for loss in losses
            if loss.test_file is None or loss.test_file in (name, module_of(name), flat_name(name))
            if loss.cause != LossKind.NOT_PICKED or loss.job_config not in self._configs_of_class(file, block_id)
        ]

    def _configs_of_class(self, file: _File, block_id: int) -> set[str]:
        """Returns the job configs that ran some test of this block's class."""
        sql = "select id from _blocks where class_id = (select class_id from _blocks where id = ?)"
        blocks = [file[each] for (each,) in self._db.execute(sql, (block_id,)) if each in file]
        executions = {chunk.execution for block in blocks for chunk in block.chunks}
        executions |= {result.execution for block in blocks for own in block.logged.values() for result in own}
        return {self._executions[execution].config for execution in executions}


def _earlier_failure(execution: Execution, test_file: str) -> Loss:
    detail = f"{test_file}: tests were skipped because an earlier test failed, so they never had their turn"
    remedy = "Fix or leave out the test that failed, and run the file again."
    return Loss(LossKind.EARLIER_FAILURE, execution.config, detail, remedy, test_file, execution.job_id)


def _is_alert(outcome: Outcome) -> bool:
    return outcome.status in RED or (outcome.status == PASSED and outcome.failed_first)


def _sources(chunks: list[_Chunk]) -> bytearray:
    """For each slot, the place of the chunk that holds it. The other slots point to the first, so that lists recur."""
    if len(chunks) <= 1:
        return bytearray(SLOTS)
    places = b"".join([bytes([place]) * len(chunk.slots) for place, chunk in enumerate(chunks)])
    return in_slots(b"".join([chunk.slots for chunk in chunks]), places, b"\0")

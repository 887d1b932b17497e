"""Write a side's verdicts, one file at a time.

Most tests have one result, which is their verdict and is only copied into its slot. Every other test goes through
`judge.verdicts.decide`.
"""

from __future__ import annotations

import json
import sqlite3
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

from parity.ingest.judge.evidence import LOOSE_LOG, Execution, Loss
from parity.ingest.judge.sides import FEEDS_DISTRIBUTED, Side
from parity.ingest.judge.verdicts import Result, decide
from parity.ingest.parse.identity import flat_name, module_of, verdict_config
from parity.ingest.parse.records import Incident, Kind, Outcome
from parity.ingest.store.lists import Lists, compact_json
from parity.ingest.store.names import SLOTS, Names
from parity.ingest.store.packing import NO_DURATION, ticks_as_text, ticks_from_text
from parity.words import DISTRIBUTED, ERROR, FAILED, FOUR_GPU, PASSED, RED, SKIPPED

_ABSENT, _DOUBTED = ord("-"), ord("U")
_FROM_INCIDENTS = {Kind.CONSISTENT_FAILURE: FAILED, Kind.FLAKY: PASSED, Kind.RUN_INTEGRITY: ERROR}


class _Report(NamedTuple):
    execution: int
    place: int
    number: int
    timestamp: int | None
    rank: int | None


@dataclass
class _Columns:
    """A file's results. Row 0 stands for no result."""

    tests: list[int] = field(default_factory=lambda: [-1])
    outcomes: list[int] = field(default_factory=lambda: [0])
    ticks: list[int] = field(default_factory=lambda: [NO_DURATION])
    executions: list[int] = field(default_factory=lambda: [0])
    starts: list[int] = field(default_factory=list)  # the first row of each report
    reports: list[_Report] = field(default_factory=list)

    def append(self, test: int, outcome: int, ticks: int, execution: int) -> int:
        self.tests.append(test)
        self.outcomes.append(outcome)
        self.ticks.append(ticks)
        self.executions.append(execution)
        return len(self.tests) - 1


class _Codes(dict[int, int]):
    """Each outcome's code. Notes the outcomes that are failed or flaky."""

    def __init__(self, lists: Lists) -> None:
        super().__init__({0: _ABSENT})
        self._lists = lists
        self.alerting: set[int] = set()

    def __missing__(self, outcome_id: int) -> int:
        outcome = self._lists.outcome(outcome_id)
        if outcome.status in RED or (outcome.status == PASSED and outcome.failed_first):
            self.alerting.add(outcome_id)
        code = self[outcome_id] = ord(outcome.status[0])
        return code


class VerdictWriter:
    def __init__(self, db: sqlite3.Connection, names: Names, lists: Lists, side_id: int, side: Side) -> None:
        self._db, self._names, self._lists, self._side_id, self._side = db, names, lists, side_id, side
        self._codes = _Codes(lists)
        self._executions = {execution.id: execution for execution in side.counted}
        self._losses: list[Loss] = []

    def write(self) -> list[Loss]:
        """Returns the losses that only the results can show: reports that a log proves to be missing."""
        counted, earlier = self._reports_by_file(self._side.counted), self._reports_by_file(self._side.earlier)
        logged: dict[str, list[tuple[Execution, Incident]]] = defaultdict(list)
        for execution in [*self._side.counted, *self._side.earlier]:
            for incident in execution.incidents:
                file = incident.test_file
                named = file is not None and incident.test_name and incident.kind in _FROM_INCIDENTS
                if named and verdict_config(execution.config, file or "") == self._side.config:
                    logged[module_of(file or "")].append((execution, incident))
        modules: dict[str, list[str]] = {module: [] for module in logged}
        for file in counted:
            modules.setdefault(module_of(file), []).append(file)
        for module, files in modules.items():
            columns = {file: self._columns(counted[file]) for file in files}
            failed = {test for file in files for test in self._failed_in(earlier.get(file, []))}
            unreported = self._apply_logs(module, columns, logged.get(module, []), failed)
            for file, results in columns.items():
                self._write_file(file, results, failed, unreported)
        return self._losses

    def _reports_by_file(self, executions: Iterable[Execution]) -> dict[str, list[_Report]]:
        sql = """
            select f.name, r.execution_id, r.place, r.number, r.timestamp, r.rank
            from _reports r cross join _files f on f.id = r.file_id
            where r.execution_id = ? and r.moved = ? and r.results > 0 order by r.place
        """
        reports = defaultdict(list)
        for execution in executions:
            for file, *report in self._db.execute(sql, (execution.id, execution.config != self._side.config)):
                reports[file].append(_Report(*report))
        return reports

    def _columns(self, reports: Iterable[_Report]) -> _Columns:
        sql = """
            select t.items, o.items, c.high, c.low
            from _results c cross join _lists t on t.id = c.tests_id cross join _lists o on o.id = c.outcomes_id
            where c.execution_id = ? and c.place = ? order by c.chunk
        """
        columns = _Columns()
        for report in reports:
            columns.starts.append(len(columns.tests))
            columns.reports.append(report)
            for tests, outcomes, high, low in self._db.execute(sql, (report.execution, report.place)):
                columns.tests += json.loads(tests)
                columns.outcomes += json.loads(outcomes)
                columns.ticks += ticks_from_text(high, low)
            columns.executions += repeat(report.execution, len(columns.tests) - columns.starts[-1])
        return columns

    def _failed_in(self, reports: list[_Report]) -> Iterator[int]:
        columns = self._columns(reports)
        red = {each for each in set(columns.outcomes[1:]) if self._lists.outcome(each).status in RED}
        return (test for test, outcome in zip(columns.tests, columns.outcomes, strict=True) if outcome in red)

    def _apply_logs(
        self, module: str, files: dict[str, _Columns], logged: list[tuple[Execution, Incident]], failed: set[int]
    ) -> set[int]:
        """Adds to `failed`, and gives a result to each test that only a log names. Returns those tests."""
        unreported = set()
        for execution, incident in sorted(logged, key=lambda pair: pair[1].kind != Kind.FLAKY):
            name = (incident.test_class or "", [incident.test_name or ""])
            tests = {file: self._names.test_ids(file, *name)[0] for file in {*files, module}}
            failed.update(tests.values())
            if execution.id not in self._executions or any(
                _holds(columns, tests[file], None if execution.kind == LOOSE_LOG else execution.id)
                for file, columns in files.items()
            ):
                continue
            status, columns = _FROM_INCIDENTS[incident.kind], files.setdefault(module, _Columns())
            outcome = self._lists.outcome_id(Outcome(status, None if status == PASSED else incident.message))
            columns.starts.append(columns.append(tests[module], outcome, NO_DURATION, execution.id))
            columns.reports.append(_Report(execution.id, -1, -1, None, None))
            unreported.add(tests[module])
            if not any(loss.test_file == module for loss in [*self._side.losses, *self._losses]):
                detail = f"{module}: the log names {incident.test_name}, which is in no report"
                remedy = "Run it again."
                self._losses.append(Loss(3, "lost_report", execution.config, detail, remedy, module, execution.job_id))
        return unreported

    def _write_file(self, file: str, columns: _Columns, failed: set[int], unreported: set[int]) -> None:
        row_of = dict(zip(columns.tests, range(len(columns.tests)), strict=True))
        unusual = row_of.keys() & failed
        if len(row_of) < len(columns.tests):
            unusual.update(test for test, count in Counter(columns.tests).items() if count > 1)
        del row_of[-1]
        if self._side.config == DISTRIBUTED and (self._side.doubts or self._side.four_gpu):
            unusual = set(row_of)
        results: dict[int, list[Result]] = defaultdict(list)
        for row in [row for row, test in enumerate(columns.tests) if test in unusual] if unusual else ():
            report = columns.reports[bisect_right(columns.starts, row) - 1]
            outcome = self._lists.outcome(columns.outcomes[row])
            results[columns.tests[row]].append(
                Result(outcome, columns.ticks[row], report.execution, report.number, report.timestamp, report.rank)
            )
        codes = {}
        doubts = self._doubts(file, results)
        for test, own in results.items():
            verdict = decide(own, test in failed)
            row_of[test] = columns.append(
                test, self._lists.outcome_id(verdict.outcome), verdict.ticks, verdict.execution
            )
            ran_under = {self._executions[result.execution].config for result in own}
            if verdict.outcome.status == SKIPPED and any(
                not ran_under & able for able in doubts.get(test // SLOTS, ())
            ):
                codes[test] = _DOUBTED
            elif FOUR_GPU in ran_under:
                codes[test] = ord(verdict.outcome.status[0].lower())
        self._write_blocks(columns, row_of, codes, unreported)

    def _doubts(self, file: str, results: dict[int, list[Result]]) -> dict[int, list[set[str]]]:
        """For each block, the sets of job configs of which one must have given a skip for it to stand."""
        spellings = (None, file, module_of(file), flat_name(file))
        losses = [loss for loss in self._side.doubts if loss.test_file in spellings]
        if not losses:
            return {}
        sql = "select class_id from _blocks where id = ?"
        classes = {block: self._db.execute(sql, (block,)).fetchone()[0] for block in {t // SLOTS for t in results}}
        picked = {(classes[t // SLOTS], self._executions[r.execution].config) for t in results for r in results[t]}
        return {
            block: [
                set(FEEDS_DISTRIBUTED[: FEEDS_DISTRIBUTED.index(loss.job_config) + 1])
                for loss in losses
                if loss.rule != 4 or (class_id, loss.job_config) not in picked
            ]
            for block, class_id in classes.items()
        }

    def _write_blocks(
        self, columns: _Columns, row_of: dict[int, int], codes: dict[int, int], unreported: set[int]
    ) -> None:
        tests = sorted(row_of)
        blocks, alerts, start = [], [], 0
        while start < len(tests):
            block_id = tests[start] // SLOTS
            first = block_id * SLOTS
            start = bisect_left(tests, first + SLOTS, start)
            rows = list(map(row_of.get, range(first, tests[start - 1] + 1), repeat(0)))
            outcomes = list(map(columns.outcomes.__getitem__, rows))
            executions = list(map(columns.executions.__getitem__, rows))
            letters = bytes(map(self._codes.__getitem__, outcomes))
            if codes:
                letters = bytes(codes.get(first + slot, letter) for slot, letter in enumerate(letters))
            durations = ticks_as_text(list(map(columns.ticks.__getitem__, rows)))
            list_id = self._lists.list_id(outcomes, letters)
            blocks.append((self._side_id, block_id, list_id, *self._sources(executions), *durations))
            if not self._codes.alerting.isdisjoint(outcomes):
                alerts += [
                    (self._side_id, block_id, slot, outcome, executions[slot], first + slot not in unreported)
                    for slot, outcome in enumerate(outcomes)
                    if outcome in self._codes.alerting
                ]
        self._db.executemany("insert into _verdicts values (?, ?, ?, ?, ?, ?, ?)", blocks)
        self._db.executemany("insert into _alerts values (?, ?, ?, ?, ?, ?)", alerts)

    def _sources(self, executions: list[int]) -> tuple[int | None, str]:
        if executions.count(executions[-1]) + executions.count(0) == len(executions):
            return None, f"[{executions[-1]}]"
        distinct = [execution for execution in dict.fromkeys(executions) if execution]
        places = {0: 0} | {execution: place for place, execution in enumerate(distinct)}
        return self._lists.list_id(list(map(places.__getitem__, executions))), compact_json(distinct)


def _holds(columns: _Columns, test: int, execution: int | None) -> bool:
    row = 0
    try:
        while True:
            row = columns.tests.index(test, row + 1)
            if execution in (None, columns.executions[row]):
                return True
    except ValueError:
        return False

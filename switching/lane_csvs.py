"""The ROCm scripts' two CSVs of a lane: one with a row for each test, and one with a row for each file."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, TextIO

from parity.core.words import MISSED, PASSED, SKIPPED
from parity.ingest.parse.records import clip
from parity.questions.report.lane_reports import LaneReport
from parity.questions.report.report_lists import job_urls
from parity.render.csv_columns import LINE_END, Formatted, cells, name_cells
from parity.render.printing import write_csv
from parity.switching.all_tests import TRIAGE_FIELDS, ClassTests, ClassVerdicts, Past, Reasons, classes_of
from parity.switching.summary import full_message

_RAN, _BASE_RAN = "ran", "base ran"
Seconds = list[float | None]

# A message is cut to the csv module's default limit, which the tools that read these files keep.
_TEXTS = Formatted[str | None](lambda text: cells(clip(text or "")), most=500)
_SECONDS = Formatted[float | None](lambda number: "" if number is None else str(round(number, 3)), most=100_000)
_PERCENTS = Formatted[float | None](lambda share: "" if share is None else str(round(share, 2)), most=100_000)


class LaneCsvs:
    """One lane's two CSVs. The tests must be written first, as the files' counts are taken on the way."""

    def __init__(self, db: sqlite3.Connection, lane: LaneReport, previous: str | None, legacy_headers: bool) -> None:
        self._db, self._lane = db, lane
        self._labels = ("set1", "set2") if legacy_headers else lane.pairing.labels
        self._config_column = "work_flow_name" if legacy_headers else "test_config"
        self._past = Past(db, previous, lane.pairing) if previous else None
        self._urls = job_urls(db, lane.pairing)
        self._job_cells = Formatted(self._shards_and_urls, most=10_000)
        self._counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # by file and config

    def write_all_tests(self, file: TextIO) -> None:
        columns = [
            *("test_file", "test_class", "test_name", self._config_column, *TRIAGE_FIELDS),
            *(f"{column}_{label}" for label in self._labels for column in ("status", "message", "running_time")),
            *("abs_time_diff", "relative_time_diff", *(["existed_last_week"] if self._past else [])),
            *(f"{column}_{label}" for column in ("shard", "job_url") for label in self._labels),
        ]
        write_csv(file, columns, ())
        reasons = Reasons(self._db, self._lane.pairing.side)
        for configs in classes_of(self._db, self._lane.pairing):
            names: list[str] = []
            lines: list[str] = []
            for tests in configs:
                self._count(tests)
                if tests.names and not tests.excluded:
                    names += tests.names
                    lines += self._lines(tests, reasons)
            in_order = map(lines.__getitem__, sorted(range(len(names)), key=names.__getitem__))
            file.write(LINE_END.join([*in_order, ""]))

    def write_running_times(self, file: TextIO) -> None:
        columns = [
            *("test_file", self._config_column, *(f"{label}_running_time" for label in self._labels)),
            *("abs_time_diff", "relative_time_diff"),
            *(f"{label}_{column}" for column in ("tests_run", "test_shards") for label in self._labels),
            *(f"{self._labels[0]}_{column}" for column in ("passed", "skipped", "missed")),
        ]
        write_csv(file, columns, self._running_times())

    def _count(self, tests: ClassTests) -> None:
        counts = self._counts[tests.test_file, tests.config]
        counts.update({status: tests.statuses[0].count(status) for status in (PASSED, SKIPPED, MISSED)})
        counts.update({_RAN: len(tests.ours.names), _BASE_RAN: len(tests.base.names)})

    def _lines(self, tests: ClassTests, reasons: Reasons) -> Iterator[str]:
        ours, base = tests.ours, tests.base
        seconds, base_seconds = ours.column("seconds"), base.column("seconds")
        extra, relative = _differences(seconds, base_seconds)
        triage = {name: cells(*values) for name, values in reasons.of(tests).items()}
        columns: list[Iterable[str]] = [
            repeat(cells(tests.test_file, tests.test_class)),
            name_cells(tests.names),
            repeat(cells(tests.config)),
            map(triage.get, tests.names, repeat(cells(*[None] * len(TRIAGE_FIELDS)))),
            *_outcome_columns(ours, tests.statuses[0]),
            _SECONDS.of(seconds),
            *_outcome_columns(base, tests.statuses[1]),
            _SECONDS.of(base_seconds),
            _SECONDS.of(extra),
            _PERCENTS.of(relative),
            *([self._past.answers(tests)] if self._past else []),
            self._job_cells.of(zip(ours.column("job"), base.column("job"), strict=True)),
        ]
        return map(",".join, zip(*columns, strict=False))

    def _shards_and_urls(self, jobs: tuple[Any, ...]) -> str:
        return cells(*(job and job.shard for job in jobs), *(self._urls.get(job and job.id) for job in jobs))

    def _running_times(self) -> Iterator[list[object]]:
        times = {(file.test_file, file.config): file[2:] for file in self._lane.files}
        for key in sorted(times.keys() | self._counts.keys()):
            seconds, base_seconds, shards, base_shards = times.get(key, (0.0, 0.0, 0, 0))
            own = self._counts[key]
            (extra,), (relative,) = _differences([seconds], [base_seconds])
            yield [
                *(*key, seconds, base_seconds, round(extra or 0.0, 3), round(relative or 0.0, 2)),
                *(own[_RAN], own[_BASE_RAN], shards, base_shards, own[PASSED], own[SKIPPED], own[MISSED]),
            ]


def _outcome_columns(side: ClassVerdicts, statuses: Iterable[str | None]) -> list[Iterable[str]]:
    messages: Iterable[str | None] = side.column("message")
    if any(any(block.detail) for block in side.blocks):
        messages = map(full_message, messages, side.column("detail"))
    return [_TEXTS.of(statuses), _TEXTS.of(messages)]


def _differences(seconds: Seconds, base: Seconds) -> tuple[Seconds, Seconds]:
    """Returns the difference in seconds and in percent. Both are signed, whatever `abs_time_diff` suggests."""
    extra = [
        None if ours is None or theirs is None else ours - theirs for ours, theirs in zip(seconds, base, strict=True)
    ]
    relative = [
        None if not theirs or more is None else 100 * more / theirs for more, theirs in zip(extra, base, strict=True)
    ]
    return extra, relative

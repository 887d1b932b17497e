"""Turn all-tests CSVs into jobs to import, so that history older than GitHub's 90 days can come along."""

from __future__ import annotations

import re
import sqlite3
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from parity.core.errors import ParityError
from parity.core.identity import class_of, name_of, verdict_config
from parity.core.kinds import Kind
from parity.core.words import CUDA, DEFAULT, DISTRIBUTED, FOUR_GPU, MISSED, STATUSES, Status, short
from parity.ingest.judge.evidence import ALL_TESTS_CSV
from parity.ingest.local.grouping import LocalJob
from parity.ingest.local.importer import stored_name
from parity.ingest.local.placing import dated
from parity.ingest.parse.job_names import ShardName
from parity.ingest.parse.records import Batch, Incident
from parity.ingest.rules import LANE_NAME
from parity.ingest.store.listings import CommitRow
from parity.ingest.store.packing import pack
from parity.ingest.store.results import ReportFile
from parity.queries.connection import main_branch
from parity.questions.scope.commits import lanes_of
from parity.switching.old_csv import OldRow, Result, is_sheet, open_old_csv, outcome_of

Tell = Callable[[str], None]
Shard = tuple[int, int]  # (0, 0): not known
_SHARD = re.compile(r"([0-9]{1,4}) ?/ ?([0-9]{1,4})")


class _Side:
    """One side's rows, sorted by config, shard and test file."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.batches: dict[tuple[str, str, str], Batch] = {}
        self.missed: set[str] = set()  # configs
        self.unknown: dict[str, set[str]] = defaultdict(set)  # files, by config
        self._indexes: dict[tuple[str, str, str], dict[tuple[str, str], int]] = defaultdict(dict)

    def add(self, row: OldRow, config: str, result: Result) -> None:
        if result.status == MISSED:
            self.missed.add(config)
        elif result.status not in STATUSES:
            self.unknown[config].add(row.test_file)
        else:
            key = (config, result.shard, row.test_file)
            batch = self.batches.get(key) or self.batches.setdefault(key, Batch(key[2], None, None, [], [], [], [], []))
            index = self._indexes[key].setdefault(result[:2], len(batch.outcomes))
            if index == len(batch.outcomes):
                batch.outcomes.append(outcome_of(Status(result.status), result.message))
            batch.classes.append(row.test_class)
            batch.names.append(name_of(row.test_name) if " at 0x" in row.test_name else row.test_name)
            batch.times.append(sys.intern(result.seconds))
            batch.outcome_indexes.append(index)

    @property
    def configs(self) -> set[str]:
        return {config for config, _, _ in self.batches}


def read_old_csvs(paths: Sequence[Path], lane: str, config: str | None, tell: Tell) -> dict[str, list[LocalJob]]:
    """Returns the jobs of `lane`, and of cuda if the file has that side. `config` replaces the file's own."""
    path, *others = paths
    if others or not is_sheet(path):
        raise ParityError("an all-tests CSV is imported alone, as one lane of one commit. Import each PATH in turn.")
    with open_old_csv(path) as old:
        sides = [_Side(path.name) for _ in old.labels]
        for row in old.rows:
            for side, result in zip(sides, row.sides, strict=True):
                side.add(row, config or row.config or DEFAULT, result)
    if not sides[0].batches:
        raise ParityError(f"{path} has no test result under status_{old.labels[0]}. Give an all-tests CSV.")
    lanes = {lane: sides[0]}
    if len(sides) == 2 and sides[1].batches:
        if not old.against_cuda:
            tell(f"status_{old.labels[1]} is a baseline, not CUDA, so only status_{old.labels[0]} is imported")
        elif lane == CUDA:
            raise ParityError(f"{path} brings its own cuda side. Give --lane the name of its ROCm side, such as mi350.")
        else:
            lanes[CUDA] = sides[1]
    elif old.labels[0] == CUDA != lane:
        raise ParityError(f"{path} has results only under status_cuda. Import it with --lane cuda.")
    for name, side in lanes.items():
        if bad := next((each for each in side.configs | set(side.unknown) if not LANE_NAME.fullmatch(each)), None):
            raise ParityError(f"{path} has a config named {bad[:40]!r}. Correct it, or give --config.")
        for lost in sorted(side.missed - side.configs):
            tell(f"every {lost} test is MISSED on {name}: the scripts had no reports of it, so it gives no gaps")
    return {name: _jobs(side, use_shards=not config, tell=tell) for name, side in lanes.items()}


def sparing_cuda(
    db: sqlite3.Connection, label: str, lanes: dict[str, list[LocalJob]], tell: Tell
) -> dict[str, list[LocalJob]]:
    """Leaves out the CSV's cuda side where the stored one says more: it is from CI, or other lanes lean on a fuller one."""
    if len(lanes) == 1:
        return lanes
    sha, rest = stored_name(db, label), {lane: jobs for lane, jobs in lanes.items() if lane != CUDA}
    if db.execute("select 1 from jobs where sha = ? and lane = 'cuda' and counted", (sha,)).fetchone():
        tell(f"{short(sha)} has cuda results from CI. They are kept, and the CSV's are not imported.")
        return rest
    if set(lanes_of(db, sha)) <= set(lanes):
        return lanes
    brought: Counter[str] = Counter()
    for job in lanes[CUDA]:
        for batch in (batch for report in job.evidence.reports for batch in report.batches):
            brought[verdict_config(job.config, batch.test_file)] += batch.size
    sizes = db.execute("select config, tests from configs where sha = ? and lane = 'cuda'", (sha,))
    if kept := [config for config, tests in sizes if config in brought and tests > brought[config]]:
        tell(f"{short(sha)} has more cuda results than the CSV for {', '.join(kept)}. They are kept.")
    jobs = [job for job in lanes[CUDA] if verdict_config(job.config, "") not in kept]
    return rest | ({CUDA: jobs} if jobs else {})


def commit_time(label: str, text: str, branch: str | None = None) -> datetime:
    """Returns what --date says. Only a commit can join the main branch's history."""
    if branch is None and not re.fullmatch(r"[0-9a-f]{40}", label):
        raise ValueError("it places a commit in the main branch's history, so --sha must be a full SHA, in lower case")
    try:
        when = datetime.fromisoformat(text.strip())
        when = when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text} is not a date, such as 2026-03-14 or 2026-03-14T09:30:00Z") from None
    if not datetime(2000, 1, 1, tzinfo=UTC) <= when <= datetime.now(UTC):
        raise ValueError(f"{text} is not between 2000 and now")
    return when


def commit_row(db: sqlite3.Connection, label: str, when: datetime | None) -> CommitRow:
    commit = CommitRow(label, "import")
    return commit if when is None else dated(db, commit, main_branch(db), when)


def _jobs(side: _Side, use_shards: bool, tell: Tell) -> list[LocalJob]:
    """Returns a job for each shard, so that one which the scripts lost reads as UNKNOWN, not as the MISSED that they wrote."""
    shards = {text: _shard(text) for _, text, _ in side.batches if text and use_shards}
    if bad := next((text for text, shard in shards.items() if shard == (0, 0)), None):
        tell(f"{bad[:40]!r} is no shard (a spreadsheet turns 3/8 into a date), so a lost shard would go unseen")
        shards = {}
    sizes: dict[str, Counter[int]] = defaultdict(Counter)
    for (config, text, _), batch in side.batches.items():
        if text in shards:
            sizes[config][shards[text][1]] += len(batch.names)
    jobs: dict[tuple[str, Shard], LocalJob] = {}
    for (config, text, test_file), batch in side.batches.items():
        key = _job_of(config, shards.get(text, (0, 0)), test_file, sizes)
        if key not in jobs:
            jobs[key] = _job(side.source, *key)
        names = {name: class_of(name, test_file) for name in set(batch.classes)}
        batch.classes[:] = map(names.__getitem__, batch.classes)
        jobs[key].evidence.reports.append(ReportFile(side.source, [pack(batch)]))
    return [*jobs.values(), *_unknown(side)]


def _shard(text: str) -> Shard:
    match = _SHARD.fullmatch(text)
    return (int(match[1]), int(match[2])) if match and 1 <= int(match[1]) <= int(match[2]) else (0, 0)


def _job_of(config: str, shard: Shard, test_file: str, sizes: dict[str, Counter[int]]) -> tuple[str, Shard]:
    """Returns a job's config and shard. Only their totals tell apart the three kinds of job under `distributed`."""
    if shard == (0, 0):
        return config, shard
    totals = [total for total, _ in sizes[config].most_common()]
    if config == DISTRIBUTED and len(totals) > 1:
        defaults = [total for total, _ in sizes[DEFAULT].most_common(1)]
        if shard[1] in defaults and verdict_config(DEFAULT, test_file) == DISTRIBUTED:
            return DEFAULT, shard
        totals = [total for total in totals if total not in defaults]
        if shard[1] in totals[1:2]:
            return FOUR_GPU, shard
    return config, shard if shard[1] == totals[0] else (0, 0)


def _job(source: str, config: str, shard: Shard) -> LocalJob:
    return LocalJob(source, config, kind=ALL_TESTS_CSV, shard=ShardName(config, *shard, None, 0) if shard[0] else None)


def _unknown(side: _Side) -> Iterator[LocalJob]:
    """Yields jobs that lost the tests whose cell is UNKNOWN or blank, so that they do not come back as MISSED."""
    for config, files in side.unknown.items():
        job = _job(side.source, config, (0, 0))
        scopes: list[str | None] = [*sorted(files)] if config in side.missed else [None]
        job.evidence.incidents.extend(
            Incident(Kind.MISSING_REPORT, f"{side.source} has tests whose status is UNKNOWN or blank", file)
            for file in scopes
        )
        yield job

"""Import reports, archives and logs from disk."""

from __future__ import annotations

import json
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from parity.core import terminal
from parity.core.errors import ParityError
from parity.core.identity import flat_name
from parity.core.kinds import Kind, LossKind
from parity.core.words import CUDA, plural, short
from parity.ingest.judge.evidence import LOOSE_LOG
from parity.ingest.local import placing
from parity.ingest.local.grouping import LocalJob, check_totals, jobs_of, shard_of
from parity.ingest.parse.archives import Route, is_passed_over
from parity.ingest.parse.records import Incident
from parity.ingest.reading import Broken, Item, LogFile, OtherXml, is_readable_name, read_file
from parity.ingest.rules import LANE_NAME, rules_in_force
from parity.ingest.store import listings, logs, results
from parity.ingest.store.lists import Lists
from parity.ingest.store.names import SLOTS, Names
from parity.ingest.store.publish import publish
from parity.ingest.workers import Workers
from parity.queries.connection import main_branch
from parity.queries.database import now

_NAMED_BY_MODULE = (Kind.COLLECTION_ERROR, Kind.SKIPPED_CLASS, Kind.SKIPPED_FILE)
_NOTES_SHOWN = 5
_RESOURCE_LOG = "usage_log.txt"  # in every logs-* artifact


def check_names(label: str, *names: str | None) -> None:
    if "@" in label or re.fullmatch(r"latest(~.*)?", label.lower()) or not label.strip() or not label.isprintable():
        raise ParityError(
            f"{label!r} cannot be a label: it is printable, holds no @ and is not latest. Choose another."
        )
    for name in names:
        if name is not None and (not LANE_NAME.fullmatch(name) or name == "all"):
            raise ParityError(f"{name!r} cannot name a lane or config. Use letters, digits, and . _ + -")


def read_paths(
    paths: Sequence[Path], config: str | None, ranks: int | None, pool: Workers, store: Callable[[Item], Item]
) -> list[LocalJob]:
    """Returns the jobs that these files and folders hold. Raises unless they give a verdict.

    Each item passes through `store`, while the parser processes go on.
    """
    for path in paths:
        if not path.exists():
            raise ParityError(f"{path} does not exist. Check the path.")
    items: list[Item] = []
    given = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    folders: list[Route] = []
    files: dict[str, Route] = {}
    found = (pair for path in given for pair in _files(path, folders, items) if pair[0] not in files)
    started = []
    # Parsing starts with the first file. The batches grow, since a task costs as much as a small report.
    while some := dict(islice(found, min(64, 1 + len(files) // (4 * pool.size)))):
        files |= some
        started.append(pool.start(partial(_read_files, some)))
    check_totals(filter(None, map(shard_of, files.values())))  # before anything is stored
    items += [store(item) for result in started for item in result()]
    cwd = _route(Path.cwd())

    def path_of(route: Route) -> str:
        return "/".join(route[len(cwd) :]) if route[: len(cwd)] == cwd else route[0] + "/".join(route[1:])

    notes = [
        f"{path_of(item.route)} is not JUnit: its root is <{item.root}>" for item in items if isinstance(item, OtherXml)
    ]
    jobs = jobs_of(items, [*folders, *files.values()], config, ranks, path_of)
    if not any(job.gives_verdicts for job in jobs):
        causes = [incident.message for job in jobs for incident in job.incidents] + notes
        cause = f" ({causes[0]})" if causes else ""
        raise ParityError(
            f"no test result in {', '.join(map(str, paths))}{cause}. Give JUnit XML files, folders or archives."
        )
    _tell_some(terminal.note, notes, "XML file", "passed over as not JUnit")
    blank = [
        f"nothing in {path_of(item.route)} shows a test run, so it cannot reveal a crash. Is it the right log?"
        for item in items
        if isinstance(item, LogFile) and not item.log.recognised and item.route[-1] != _RESOURCE_LOG
    ]
    _tell_some(terminal.warn, blank, "log", "showed no test run")
    return jobs


def _read_files(files: dict[str, Route]) -> list[Item]:
    return [item for path, route in files.items() for item in read_file(Path(path), route, digests=True)]


def _tell_some(tell: Callable[[str], None], lines: list[str], noun: str, of_the_rest: str) -> None:
    for line in lines[:_NOTES_SHOWN]:
        tell(line)
    if len(lines) > _NOTES_SHOWN:
        tell(f"{plural(len(lines) - _NOTES_SHOWN, f'more {noun}')} {of_the_rest}")


def store_import(
    db: sqlite3.Connection,
    commit: listings.CommitRow,
    lanes: dict[str, list[LocalJob]],
    may_drop: bool,
    baseline: str | None = None,
    branch: str | None = None,
) -> tuple[str, list[str]]:
    """Replaces the configs that each lane brings. Call it inside a transaction.

    Returns the label, or the stored SHA that it abbreviates, and a note on each import that it replaced.
    `baseline` is a stored commit's whole name. In the history `branch`, the commit's `committed_at` is its date.
    """
    notes = []
    sha = stored_name(db, commit.sha)
    known = db.execute("select * from _commits where sha = ?", (sha,)).fetchone()
    if known and known["pruned"]:
        raise ParityError(f"{short(sha)} was pruned, so nothing can be compared with it. Use another label.")
    commit = placing.in_history(db, commit._replace(sha=sha), known, branch)
    commit = placing.with_versions(placing.with_baseline(db, commit, lanes, baseline), lanes)
    if not known or known["kind"] == "import":
        listings.store_commit(db, commit)
        db.execute("update _commits set ingested_at = ? where sha = ?", (now(), sha))
    names, lists = Names(db, rules_in_force(db)), Lists(db)
    for lane, jobs in lanes.items():
        old = db.execute("select * from _executions where sha = ? and lane = ?", (sha, lane)).fetchall()
        if any(execution["job_id"] for execution in old):
            raise ParityError(f"{short(sha)}@{lane} holds results from CI. Import under another label or lane.")
        if commit.position is not None and commit.branch == main_branch(db):
            db.execute("insert or ignore into _team_imports values (?, ?)", (sha, lane))
        elif lane == CUDA and known and known["kind"] != "import":
            raise ParityError(
                f"{short(sha)} is a commit from CI, so the team's lanes would be compared with this cuda. "
                "Import under another label or lane."
            )
        configs = {job.config for job in jobs} & {execution["config"] for execution in old}
        before = _held(db, sha, lane, configs)
        results.delete_executions(db, [execution["id"] for execution in old if execution["config"] in configs])
        known_files = _known_files(db, jobs)
        ids = [_store_reports(db, names, lists, sha, lane, job, known_files) for job in jobs]
        for execution_id, job in zip(ids, jobs, strict=True):
            _store_log(db, execution_id, job, ids if job.kind == LOOSE_LOG else ())
        if configs:
            earlier = f"the earlier import of {short(sha)}@{lane} ({', '.join(sorted(configs))})"
            notes.append(_replacement(earlier, before, _held(db, sha, lane, configs), may_drop))
    publish(db, sha, lists=lists)
    return sha, notes


def count_failures(db: sqlite3.Connection, sha: str, lane: str) -> int:
    """Returns how many tests failed. With none, counts the classes and files whose set-up or tear-down failed, which have no verdict."""
    sql = "select failed from lanes where sha = ? and lane = ?"
    (failed,) = db.execute(sql, (sha, lane)).fetchone()
    sql = "select count(*) from incidents where sha = ? and lane = ? and counted and kind in (?, ?)"
    return int(failed or db.execute(sql, (sha, lane, Kind.COLLECTION_ERROR, Kind.TEARDOWN_ERROR)).fetchone()[0])


def bad_ends(db: sqlite3.Connection, sha: str, lane: str) -> list[str]:
    """Returns the bad ends that hide no test so far, but would in a comparison with a run that has more files."""
    sql = "select distinct detail from losses where sha = ? and lane = ? and cause = ? and not expected limit ?"
    return [detail for (detail,) in db.execute(sql, (sha, lane, LossKind.ENDED_EARLY, _NOTES_SHOWN))]


def _route(path: Path | str) -> Route:
    return Path(_as_text(path)).parts


def _as_text(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _files(path: Path, walked: list[Route], problems: list[Item]) -> Iterator[tuple[str, Route]]:
    """Yields each file's path and route. Paths are text here, since thousands of `Path` objects are slow to make."""
    if not path.is_dir():
        yield str(path), _route(path)
        return

    def unreadable(error: OSError) -> None:
        problems.append(Broken(_route(error.filename), error.strerror or "it cannot be listed"))

    for folder, folders, names in os.walk(path, onerror=unreadable):
        walked.append(_route(folder))
        folders[:] = sorted(name for name in folders if not is_passed_over(name))
        for name in sorted(name for name in names if not is_passed_over(name) and is_readable_name(name)):
            file = os.path.join(folder, name)  # noqa: PTH118
            if os.path.isfile(file) or not os.path.exists(file):  # noqa: PTH110, PTH113  # a dead link is a lost report
                yield file, (*walked[-1], _as_text(name))


def stored_name(db: sqlite3.Connection, label: str) -> str:
    """Returns the one stored SHA that the label abbreviates, unless it is itself stored. Otherwise, the label."""
    sql = "select sha from _commits where sha = ?1 or (sha like ?1 || '%' and length(sha) = 40)"
    found = db.execute(sql, (label,)).fetchall() if re.fullmatch(r"[0-9a-fA-F]{7,40}", label) else []
    return str(found[0][0]) if len(found) == 1 else label


def _store_reports(
    db: sqlite3.Connection, names: Names, lists: Lists, sha: str, lane: str, job: LocalJob, known_files: set[str]
) -> int:
    """Returns the id of the job's new execution."""
    shard = (job.shard.shard, job.shard.total, job.shard.job_id or job.shard.attempt) if job.shard else (None,) * 3
    execution_id = db.execute(
        "insert into _executions (sha, name, lane, config, kind, shard, total, sequence) values (?, ?, ?, ?, ?, ?, ?, ?)",
        (sha, job.name, lane, job.config, job.kind, *shard),
    ).lastrowid
    assert execution_id
    incidents = [each for incident in job.evidence.incidents for each in _under_known_names(incident, known_files)]
    results.store_reports(db, names, lists, execution_id, job.evidence._replace(incidents=incidents), None)
    if job.conclusion or job.problem:
        sql = "update _executions set job_conclusion = ?, problem = ? where id = ?"
        db.execute(sql, (job.conclusion, job.problem, execution_id))
    return execution_id


def _store_log(db: sqlite3.Connection, execution_id: int, job: LocalJob, speaks_for: Sequence[int]) -> None:
    if job.log:
        usable = job.log.shows_tests and all(incident.kind != Kind.DAMAGED_LOG for incident in job.log.incidents)
        logs.store_log(db, execution_id, job.log, usable, speaks_for)
    elif job.unlogged:
        logs.store_slices(db, execution_id, job.unlogged)


def _known_files(db: sqlite3.Connection, jobs: list[LocalJob]) -> set[str]:
    """Returns the files with tests, in the database or in this import."""
    sql = """
        select name from _files f
        where exists (
            select 1 from _classes c cross join _blocks k on k.class_id = c.id cross join _homes h on h.block_id = k.id
            where c.file_id = f.id
        )
    """
    batches = (batch for job in jobs for report in job.evidence.reports for batch in report.batches)
    return {name for (name,) in db.execute(sql)} | {batch.test_file for batch in batches if not batch.stands_in}


def _under_known_names(incident: Incident, known_files: set[str]) -> list[Incident]:
    """Returns the incident under its file's full name. torchrun flattens a name, and unittest drops its folder."""
    name = incident.test_file or ""
    if incident.kind == Kind.RUN_INTEGRITY and "." not in name:
        found = [file for file in known_files if file != name and flat_name(file) == name]
        return [incident._replace(test_file=found[0]) if len(found) == 1 else incident]
    if incident.kind in _NAMED_BY_MODULE and name not in known_files:
        found = sorted(file for file in known_files if file.endswith(f".{name}"))
        return [incident._replace(test_file=file) for file in found] or [incident]
    return [incident]


class _Held(NamedTuple):
    """What some configs of one imported lane hold."""

    tests: defaultdict[tuple[str, str], set[int]]  # their ids, by config and file
    logs: int


def _held(db: sqlite3.Connection, sha: str, lane: str, configs: Collection[str]) -> _Held:
    where = "where sha = ? and lane = ? and config in (select value from json_each(?))"
    arguments = (sha, lane, json.dumps([*configs]))
    sql = f"""
        select e.config, f.name, x.block_id, slots.codes
        from (select * from _executions {where}) e cross join _reports r on r.execution_id = e.id
        cross join _files f on f.id = r.file_id cross join _chunks x on x.id between r.first_chunk and r.last_chunk
        cross join _lists slots on slots.id = x.slots_id
    """
    tests = defaultdict[tuple[str, str], set[int]](set)
    for config, file, block_id, slots in db.execute(sql, arguments):
        tests[config, file].update(map((block_id * SLOTS).__add__, slots))
    (logs,) = db.execute(f"select count(*) from _executions {where} and has_log", arguments).fetchone()
    return _Held(tests, logs)


def _replacement(earlier: str, before: _Held, after: _Held, may_drop: bool) -> str:
    """Returns a note on what replacing the `earlier` import dropped. Raises if that is a file, unless it `may_drop` one."""
    parts = []
    dropped = {file: gone for file, tests in before.tests.items() if (gone := len(tests - after.tests[file]))}
    if dropped:
        files = sorted({file for _, file in dropped})
        more = f" and {plural(len(files) - 3, 'more file')}" if len(files) > 3 else ""
        parts.append(f"{plural(sum(dropped.values()), 'test')} of {', '.join(files[:3])}{more}")
    if before.logs > after.logs:
        parts.append(plural(before.logs - after.logs, "log"))
    lost = ", and ".join(parts)
    # A file is dropped when it keeps none of its tests: its other slice is no new run of it.
    if not may_drop and any(gone == len(before.tests[file]) for file, gone in dropped.items()):
        raise ParityError(
            f"this would drop {lost} from {earlier}. Nothing was changed. "
            "Give all the paths in one import, use another label, or add --replace."
        )
    outcome = f"dropping {lost}" if lost else "and dropped no test"
    return f"replaced {earlier}, which had {plural(sum(map(len, before.tests.values())), 'test')}, {outcome}"

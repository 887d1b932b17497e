"""Ingest a commit from CI: list its runs, fetch what is missing, store it, and publish.

Each run's listing and each job's evidence is stored in a transaction of its own, never across a network call, so an
ingest that is killed keeps what it had. Verdicts appear only in the last one.
"""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol

from parity.errors import ParityError
from parity.ingest import rules
from parity.ingest.fetching import Delivery, Fetcher, Order
from parity.ingest.judge.evidence import FOREIGN_EVENTS
from parity.ingest.judge.lanes import lane_named
from parity.ingest.refs import Target, describe
from parity.ingest.store import database, executions, listings, results
from parity.ingest.store.database import transaction
from parity.ingest.store.names import Names
from parity.ingest.store.publish import publish
from parity.ingest.upstream.http import CONNECTIONS, ServiceError
from parity.ingest.upstream.records import S3, Artifact, Job, Page, WorkflowRun
from parity.ingest.upstream.services import Services, understood
from parity.ingest.workers import Threads, Workers, workers
from parity.queries.connection import reading, setting
from parity.words import DEFAULT_REPO, short


class Scope(NamedTuple):
    lanes: Sequence[str] = ()
    configs: Sequence[str] = ()
    logs: bool = True


class Progress(Protocol):
    def tell(self, message: str) -> None: ...
    def step(self, doing: str, done: int, total: int) -> None: ...


class NoRuns(ParityError):
    pass


class NoReports(ServiceError):
    """The commit's jobs are stored, and none of their reports could be had."""


class Ingester:
    def __init__(
        self, path: Path, repo: str | None, scope: Scope, progress: Progress, pool: Workers, stack: ExitStack
    ) -> None:
        self._path, self._progress, self._stack = path, progress, stack
        self._db: sqlite3.Connection | None = None
        self.services, self.rules = connect(path, repo, progress.tell)
        self.scope = scope._replace(lanes=[lane_named(lane, self.rules) for lane in scope.lanes])
        self._workers = pool
        self._threads = Threads(max(CONNECTIONS, pool.size))
        stack.callback(self.services.stop)

    @property
    def db(self) -> sqlite3.Connection:
        """Opened when first needed, so that a mistyped ref leaves no file behind."""
        if self._db is None:
            self._db = self._stack.enter_context(database.writing(self._path))
        return self._db

    @property
    def has_database(self) -> bool:
        return self._db is not None or database.check(self._path)

    def ingest(self, target: Target) -> None:
        sha = target.sha
        with understood():
            runs = self.services.github.runs_of(sha)
        known = (
            self.db.execute("select * from _commits where sha = ?", (sha,)).fetchone() if self.has_database else None
        )
        if not runs:
            if known and self.db.execute("select 1 from _runs where sha = ?", (sha,)).fetchone():
                self._progress.tell(f"GitHub no longer has runs for {short(sha)}. What was stored is kept.")
                with transaction(self.db):
                    self._publish(sha)
                return
            if target.optional and self.has_database:  # its place in the history still finds the PR's nearest ancestor
                with understood():
                    base = describe(self.services, target, runs)
                with transaction(self.db):
                    listings.store_commit(self.db, base)
                    self._publish(sha)
            reason = "GitHub deletes them after 90 days, and a push of several commits runs only the last"
            raise NoRuns(f"{short(sha)} has no workflow runs: {reason}. Try a newer commit, or: parity ingest latest")
        settled = known and known["kind"] != "import" and known["position"] and not target.pull
        with understood():
            row = None if settled else describe(self.services, target, runs)
        main_branch = self.services.main_branch
        with transaction(self.db):
            _check_repo(self._path, setting(self.db, "repo"), self.services.repo)
            database.set_setting(self.db, "repo", self.services.repo)
            database.set_setting(self.db, "main_branch", main_branch)
            if row:
                listings.store_commit(self.db, row)
            listings.store_runs(self.db, runs)
        unlisted = self._list(sha, runs)
        with transaction(self.db):
            listings.label_jobs(self.db, sha, database.rules_in_force(self.db))
            executions.request(self.db, sha, self.scope.lanes, self.scope.configs)
        self._fetch(sha, list(self._orders(sha, unlisted)))
        self._progress.step(f"{short(sha)} comparing", 0, 0)
        with transaction(self.db):
            self._publish(sha)
        self._need_results(sha)

    def remember_name(self, target: Target) -> None:
        """Queries may name a commit as it was ingested, though `viable/strict` or a tag is in main's history."""
        if target.branch and target.branch != self.services.main_branch:
            with transaction(self.db):
                database.set_setting(self.db, f"ref {target.branch}", target.sha)

    def _need_results(self, sha: str) -> None:
        if self.db.execute("select max(tests) from _lanes where sha = ?", (sha,)).fetchone()[0] != 0:
            return
        if problem := self.db.execute(
            "select problem from _executions where sha = ? and problem not null", (sha,)
        ).fetchone():
            raise NoReports(f"no report of {short(sha)} could be had ({problem[0]}). Run: parity doctor")
        raise NoRuns(f"no test job of {short(sha)} that counts has finished. See: parity jobs {short(sha)}")

    def _publish(self, sha: str) -> None:
        publish(self.db, sha)
        self.db.execute("update _commits set ingested_at = ? where sha = ?", (database.now(), sha))

    def _mark_unfinished(self, sha: str) -> None:
        """Until it is published, so that sync comes back to it if this ingest is cut short."""
        with transaction(self.db):
            self.db.execute("update _commits set ingested_at = null where sha = ?", (sha,))

    def _list(self, sha: str, runs: list[WorkflowRun]) -> set[int]:
        """Store each run's jobs and artifacts. Returns the runs for which S3 could not be listed."""
        github, pages = self.services.github, listings.known_pages(self.db, sha)
        listed = dict(self.db.execute("select id, listed from _runs where sha = ?", (sha,)).fetchall())
        may_count = [run for run in runs if run.event not in FOREIGN_EVENTS and run.conclusion != "skipped"]
        if any(listed[run.id] != run.state for run in may_count):
            self._mark_unfinished(sha)
        if not github.has_token:  # 60 requests an hour, and conditional ones are not free
            runs = may_count
        on_s3 = {run.id: self._threads.submit(self.services.buckets.artifacts, run.id) for run in runs}
        for done, run in enumerate(runs):
            self._progress.step(f"{short(sha)} listing runs", done, len(runs))
            jobs: list[Job] = []
            artifacts: list[Artifact] = []
            new_pages: dict[str, Page] = {}
            if github.has_token or run.status != "completed" or listed[run.id] != run.state:
                with understood():
                    jobs, new_pages = github.jobs(run.id, pages)
                    if github.has_token and run.conclusion != "skipped":
                        artifacts, more = self._github_artifacts(run.id, pages)
                        new_pages |= more
            artifacts += on_s3[run.id].result() or []
            with transaction(self.db):
                listings.store_jobs(self.db, jobs)
                listings.store_artifacts(self.db, artifacts)
                listings.store_pages(self.db, sha, new_pages)
                self.db.execute("update _runs set listed = ? where id = ?", (run.state, run.id))
        return {run_id for run_id, listing in on_s3.items() if listing.result() is None}

    def _github_artifacts(self, run_id: int, pages: dict[str, Page]) -> tuple[list[Artifact], dict[str, Page]]:
        try:
            return self.services.github.artifacts(run_id, pages)
        except ServiceError as error:  # S3 may well have them all
            self._progress.tell(f"cannot list the artifacts of run {run_id}: {error}")
            return [], {}

    def _orders(self, sha: str, unlisted: set[int]) -> Iterator[Order]:
        copies: dict[int, list[Artifact]] = defaultdict(list)
        sql = f"""
            select {", ".join(f"a.{field}" for field in Artifact._fields)}
            from _runs r cross join _artifacts a on a.run_id = r.id
            where r.sha = ? order by a.source != '{S3}', a.size desc
        """
        for row in self.db.execute(sql, (sha,)):
            copies[row["job_id"]].append(Artifact(*row))
        sql = """
            select j.*, e.id as execution_id, e.reports, e.copy, e.has_log, e.unreported, r.attempt as attempts,
                exists (select 1 from _incidents where execution_id = e.id and kind like 'damaged%') as damaged
            from _executions e cross join _jobs j on j.id = e.job_id cross join _runs r on r.id = j.run_id
            where e.sha = ? and j.status = 'completed' and j.reason is null
        """
        for job in self.db.execute(sql, (sha,)).fetchall():
            if not executions.is_covered(job, self.scope.lanes, self.scope.configs):
                continue
            reports = [copy for copy in copies[job["id"]] if copy.name.startswith("test-reports-")]
            logs = [copy for copy in copies[job["id"]] if copy.name.startswith("logs-")]
            for prefix, known in (("test-reports", reports), ("logs", logs)):
                if job["run_id"] in unlisted and not any(copy.source == S3 for copy in known):
                    known[:0] = self._likely_copies(job, prefix)
            wants_reports, wants_log = _is_outdated(job, reports), self.scope.logs and not job["has_log"]
            if wants_reports or wants_log:
                wanted = (reports if wants_reports else None, logs if wants_log else None)
                unreported = frozenset(json.loads(job["unreported"] or "[]"))
                yield Order(job["execution_id"], job["id"], *wanted, unreported, job["conclusion"] == "failure")

    def _likely_copies(self, job: sqlite3.Row, prefix: str) -> list[Artifact]:
        """ROCm's zips are copied to S3 under whichever attempt the run then had."""
        stem = "-".join([prefix, *(str(job[column]) for column in ("kind", "config", "shard", "total", "runner"))])
        attempts = range(job["attempt"], max(job["attempt"], job["attempts"]) + 1)
        return [self.services.buckets.likely_artifact(job["run_id"], attempt, job["id"], stem) for attempt in attempts]

    def _fetch(self, sha: str, orders: list[Order]) -> None:
        if not orders:
            return
        if any(order.copies is not None for order in orders):
            self._mark_unfinished(sha)
        names = Names(self.db, database.rules_in_force(self.db))
        fetcher = Fetcher(self.services, self._workers)
        for done, delivery in enumerate(self._side_by_side(fetcher.fetch, orders), 1):
            self._progress.step(f"{short(sha)} reading jobs", done, len(orders))
            with transaction(self.db):
                _store(self.db, names, delivery)

    def _side_by_side(self, fetch: Callable[[Order], Delivery], orders: list[Order]) -> Iterator[Delivery]:
        """Few are under way at once, so memory does not grow with the number of shards."""
        waiting = iter(orders)
        running: set[Future[Delivery]] = set()
        try:
            while True:
                room = max(CONNECTIONS, self._workers.size + 2) - len(running)
                running |= {self._threads.submit(fetch, order) for order in islice(waiting, room)}
                if not running:
                    return
                first = wait(running, return_when=FIRST_COMPLETED).done.pop()
                running.remove(first)
                yield first.result()
        finally:
            for future in running:
                future.cancel()


@contextmanager
def ingester(
    path: Path, repo: str | None, scope: Scope, progress: Progress, pool: Workers | None = None
) -> Iterator[Ingester]:
    with ExitStack() as stack:
        yield Ingester(path, repo, scope, progress, pool or stack.enter_context(workers()), stack)


def connect(path: Path | None, repo: str | None, tell: Callable[[str], None]) -> tuple[Services, rules.Rules]:
    """The services of the database's repository, and its rules. Without a database, the defaults."""
    if path is None or not database.check(path):
        return Services(repo or DEFAULT_REPO, tell), rules.rules_of(rules.read_tables(rules.default_text()))
    with reading(path) as db:
        stored = setting(db, "repo")
        _check_repo(path, stored, repo)
        return Services(stored or repo or DEFAULT_REPO, tell, setting(db, "main_branch")), database.rules_in_force(db)


def _check_repo(path: Path, stored: str | None, asked: str | None) -> None:
    if stored and asked and stored.lower() != asked.lower():
        raise ParityError(f"{path} holds {stored}, not {asked}. Give --db another path for {asked}.")


def _is_outdated(job: sqlite3.Row, copies: list[Artifact]) -> bool:
    if job["reports"] is None:
        return True
    read, *seen = job["copy"].split("\n")
    location, _, version = read.rpartition(" ")
    if version != "None" and any(c.location == location and c.version not in (None, version) for c in copies):
        return True
    flawed = job["damaged"] or job["unreported"] not in (None, "[]")
    if flawed and any(copy.source == S3 and not copy.version for copy in copies):
        return True  # without a listing, only a download shows whether it has changed
    return bool(flawed or not job["reports"]) and any(_identity(copy) not in seen for copy in copies)


def _identity(copy: Artifact) -> str:
    return f"{copy.location} {copy.version}"


def _store(db: sqlite3.Connection, names: Names, delivery: Delivery) -> None:
    execution_id = delivery.order.execution_id
    if delivery.evidence and delivery.copy:
        (had,) = db.execute("select reports from _executions where id = ?", (execution_id,)).fetchone()
        copies = "\n".join(map(_identity, [delivery.copy, *delivery.read]))
        # A copy with fewer reports than we hold is a stale one. Ours may be the only good one left.
        if len(delivery.evidence.reports) >= (had or 0):
            results.store_reports(db, names, execution_id, delivery.evidence, copies)
            listings.store_artifacts(db, [delivery.copy])
        else:
            db.execute("update _executions set copy = ? where id = ?", (copies, execution_id))
    elif delivery.problem:
        results.store_problem(db, execution_id, delivery.problem)
    if delivery.log:
        results.store_log(db, execution_id, delivery.log)

"""Ingest a commit from CI: list its runs, fetch what is missing, store it, and publish.

Each run's listing and each job's evidence is stored in a transaction of its own, never across a network call, so an
ingest that is killed keeps what it had. Verdicts appear only in the last one.

With several commits, threads list the next two and download the next while this one is stored and published. Only the
main thread uses the database.
"""

from __future__ import annotations

import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from parity.core.errors import ParityError
from parity.core.progress import Progress
from parity.core.words import DEFAULT_REPO, plural, short
from parity.ingest import database, rules
from parity.ingest.ci.downloads import Arrivals, Request, downloads_due, store_downloaded
from parity.ingest.ci.fetching import Download, Downloaded, Fetcher
from parity.ingest.ci.old_logs import S3LogFetcher, logs_due
from parity.ingest.ci.refs import Target, describe
from parity.ingest.ci.survey import Survey, Surveyor, known_of
from parity.ingest.database import reading
from parity.ingest.judge.lanes import lane_named
from parity.ingest.reading import prepare
from parity.ingest.rules import rules_in_force
from parity.ingest.store import executions, listings, space
from parity.ingest.store.listings import CommitRow
from parity.ingest.store.lists import Lists
from parity.ingest.store.names import Names
from parity.ingest.store.publish import publish
from parity.ingest.upstream.http import CONNECTIONS, ServiceError
from parity.ingest.upstream.records import PullRequest
from parity.ingest.upstream.services import Services, understood
from parity.ingest.workers import Threads, Workers, workers
from parity.queries.connection import setting
from parity.queries.database import now, set_setting, transaction

_LISTED_AHEAD = 2  # commits
_EARLY_JOBS = 64  # that may wait, parsed, for their commit's turn


class NoRuns(ParityError):
    pass


class NoReports(ServiceError):
    """The commit's jobs are stored, and none of their reports could be had."""


class Ingester:
    def __init__(
        self, path: Path, repo: str | None, request: Request, progress: Progress, pool: Workers, stack: ExitStack
    ) -> None:
        self._path, self._progress = path, progress
        self._opened = stack.enter_context(database.writing_later(path, pool))
        for _ in range(pool.size):
            pool.start(prepare)
        self.services, self.rules = connect(path, repo, progress.tell)
        self.request = request._replace(lanes=[lane_named(lane, self.rules) for lane in request.lanes])
        self._workers = pool
        self._threads = Threads(max(CONNECTIONS, pool.size))
        self._surveyor = Surveyor(self.services, self.request)
        self._survey_thread = Threads(1)
        self._surveys: dict[Target, Future[Survey]] = {}
        self._begun: dict[Target, Arrivals | ParityError] = {}
        self._names: Names | None = None
        stack.callback(self.services.stop)

    @property
    def db(self) -> sqlite3.Connection:
        return self._opened()

    @property
    def has_database(self) -> bool:
        return database.check(self._path)

    @property
    def listed_ahead(self) -> int:
        """Returns how many of the commits to come have been listed already."""
        ended = [survey.result() for survey in self._surveys.values() if survey.done() and not survey.exception()]
        begun = [each for each in self._begun.values() if not isinstance(each, ParityError)]
        return len(begun) + sum(not survey.cut_short for survey in ended)

    def ingest(self, target: Target, upcoming: Sequence[Target] = ()) -> None:
        """`upcoming` will be ingested next, in order. Work on them starts now, and their errors wait for their turn."""
        sha, arrivals = target.sha, self._begun.pop(target, None)
        if isinstance(arrivals, ParityError):
            raise arrivals
        if arrivals is None:
            survey = self._survey(target)
            if not survey.runs:
                self._without_runs(target)
                return
            arrivals = self._begin(target, survey)
        with closing(arrivals):
            for later in upcoming[:_LISTED_AHEAD]:
                if later not in self._surveys:
                    ask = partial(self._surveyor.whole_survey, later)
                    self._surveys[later] = self._survey_thread.submit(ask, known_of(self.db, later.sha))
            names, lists = self._take_names(), Lists(self.db)
            for done, downloaded in enumerate(arrivals, 1):
                self._progress.step(f"{short(sha)} reading jobs", done, arrivals.total)
                with transaction(self.db):
                    lists = lists.carried_over()
                    store_downloaded(self.db, names, lists, downloaded)
                    if downloaded.log:
                        self._mark_unfinished(sha)
                if upcoming and arrivals.all_started:
                    self._begin_early(upcoming[0])
        self._names = names if upcoming else None
        del names  # publishing has use for the memory
        self._progress.step(f"{short(sha)} comparing", 0, 0)
        with transaction(self.db):
            self._publish(sha, lists.carried_over())
        self._need_results(sha)

    def _take_names(self) -> Names:
        """Returns the names that the last commit left. It leaves none after an error, which may have undone some."""
        names, self._names, rules = self._names, None, rules_in_force(self.db)
        return names if names and names.rules == rules else Names(self.db, rules)

    def _survey(self, target: Target) -> Survey:
        if target.pull and self.has_database:  # even if it has no runs yet, so that no gate passes on an older head
            with transaction(self.db):
                listings.store_pull_request(self.db, target.pull)
        if ahead := self._surveys.pop(target, None):
            self._progress.step(f"{short(target.sha)} listing runs", 0, 0)
            return ahead.result()
        return self._surveyor.survey(target, known_of(self.db if self.has_database else None, target.sha))

    def _begin_early(self, target: Target) -> None:
        """Only if its survey is in, so that a slow API never holds up the commit in hand."""
        ahead = self._surveys.get(target)
        if ahead and ahead.done() and not ahead.exception() and ahead.result().runs:
            try:
                self._begun[target] = self._begin(target, self._survey(target), early=True)
            except ParityError as error:
                self._begun[target] = error

    def _begin(self, target: Target, survey: Survey, early: bool = False) -> Arrivals:
        """Store what the survey found, and start the downloads."""
        sha, row = target.sha, survey.row
        with understood():
            pull = target.pull or self._moved_pull_request(row)
        main_branch = self.services.main_branch
        with transaction(self.db):
            _check_repo(self._path, setting(self.db, "repo"), self.services.repo)
            set_setting(self.db, "repo", self.services.repo)
            set_setting(self.db, "main_branch", main_branch)
            if row:
                listings.store_commit(self.db, row)
            if pull:
                listings.store_pull_request(self.db, pull)
            listings.store_runs(self.db, survey.runs)
            if survey.changed:
                self._mark_unfinished(sha)
        unlisted = self._store_listings(sha, survey)
        with transaction(self.db):
            listings.label_jobs(self.db, sha, rules_in_force(self.db))
            executions.request(self.db, sha, self.request.lanes, self.request.configs)
        downloads = list(downloads_due(self.db, sha, self.request, self.services.buckets, unlisted))
        if any(wanted.copies is not None for wanted in downloads):
            with transaction(self.db):
                self._mark_unfinished(sha)
        return self._download(Fetcher(self.services, self._workers).fetch, downloads, early)

    def _moved_pull_request(self, row: CommitRow | None) -> PullRequest | None:
        """Returns the commit's PR as GitHub has it now, if the stored head is another commit. Otherwise None."""
        sql = "select 1 from _pull_requests where number = ? and head_sha != ?"
        if row and row.pr and self.has_database and self.db.execute(sql, (row.pr, row.sha)).fetchone():
            return self.services.github.pull_request(row.pr, self.services.main_branch)
        return None

    def _without_runs(self, target: Target) -> None:
        sha = target.sha
        if self.has_database and self.db.execute("select 1 from _runs where sha = ?", (sha,)).fetchone():
            self._progress.tell(f"GitHub no longer has runs for {short(sha)}. What was stored is kept.")
            self.read_logs_again(sha, waiting_only=False)
            with transaction(self.db):
                self._publish(sha)
            return
        if target.optional and self.has_database:  # its place in the history still finds the PR's nearest ancestor
            with understood():
                base = describe(self.services, target, [])
            with transaction(self.db):
                listings.store_commit(self.db, base)
                self._publish(sha)
        if target.pull:
            raise NoRuns(
                f"PR {target.pull.number}'s head {short(sha)} has no workflow runs: they have not started, "
                "or GitHub has deleted them after 90 days. Ingest it again once CI has run."
            )
        reason = "GitHub deletes them after 90 days, and a push of several commits runs only the last"
        raise NoRuns(f"{short(sha)} has no workflow runs: {reason}. Try a newer commit, or: parity ingest latest")

    def read_logs_again(self, sha: str, waiting_only: bool = True) -> bool:
        """Fetch a stored commit's outdated logs from S3, and publish it. A log that cannot be had changes nothing.

        It is all one transaction, so the commit never looks unfinished, and one that is cut short is still waiting.
        Returns False if S3 gave no answer at all.
        """
        fetcher = S3LogFetcher(self.services, self._workers)
        wanted = logs_due(self.db, sha, self.request, self.services.buckets, waiting_only)
        fetched: list[Downloaded] = []
        with closing(self._download(fetcher.fetch, wanted)) as arrivals:
            for downloaded in arrivals:
                fetched.append(downloaded)
                self._progress.step(f"{short(sha)} reading logs again", len(fetched), len(wanted))
        found = [each for each in fetched if each.log]
        gone = {each.wanted.job_id for each in fetched if not each.log} - fetcher.unanswered
        with transaction(self.db):
            sql = "update _executions set log_is_gone = 1 where job_id = ? and has_log"
            self.db.executemany(sql, [(job_id,) for job_id in gone])
            # A prune may have come since the downloads began.
            if found and not self.db.execute("select pruned from _commits where sha = ?", (sha,)).fetchone()[0]:
                names, lists = Names(self.db, rules_in_force(self.db)), Lists(self.db)
                for downloaded in found:
                    store_downloaded(self.db, names, lists, downloaded)
                publish(self.db, sha)
        unanswered = len(fetched) - len(found) - len(gone)
        fates = {
            f"read {plural(len(found), 'log')} again": found,
            f"S3 lacks {plural(len(gone), 'log')}, so what was stored stands": gone,
            f"{plural(unanswered, 'log')} could not be downloaded just now": unanswered,
        }
        if fetched:
            self._progress.tell(f"{short(sha)}: {'; '.join(fate for fate, logs in fates.items() if logs)}.")
        return bool(found or gone or not fetched)

    def remember_name(self, target: Target) -> None:
        """Queries may name a commit as it was ingested, though `viable/strict` or a tag is in main's history."""
        if target.branch and target.branch != self.services.main_branch:
            with transaction(self.db):
                set_setting(self.db, f"ref {target.branch}", target.sha)

    def _need_results(self, sha: str) -> None:
        if self.db.execute("select max(tests) from _lanes where sha = ?", (sha,)).fetchone()[0] != 0:
            return
        if problem := self.db.execute(
            "select problem from _executions where sha = ? and problem not null", (sha,)
        ).fetchone():
            raise NoReports(f"no report of {short(sha)} could be had ({problem[0]}). Run: parity doctor")
        raise NoRuns(f"no test job of {short(sha)} that counts has finished. See: parity jobs {short(sha)}")

    def _publish(self, sha: str, lists: Lists | None = None) -> None:
        publish(self.db, sha, lists=lists)
        self.db.execute("update _commits set ingested_at = ? where sha = ?", (now(), sha))
        space.record_size(self.db)

    def _mark_unfinished(self, sha: str) -> None:
        """Until it is published, so that sync comes back to it if this ingest is cut short."""
        self.db.execute("update _commits set ingested_at = null where sha = ?", (sha,))

    def _store_listings(self, sha: str, survey: Survey) -> set[int]:
        """Store each run's jobs and artifacts. Returns the runs for which S3 could not be listed."""
        unlisted = set()
        self._progress.step(f"{short(sha)} listing runs", 0, survey.to_list)
        for done, (run, jobs, artifacts, pages, on_s3) in enumerate(survey.listings, 1):
            self._progress.step(f"{short(sha)} listing runs", done, survey.to_list)
            with transaction(self.db):
                listings.store_jobs(self.db, jobs)
                listings.label_run(self.db, run.id, self.rules)
                listings.store_artifacts(self.db, artifacts)
                listings.store_pages(self.db, sha, pages)
                self.db.execute("update _runs set listed = ?, runners_listed = 1 where id = ?", (run.state, run.id))
            if not on_s3:
                unlisted.add(run.id)
        return unlisted

    def _download(
        self, fetch: Callable[[Download], Downloaded], downloads: list[Download], early: bool = False
    ) -> Arrivals:
        """`early` ones get more room, since none is taken until the commit before them is published."""
        room = _EARLY_JOBS if early else max(CONNECTIONS, self._workers.size + 2)
        return Arrivals(partial(self._threads.submit, fetch), downloads, room)


@contextmanager
def ingester(
    path: Path, repo: str | None, request: Request, progress: Progress, pool: Workers | None = None
) -> Iterator[Ingester]:
    sys.setswitchinterval(0.001)  # or a download would wait 5 ms at every read while a commit is published
    with ExitStack() as stack:
        yield Ingester(path, repo, request, progress, pool or stack.enter_context(workers()), stack)


def connect(path: Path | None, repo: str | None, tell: Callable[[str], None]) -> tuple[Services, rules.Rules]:
    """Returns the services of the database's repository, and its rules. Without a database, the defaults."""
    if path is None or not database.check(path):
        return Services(repo or DEFAULT_REPO, tell), rules.rules_of(rules.read_tables())
    with reading(path) as db:
        stored = setting(db, "repo")
        _check_repo(path, stored, repo)
        return Services(stored or repo or DEFAULT_REPO, tell, setting(db, "main_branch")), rules_in_force(db)


def _check_repo(path: Path, stored: str | None, asked: str | None) -> None:
    if stored and asked and stored.lower() != asked.lower():
        raise ParityError(f"{path} holds {stored}, not {asked}. Give --db another path for {asked}.")

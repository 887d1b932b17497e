"""The Python interface: a method for each query command. The commands call these too.

A method imports any question that is slow to load, so that a diff starts without the others.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from parity.api.reader import Reader, warn_of
from parity.core.errors import Misuse, ParityError
from parity.core.files import DEFAULT_DB
from parity.core.words import DEFAULT
from parity.ingest.database import reading
from parity.planning import LIMIT_MINUTES, MAX_SHARDS
from parity.questions import diff, listings
from parity.questions.answers import Answer, Detailed
from parity.questions.flaky import FLAKY_COMMITS, flaky
from parity.questions.gaps.filters import Filter
from parity.questions.history import HISTORY_COMMITS, MAX_TESTS, history, why
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import scopes
from parity.questions.scope.commits import LARGEST_NUMBER
from parity.questions.scope.lookup import need_tests
from parity.questions.scope.scopes import Commit, Names, choose, listed, name_of
from parity.questions.slow import SLOW_RATIO, SLOW_SECONDS, slow
from parity.questions.slow import slowest as slowest_files

if TYPE_CHECKING:
    from parity.questions.gaps.gaps import Listing
    from parity.questions.ledger import Ledger
    from parity.questions.report.digest import Digest
    from parity.questions.report.lane_reports import Report

_Details = TypeVar("_Details")


def connect(path: str | os.PathLike[str] | None = None, *, warn: bool = True) -> Warehouse:
    """Open a database for reading: `path`, else $PARITY_DB, else ./parity.db.

    With `warn=False`, what is to be said of an answer is only in its `notices`.
    A file from an earlier release is upgraded, always with a `ParityWarning`.
    """
    path = Path(path or os.environ.get("PARITY_DB") or DEFAULT_DB).expanduser().absolute()
    upgrades: list[str] = []
    with reading(path, upgrades.append):
        warn_of([Notice(NoticeKind.WARNING, text) for text in upgrades], stacklevel=2)
    return Warehouse(path, warn=warn)


class Warehouse(Reader):
    """Answers questions from one database, which it never changes.

    Each call reads one consistent state, and holds nothing open after it. So an idle notebook blocks no ingest or prune,
    and its next call sees what they stored. A commit is named as on the command line.
    """

    def commits(self) -> Detailed[Answer | None]:
        """Return the stored commits, newest first, each with a list of its `lanes`."""
        return self._ask(listings.commits_and_failures)

    def jobs(
        self, commit: Commit = "latest", *, lane: Names = None, config: Names = None, all_jobs: bool = False
    ) -> Answer:
        """Return which of a commit's jobs count, and why each other one does not."""
        return self._ask(lambda db: listings.jobs(db, choose(db, scopes.LISTING, commit, lane, config), all_jobs))

    def losses(self, commit: Commit = "latest", *, lane: Names = None, config: Names = None) -> Answer:
        """Return the evidence that a commit lacks, and how to get it back."""
        return self._ask(lambda db: listings.evidence(db, choose(db, scopes.LISTING, commit, lane, config), "losses"))

    def incidents(self, commit: Commit = "latest", *, lane: Names = None, config: Names = None) -> Answer:
        """Return a commit's crashes, time-outs, flaky tests and damaged reports."""
        return self._ask(
            lambda db: listings.evidence(db, choose(db, scopes.LISTING, commit, lane, config), "incidents")
        )

    def report(
        self,
        commit: Commit = "latest",
        *,
        lane: Names = None,
        config: Names = None,
        against: str | None = None,
        top: int | None = None,
    ) -> Detailed[Report]:
        """Return a row for each lane: its AGREE %, failures, flaky tests and times. `against` stands in for the commit's CUDA.

        With `top`, a lane's `failures` are a sample that has at least so many of each signature, which is quicker.
        """
        from parity.questions.report import lane_reports

        given, most = (scopes.REPORT, commit, lane, config, against), None if top is None else _count("top", top)
        return self._ask(
            lambda db: _detailed(lane_reports.answer_of, lane_reports.report_of(db, choose(db, *given), most))
        )

    def digest(self, commit: Commit = "latest", *, since: str = "7d", lane: Names = None) -> Detailed[Digest]:
        """Return a row for each lane: its move, and what opened and closed. `since` is a length of time, or a commit."""
        from parity.questions.report import digest, digest_rows

        given, period = (scopes.REPORT, commit, lane), str(since)
        return self._ask(lambda db: _detailed(digest_rows.answer_of, digest.digest_of(db, choose(db, *given), period)))

    def reconcile(self, old_csv: str | os.PathLike[str], commit: Commit, *, lane: str | None = None) -> Answer:
        """Return a row for each cause of difference between the ROCm scripts' AGREE %, from their all-tests CSV, and ours."""
        from parity.switching.reconciliation import reconcile

        return self._ask(lambda db: reconcile(db, Path(old_csv), name_of(commit), lane))

    def gaps(
        self,
        commit: Commit = "latest",
        *,
        lane: Names = None,
        config: Names = None,
        by: Names = None,
        limit: int | None = None,
        **filters: str | int | None,
    ) -> Listing:
        """Return the tests that pass on CUDA but are skipped or missing on a lane, or with `by`, their counts.

        The filters are the command's, such as `file`, `status`, `message`, `reason`, `assignee`, `state` and `new_since`.
        `limit` keeps only each lane's first tests, which is quicker. The answer's `totals` still count them all.
        """
        from parity.questions.gaps.gaps import gaps

        return self._ask(self._of_gaps(gaps, commit, lane, config, filters, listed(by), _limit(limit)))

    def failures(
        self,
        commit: Commit = None,
        *,
        lane: Names = None,
        config: Names = None,
        signature: str | None = None,
        with_tests: bool = True,
        **filters: str | int | None,
    ) -> Answer:
        """Return a row for each signature that is red on this commit, or else on the newest that has finished.

        The summary's `failures` are their tests, unless `with_tests` is false, which is quicker. The filters are the
        command's, such as `file`, `untriaged` and `new_since`.
        """
        from parity.questions.failures.failures import failures

        return self._ask(
            self._of_gaps(failures, commit, lane, config, filters, signature, with_tests, needs=scopes.FAILURES)
        )

    def untested(
        self,
        commit: Commit = "latest",
        *,
        lane: Names = None,
        config: Names = None,
        by: Names = None,
        limit: int | None = None,
        **filters: str | int | None,
    ) -> Listing:
        """Return the tests that pass on CUDA but are xfailed on a lane, and those that every lane skips: `gaps --untested`.

        `limit` is as for `gaps`.
        """
        from parity.questions.gaps.untested import untested

        given = (Filter.of(filters), listed(by), _limit(limit))
        return self._ask(lambda db: untested(db, choose(db, scopes.GAPS, commit, lane, config), *given))

    def diff(
        self,
        a: Commit = None,
        b: Commit = None,
        *,
        pr: int | None = None,
        lane: Names = None,
        config: Names = None,
        fail_on: Names = None,
        top: int | None = None,
    ) -> Detailed[diff.Diff]:
        """Return the tests whose status differs from `a` to `b`, each COMMIT or COMMIT@lane; or from a PR's base to its head.

        With `top`, the rows are a sample that has at least so many of each change, which is quicker.
        """
        if not isinstance(pr, int | None):
            raise ParityError(f"pr is {pr!r}. Give the PR's number, as an int.")
        given = (listed(fail_on), None if top is None else _count("top", top))
        return self._ask(lambda db: diff.compare(db, choose(db, scopes.DIFF, b, lane, config, a, pr), *given))

    def explain(
        self,
        a: Commit,
        b: Commit,
        *,
        lane: str | None = None,
        config: Names = None,
        cause: Names = None,
        by: Literal["file", "message", "test"] | None = None,
    ) -> Detailed[Ledger]:
        """Return why a lane's gap count moved: a row for each cause. With `cause` or `by`, the gaps behind those rows."""
        from parity.questions.ledger import ledger_of

        given = (name_of(b), lane or None, config, name_of(a))
        return self._ask(lambda db: ledger_of(db, choose(db, scopes.LEDGER, *given), listed(cause), by))

    def fixes(
        self,
        commit: Commit = "latest",
        *,
        lane: Names = None,
        config: Names = None,
        by: str | None = None,
        **filters: str | int | None,
    ) -> Answer:
        """Return groups of gaps that one change might close, largest first: by site where those are stored, else by message."""
        from parity.questions.gaps.fixes import fixes

        return self._ask(self._of_gaps(fixes, commit, lane, config, filters, by))

    def blame(
        self, commit: Commit = "latest", *, lane: Names = None, config: Names = None, **filters: str | int | None
    ) -> Answer:
        """Return the sites that `parity blame` has stored, those with the most gaps first. It reads no source."""
        from parity.questions.gaps.fixes import sites

        return self._ask(self._of_gaps(sites, commit, lane, config, filters))

    def unskip(
        self,
        commit: Commit = "latest",
        *,
        lane: Names = None,
        config: Names = None,
        file: str | None = None,
        pr: int | None = None,
        site: Names = None,
    ) -> Answer:
        """Return the skipped tests that are known to pass. It runs nothing, and writes no patch.

        With `pr`, what each lane did there with the tests of each `site`, PATH:LINE, or else of the sites that it freed.
        """
        from parity.questions.gaps.proof import proof
        from parity.questions.gaps.unskip import unskip

        only = Filter.of({"file": file})
        if pr is not None:
            if not isinstance(pr, int) or name_of(commit) != "latest":
                raise Misuse(f"pr is {pr!r}. Give the PR's number, as an int, and no commit.")
            given = (pr, listed(site), listed(lane), listed(config), only.file)
            return self._ask(lambda db: proof(db, choose(db, scopes.SINCE, pr=pr), *given))
        if site:
            raise Misuse("site goes with pr. Give the PR's number too.")
        return self._ask(lambda db: unskip(db, choose(db, scopes.GAPS, commit, lane, config), only.file))

    def tests(self, text: str) -> Answer:
        """Return the tests that a name, a part of one or a line of a log stands for. An exact match comes first."""
        return self._ask(lambda db: listings.search(db, text))

    def why(
        self,
        test: str,
        commit: Commit = "latest",
        *,
        lane: Names = None,
        config: Names = None,
        max_tests: int = MAX_TESTS,
    ) -> Answer:
        """Return a test's status on each lane of a commit, and why."""
        return self._ask(
            lambda db: why(db, choose(db, scopes.RESULTS, commit, lane, config), need_tests(db, test, max_tests))
        )

    def history(
        self,
        test: str,
        commit: Commit = None,
        *,
        lane: Names = None,
        config: Names = None,
        branch: str | None = None,
        last: int = HISTORY_COMMITS,
        every_commit: bool = False,
        max_tests: int = MAX_TESTS,
    ) -> Answer:
        """Return a row for each unbroken run of a test's status, or for every commit: around `commit`, or else the newest."""

        def question(db: sqlite3.Connection) -> Answer:
            scope, tests = choose(db, scopes.HISTORY, commit, lane, config), need_tests(db, test, max_tests)
            return history(db, scope, tests, branch, _count("last", last), every_commit)

        return self._ask(question)

    def flaky(
        self,
        commit: Commit = None,
        *,
        lane: Names = None,
        config: Names = None,
        last: int = FLAKY_COMMITS,
        top: int | None = None,
    ) -> Answer:
        """Return the tests that failed and then passed, over the `last` commits up to this one, or else up to the newest."""
        given = (_count("last", last), None if top is None else _count("top", top))
        return self._ask(lambda db: flaky(db, choose(db, scopes.HISTORY, commit, lane, config), *given))

    def slow(
        self,
        commit: Commit = "latest",
        *,
        lane: Names = None,
        config: Names = None,
        since: str | None = None,
        ratio: float = SLOW_RATIO,
        seconds: float = SLOW_SECONDS,
        slowest: bool = False,
    ) -> Answer:
        """Return the files that are far slower than on CUDA, or than on the commit `since`. With `slowest`, all by their time."""
        if slowest and since:
            raise Misuse("--slowest compares nothing, so give it no --since.")
        if not (ratio >= 0 and seconds >= 0):
            raise ParityError(f"ratio is {ratio} and seconds is {seconds}. Give numbers of 0 or more.")
        if slowest:
            return self._ask(lambda db: slowest_files(db, choose(db, scopes.RESULTS, commit, lane, config)))
        needs = scopes.SINCE if since else scopes.GAPS
        return self._ask(lambda db: slow(db, choose(db, needs, name_of(commit), lane, config, since), ratio, seconds))

    def shards(
        self,
        commit: Commit = None,
        *,
        lane: str | None = None,
        config: str | None = None,
        against: str | None = None,
        limit: float = LIMIT_MINUTES,
        times: str | os.PathLike[str] | None = None,
        build: str | None = None,
        class_times: str | os.PathLike[str] | None = None,
        count: int | None = None,
        procs: int | None = None,
        serial: Names = None,
        select: Names = None,
        sort: bool = True,
        target: float | None = None,
        counts: Iterable[int] = (),
        close: Names = None,
        overhead: float = 0,
    ) -> Answer:
        """Return a row for each shard of PyTorch's plan. The summary has the shards that ran. Times are given in minutes."""
        from parity.planning import shard_plans, shards, times_file

        counts = list(counts)
        if wrong := [each for each in (count, procs, *counts) if each is not None and not 1 <= each <= MAX_SHARDS]:
            raise ParityError(f"{wrong[0]} is no count of shards or processes. Give 1 to {MAX_SHARDS:,}.")
        if not (limit > 0 and overhead >= 0 and (target is None or target > 0)):
            raise ParityError("limit and target must be above 0 minutes, and overhead 0 or more.")
        asked = shard_plans.Questions(
            60 * limit,
            60 * overhead,
            count,
            target and 60 * target,
            counts,
            procs=procs,
            serial=listed(serial),
            select=listed(select),
            sort=sort,
        )
        if times and (commit or lane or against or close):
            raise Misuse("--times stands in for a commit, so it takes no COMMIT, --lane, --against or --close.")
        if not times and (build or class_times):
            raise Misuse("--build and --class-times go with --times.")
        if close and select:
            raise Misuse("--close adds to the whole suite, so it takes no --select.")
        if times:
            classes = Path(class_times) if class_times else None
            suite = times_file.suite_in(Path(times), build or "", config or DEFAULT, asked.select, classes)
            answer = shards.shards_of_a_suite(suite, asked)
            warn_of(answer.notices if self._warn else (), stacklevel=2)
            return answer
        given = (asked, config, against, listed(close))
        return self._ask(lambda db: shards.shards(db, choose(db, scopes.ONE_LANE, commit, lane), *given))

    def test_times(self, commits: Names = None, *, lane: Names = None) -> Answer:
        """Return a row for each build, config and test file, with its mean time over these commits, or the last sound ones."""
        from parity.planning.stored_times import mean_times

        return self._ask(lambda db: mean_times(db, listed(commits), listed(lane)))

    def query(self, sql_or_name: str, /, **parameters: object) -> Answer:
        """Return the rows of one SQL statement, or of the saved query of that name.

        Parameters are written `:name`. Those called `sha`, `lane`, `config` and the like take what the commands take.
        """
        from parity.api import sql

        return self._ask(lambda db: sql.query(db, sql_or_name, parameters))


def _limit(limit: int | None) -> int | None:
    if limit is not None and not (isinstance(limit, int) and limit > 0):
        raise Misuse(f"limit is {limit!r}. Give a number of tests from 1, as an int, or leave it out.")
    return limit and min(limit, LARGEST_NUMBER)


def _detailed(rows_of: Callable[[_Details], Answer], details: _Details) -> Detailed[_Details]:
    return Detailed(rows_of(details), details)


def _count(name: str, number: int) -> int:
    if number < 1:
        raise ParityError(f"{name} is {number}. Give 1 or more.")
    return min(number, LARGEST_NUMBER - 1)

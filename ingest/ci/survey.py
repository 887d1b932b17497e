"""Ask upstream what a commit has: its runs, their jobs and their artifacts.

A survey needs no database once it has begun, so the next commit's can run in a thread while this one is stored.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.ingest.ci.downloads import Request
from parity.ingest.ci.refs import Target, describe
from parity.ingest.judge.evidence import FOREIGN_EVENTS
from parity.ingest.store.executions import EVERY_PLATFORM
from parity.ingest.store.listings import CommitRow, known_pages
from parity.ingest.upstream.http import ServiceError
from parity.ingest.upstream.records import Artifact, Job, Page, WorkflowRun
from parity.ingest.upstream.services import Services, understood
from parity.ingest.workers import Threads

_BUCKET_LISTINGS = 4  # at once


class Known(NamedTuple):
    """What earlier ingests stored of a commit, and need not be asked for again."""

    placed: bool  # in a history
    pages: Mapping[str, Page]
    listed: Mapping[int, str | None]  # each run's state when it was last listed
    without_runners: set[int]  # runs whose jobs were listed before their machines were stored


class Listing(NamedTuple):
    run: WorkflowRun
    jobs: list[Job]
    artifacts: list[Artifact]
    pages: dict[str, Page]
    on_s3: bool  # whether the bucket could be listed


class Survey(NamedTuple):
    runs: list[WorkflowRun]
    row: CommitRow | None  # None: the stored one stands
    changed: bool  # some run that may count, since it was last listed
    to_list: int
    listings: Iterator[Listing]  # each is asked for as it is taken
    cut_short: bool = False  # by an error, which `listings` raises in its turn


def known_of(db: sqlite3.Connection | None, sha: str) -> Known:
    if db is None:
        return Known(False, {}, {}, set())
    placed = db.execute("select 1 from _commits where sha = ? and kind != 'import' and position", (sha,)).fetchone()
    runs = db.execute("select id, listed, runners_listed from _runs where sha = ?", (sha,)).fetchall()
    listed = {run["id"]: run["listed"] for run in runs}
    return Known(bool(placed), known_pages(db, sha), listed, {run["id"] for run in runs if not run["runners_listed"]})


class Surveyor:
    def __init__(self, services: Services, request: Request) -> None:
        self._services, self._github, self._request = services, services.github, request
        self._threads = Threads(_BUCKET_LISTINGS)  # not those that download, where it would wait behind a whole commit

    def survey(self, target: Target, known: Known) -> Survey:
        with understood():
            runs = self._github.runs_of(target.sha)
            settled = not runs or (known.placed and not target.pull)
            row = None if settled else describe(self._services, target, runs)
        may_count = [run for run in runs if run.event not in FOREIGN_EVENTS and run.conclusion != "skipped"]
        if not self._github.has_token:  # 60 requests an hour, and conditional ones are not free
            to_list = may_count
        else:  # bots start a run for every comment
            to_list = [run for run in runs if run.event not in FOREIGN_EVENTS or EVERY_PLATFORM in self._request.lanes]
        changed = any(known.listed.get(run.id) != run.state for run in may_count)
        return Survey(runs, row, changed, len(to_list), self._listings(to_list, known))

    def whole_survey(self, target: Target, known: Known) -> Survey:
        """Returns a survey that has nothing left to ask. An error comes in its turn, after the listings before it."""
        survey, found = self.survey(target, known), []
        try:
            for listing in survey.listings:
                found.append(listing)
        except ParityError as error:
            return survey._replace(listings=_then_raise(found, error), cut_short=True)
        return survey._replace(listings=iter(found))

    def _listings(self, runs: Sequence[WorkflowRun], known: Known) -> Iterator[Listing]:
        github = self._github
        in_bucket = {run.id: self._threads.submit(self._services.buckets.artifacts, run.id) for run in runs}
        for run in runs:
            jobs: list[Job] = []
            artifacts: list[Artifact] = []
            pages: dict[str, Page] = {}
            afresh = run.id in known.without_runners
            if github.has_token or afresh or run.status != "completed" or known.listed.get(run.id) != run.state:
                with understood():
                    jobs, pages = github.jobs(run.id, {} if afresh else known.pages)
                    if github.has_token and run.conclusion != "skipped":
                        artifacts, more = self._github_artifacts(run.id, known.pages)
                        pages |= more
            on_s3 = in_bucket[run.id].result()
            yield Listing(run, jobs, artifacts + (on_s3 or []), pages, on_s3 is not None)

    def _github_artifacts(self, run_id: int, pages: Mapping[str, Page]) -> tuple[list[Artifact], dict[str, Page]]:
        try:
            return self._github.artifacts(run_id, pages)
        except ServiceError as error:  # S3 may well have them all
            self._services.tell(f"cannot list the artifacts of run {run_id}: {error}")
            return [], {}


def _then_raise(found: list[Listing], error: ParityError) -> Iterator[Listing]:
    yield from found
    raise error

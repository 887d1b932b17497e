"""Try each assumption about the services and the database. The findings hold no token and no signed address."""

from __future__ import annotations

import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.words import plural, short
from parity.ingest import database
from parity.ingest.ci.refs import TRUNK
from parity.ingest.judge.lanes import OTHER, lane_of
from parity.ingest.parse.job_names import NORMAL, looks_like_a_test_job, read_run
from parity.ingest.reading import Broken, LogFile, Report, read_file
from parity.ingest.rules import Rules
from parity.ingest.store import restating, space
from parity.ingest.store.space import size_text
from parity.ingest.upstream.records import Artifact
from parity.ingest.upstream.services import Services, understood
from parity.queries.connection import FORMAT_VERSION

OK, WARN, FAIL = "ok", "warn", "FAIL"
_NEWEST_AUDITED = 3
_SOON_DAYS, _FAR_OFF_DAYS = 30, 36500  # until the disk is full


class Finding(NamedTuple):
    state: str
    check: str
    detail: str


def check_database(path: Path, every_commit: bool, repair: bool) -> Iterator[Finding]:
    try:
        if not database.check(path):
            yield Finding(OK, "database", f"none yet at {path}")
            return
        with database.reading(path) as db:
            (damage,) = db.execute("pragma integrity_check(1)" if every_commit else "pragma quick_check(1)").fetchone()
            if damage != "ok":
                raise sqlite3.DatabaseError(damage)
            count = plural(db.execute("select count(*) from commits").fetchone()[0], "commit")
            yield Finding(OK, "database", f"{count}, {size_text(space.size_on_disk(path))}, format {FORMAT_VERSION}")
            yield _check_space(db, path)
        try:
            with database.writing(path) as db:
                yield from _check_rollups(db, every_commit or repair, repair)
        except sqlite3.OperationalError as error:
            detail = (
                f"not checked, as the database cannot be written ({error}). Check its permissions and the free space."
            )
            yield Finding(FAIL, "rollups", detail)
    except ParityError as error:
        yield Finding(FAIL, "database", str(error))
    except sqlite3.Error as error:
        yield Finding(FAIL, "database", f"{path}: {error}. If it is damaged, restore a backup.")


def _check_space(db: sqlite3.Connection, path: Path) -> Finding:
    free, growth = shutil.disk_usage(path).free, space.growth(db)
    state, outlook = OK, "The database's growth a day is not known until its unpruned commits span an hour."
    if growth and growth.bytes_a_day <= 0:
        outlook = f"The database has not grown in {plural(growth.measured_days or 0, 'day')}."
    elif growth:
        days = (free + space.reusable_bytes(db)) / growth.bytes_a_day
        measured = growth.measured_days and f"measured over {plural(growth.measured_days, 'day')}"
        full = datetime.now(UTC) + timedelta(days=min(days, _FAR_OFF_DAYS))
        outlook = (
            f"The database grows by {size_text(growth.bytes_a_day)} a day ({measured or 'estimated from its commits'}), "
            f"so the disk will {'fill around' if days < _FAR_OFF_DAYS else 'not fill before'} {full:%Y-%m-%d}."
        )
        state = WARN if days < _SOON_DAYS else OK
    if state == WARN or not free:
        state, outlook = WARN, f"{outlook} Make room, or run: parity prune --older-than 30d"
    return Finding(state, "disk", f"{size_text(free)} free. {outlook}")


def _check_rollups(db: sqlite3.Connection, every_commit: bool, repair: bool) -> Iterator[Finding]:
    for (sha,) in db.execute("select sha from commits where ingested_at is null").fetchall():
        yield Finding(
            WARN, "ingest", f"the ingest of {short(sha)} is under way or was cut short. Run: parity ingest {short(sha)}"
        )
    sql = "select sha from commits where ingested_at and not pruned order by coalesce(committed_at, ingested_at) desc"
    stored = [sha for (sha,) in db.execute(sql).fetchall()]
    # Small databases have every commit checked.
    small = db.execute("select total(tests) < 1e6 from lanes").fetchone()[0]
    shas = stored if every_commit or small else stored[:_NEWEST_AUDITED]
    wrong = {sha: names for sha in reversed(shas) if (names := restating.mismatches(db, sha, repair))}
    for sha, names in wrong.items():
        if restating.RAW in names:
            yield Finding(FAIL, "rollups", f"{short(sha)} has lost raw results. Restore a backup.")
        else:
            step = "They were rebuilt." if repair else "Run: parity doctor --repair"
            yield Finding(
                WARN if repair else FAIL, "rollups", f"{short(sha)}: {', '.join(names)} did not match. {step}"
            )
    if not wrong:
        rest = " (the newest; --all checks every one)" if len(shas) < len(stored) else ""
        yield Finding(OK, "rollups", f"match the raw rows of {plural(len(shas), 'commit')}{rest}")


class _Examination:
    """The checks of the services. Each uses what those before it found."""

    def __init__(self, services: Services, rules: Rules, scratch: Path) -> None:
        self.services, self.github, self.rules, self.file = services, services.github, rules, scratch / "download"
        self.run_id = 0
        self.jobs: list[int] = []  # green GPU test jobs

    def api(self) -> Iterator[Finding]:
        headers = self.github.repository().headers
        yield Finding(OK, "API", f"{self.services.repo} answers")
        if self.github.has_token:
            yield Finding(OK, "token", "accepted")
        else:
            gain = "5,000 requests an hour instead of 60, ROCm's reports before S3 has them, and the logs that S3 lacks"
            yield Finding(WARN, "token", f"GITHUB_TOKEN is not set. It would add {gain}.")
        left, reset = headers.get("X-RateLimit-Remaining", ""), headers.get("X-RateLimit-Reset", "")
        until = f" until {datetime.fromtimestamp(int(reset), UTC):%H:%M} UTC" if reset.isdecimal() else ""
        enough = left.isdecimal() and int(left) >= 200
        yield Finding(OK if enough else WARN, "rate limit", f"{left or 'an unknown number of'} requests left{until}")

    def job_names(self) -> Iterator[Finding]:
        filters = {"branch": self.services.main_branch, "event": "push", "status": "completed"}
        runs = list(islice(self.github.runs(TRUNK, **filters), 20))
        if not runs:
            raise ParityError(f"no finished push run of {TRUNK}, so latest and sync will find little")
        run = next((run for run in runs if run.conclusion == "success"), runs[0])
        self.run_id, (jobs, _) = run.id, self.github.jobs(run.id, {})
        lanes: Counter[str] = Counter()
        for job, name in zip(jobs, read_run([job.name for job in jobs]), strict=True):
            lane = lane_of(name.family or "", name.runner or "", name.config or "", self.rules)
            if name.kind and lane.vendor != OTHER:
                lanes[lane.name] += 1
                if (
                    job.conclusion == "success"
                    and job.attempt == 1
                    and (name.variant, name.config) == (NORMAL, "default")
                ):
                    self.jobs.append(job.id)
            elif not name.kind and looks_like_a_test_job(job.name):
                yield Finding(WARN, "job names", f"cannot read: {job.name}")
        found = ", ".join(f"{count} on {lane}" for lane, count in sorted(lanes.items())) or "none on a GPU"
        yield Finding(OK if lanes else FAIL, "job names", f"run {run.id} of {short(run.sha)} has test jobs: {found}")

    def bucket(self) -> Iterator[Finding]:
        listing = self.services.buckets.artifacts(self.run_id)
        if listing is None:
            yield Finding(WARN, "bucket listing", "refused or unreachable, so keys will be built from the jobs")
            return
        yield Finding(
            OK if listing else WARN, "bucket listing", f"{plural(len(listing), 'file')} for run {self.run_id}"
        )
        yield self._artifact("artifact from S3", listing, self.services.buckets.download_artifact)

    def github_artifact(self) -> Iterator[Finding]:
        if self.github.has_token:
            listing, _ = self.github.artifacts(self.run_id, {})
            yield self._artifact("artifact from GitHub", listing, self.github.download_artifact)

    def log(self) -> Iterator[Finding]:
        problem = "there is no green default job to try"
        for job_id in self.jobs[:3]:  # about one log in six never reaches S3
            missing = self.services.buckets.download_log(job_id, self.file)
            items = [] if missing else read_file(self.file, ("job.log",))
            if any(isinstance(item, LogFile) and item.log.ran_tests for item in items):
                yield Finding(OK, "log", f"the log of job {job_id} shows its test files")
                return
            problem = f"job {job_id}: {missing or 'it has no line that run_test.py is known to print'}"
        yield Finding(FAIL, "log", problem)

    def _artifact(self, check: str, listing: list[Artifact], download: Callable[[str, Path], str | None]) -> Finding:
        copies = [c for c in listing if c.job_id in self.jobs and c.name.startswith("test-reports-") and not c.expired]
        if not copies:
            return Finding(WARN, check, f"run {self.run_id} has none for a green default job")
        copy = min(copies, key=lambda copy: copy.size or 0)
        problem = download(copy.location, self.file)
        items = [] if problem else read_file(self.file, ("artifact.zip",))
        results = sum(batch.size for item in items if isinstance(item, Report) for batch in item.batches)
        problem = problem or next((item.problem for item in items if isinstance(item, Broken)), "no result in it")
        return Finding(
            OK if results else FAIL, check, f"{copy.name}: {plural(results, 'result') if results else problem}"
        )


def check_services(services: Services, rules: Rules) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory(prefix="parity-") as scratch:
        exam = _Examination(services, rules, Path(scratch))
        needed = {"API": exam.api, "job names": exam.job_names}
        others = {"bucket listing": exam.bucket, "artifact from GitHub": exam.github_artifact, "log": exam.log}
        for name, check in (needed | others).items():
            try:
                with understood():
                    yield from check()
            except ParityError as error:
                yield Finding(FAIL, name, str(error))
                if name in needed:
                    return

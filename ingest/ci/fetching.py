"""Get one job's reports and log from the best source that has them. Runs in the download threads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from parity.core.identity import module_of
from parity.core.kinds import Kind
from parity.core.words import RED
from parity.ingest.parse.log import Log, merged_log
from parity.ingest.reading import Broken, Item, LogFile, evidence_of, read_file
from parity.ingest.store.results import Evidence
from parity.ingest.upstream.records import GITHUB, S3, Artifact
from parity.ingest.upstream.services import Services
from parity.ingest.workers import Workers

_STUB_BYTES = 1024
_NEEDS_TOKEN = "needs GITHUB_TOKEN"
_SOURCE_NAMES = {S3: "S3", GITHUB: "GitHub"}


class Download(NamedTuple):
    """The files that an ingest still needs of one job."""

    execution_id: int
    job_id: int
    copies: list[Artifact] | None  # of its reports, best first. None: they are not wanted.
    log_copies: list[Artifact] | None  # its logs-* artifacts. None: its log is not wanted.
    unreported: frozenset[str]  # files that ran by its stored log, and of which the stored copy lacks tests
    failed: bool

    @property
    def size(self) -> int:
        return max((copy.size or 0 for copy in self.copies or ()), default=0)


class Downloaded(NamedTuple):
    """What was read from them."""

    wanted: Download
    log: Log | None
    evidence: Evidence | None = None
    copy: Artifact | None = None  # that the evidence came from
    read: tuple[Artifact, ...] = ()  # every copy that was looked at
    problem: str | None = None  # why there is no evidence
    needs_token: bool = False  # and a token might mend that


class Fetcher:
    def __init__(self, services: Services, workers: Workers) -> None:
        self._github, self._buckets, self._workers = services.github, services.buckets, workers

    def fetch(self, wanted: Download) -> Downloaded:
        path = self._workers.scratch / str(wanted.execution_id)
        try:
            log = None if wanted.log_copies is None else self._log(wanted, path)
            downloaded = Downloaded(wanted, log) if wanted.copies is None else self._reports(wanted, log, path)
            return downloaded._replace(log=None) if wanted.failed and _hides_the_ending(downloaded) else downloaded
        finally:
            path.unlink(missing_ok=True)

    def _reports(self, wanted: Download, log: Log | None, path: Path) -> Downloaded:
        problems = {S3: "not there", GITHUB: "not there" if self._github.has_token else _NEEDS_TOKEN}
        found: list[tuple[Evidence, Artifact]] = []
        read: list[Artifact] = []
        for copy in wanted.copies or ():
            if copy.version and any(copy.version == other.version for other in read):  # under another attempt
                read.append(copy)
                continue
            if problem := self._download(copy, path):
                problems[copy.source] = problem
                continue
            read.append(copy)
            items = self._read(path, "artifact.zip")
            if items and isinstance(items[0], Broken) and len(items[0].route) == 1:
                problems[copy.source] = items[0].problem
                continue
            found.append((evidence_of(items, lambda route: "/".join(route[1:])), copy))
            is_full = _holds_everything(
                found[-1][0], log.fewest_results if log else dict.fromkeys(wanted.unreported, 1)
            )
            if is_full and not _may_be_interim(*found[-1], wanted.copies or ()):
                break
        if found:
            return Downloaded(wanted, log, *max(found, key=lambda pair: _fullness(pair[0])), tuple(read))
        problem = "; ".join(f"{_SOURCE_NAMES[source]}: {why}" for source, why in problems.items())
        return Downloaded(wanted, log, problem=problem, needs_token=not self._github.has_token)

    def _download(self, copy: Artifact, path: Path) -> str | None:
        if copy.source == S3:
            return self._buckets.download_artifact(copy.location, path)
        if copy.expired or not self._github.has_token:
            return "expired" if copy.expired else _NEEDS_TOKEN
        return self._github.download_artifact(copy.location, path)

    def _log(self, wanted: Download, path: Path) -> Log | None:
        for download, name in self._log_sources(wanted):
            if download(path):
                continue
            size = path.stat().st_size
            logs = [item.log for item in self._read(path, name) if isinstance(item, LogFile)]
            log = merged_log(logs)
            if any(incident.kind == Kind.DAMAGED_LOG for incident in log.incidents):
                continue
            # A stub, or an error page that was stored as the log, shows nothing.
            if log.ran_tests or (log.timestamped and (log.incidents or log.last_words or size >= _STUB_BYTES)):
                return log
        return None

    def _log_sources(self, wanted: Download) -> Iterator[tuple[Callable[[Path], str | None], str]]:
        yield partial(self._buckets.download_log, wanted.job_id), "job.log"
        if self._github.has_token:
            yield partial(self._github.download_log, wanted.job_id), "job.log"
        for copy in wanted.log_copies or ():
            yield partial(self._download, copy), "logs.zip"

    def _read(self, path: Path, name: str) -> list[Item]:
        items = self._workers.run(partial(read_file, path, (name,)))
        path.unlink()  # a file that is written over is flushed to disk
        return items


def _hides_the_ending(downloaded: Downloaded) -> bool:
    """Returns whether a failed job's log is a logs-* artifact, which cannot show that a step timed out.

    For a failed job it serves only if some test accounts for the failure.
    """
    log, reports = downloaded.log, downloaded.evidence.reports if downloaded.evidence else []
    if not log or log.timestamped:
        return False
    if log.incidents:
        return all(incident.kind == Kind.FLAKY for incident in log.incidents)
    return not any(each.status in RED for report in reports for batch in report.batches for each in batch.outcomes)


def _may_be_interim(evidence: Evidence, copy: Artifact, copies: Sequence[Artifact]) -> bool:
    """Returns whether S3's copy may date from mid-job. A job turns to GitHub only when its last upload to S3 fails.

    Its own zips are rooted at `test/`. Those that were copied from GitHub are not.
    """
    own_upload = copy.source == S3 and evidence.reports[0].path.startswith("test/")
    return own_upload and any(other.source == GITHUB and other.size != copy.size for other in copies)


def _fullness(evidence: Evidence) -> tuple[int, int]:
    return sum(batch.size for report in evidence.reports for batch in report.batches), len(evidence.reports)


def _holds_everything(evidence: Evidence, fewest: Mapping[str, int]) -> bool:
    """Returns false for a copy that another source might better: an empty, damaged or partial one."""
    held = Counter[str]()
    for batch in (batch for report in evidence.reports for batch in report.batches):
        held[module_of(batch.test_file)] += batch.size
    damaged = any(incident.kind in (Kind.DAMAGED_REPORT, Kind.DAMAGED_ARCHIVE) for incident in evidence.incidents)
    return bool(evidence.reports) and not damaged and Counter(fewest) <= held

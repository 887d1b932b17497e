"""What is red and has no failed verdict: the one rule for failed files, tests that died, and failed jobs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parity.core.identity import module_of, verdict_config
from parity.core.kinds import FAILS_ITS_FILE, Kind
from parity.core.words import ERROR, FAILED
from parity.ingest.judge.evidence import LOOSE_LOG, Execution
from parity.ingest.parse.last_words import THE_JOB, error_in
from parity.ingest.parse.records import Incident, Progress

_IN_REPORTS = (Kind.COLLECTION_ERROR, Kind.TEARDOWN_ERROR)
# Of a file's incidents, the first of these gives its message.
_TELLING = (
    *_IN_REPORTS,
    Kind.OOM,
    Kind.TIMEOUT,
    Kind.CRASH,
    Kind.CRASH_AT_EXIT,
    Kind.CONSISTENT_FAILURE,
    Kind.FILE_FAILED,
)


class Alert(NamedTuple):
    """A failed or flaky verdict."""

    config: str
    test_file: str
    test_class: str
    test_name: str
    failed: bool
    execution_id: int


class OtherFailure(NamedTuple):
    config: str
    execution_id: int
    test_file: str | None
    test_class: str | None
    test_name: str | None
    status: str
    message: str


def other_failures(counted: Sequence[Execution], alerts: Sequence[Alert]) -> Iterator[OtherFailure]:
    """Yields each test that died and is not failed or flaky already, each failed file in which no failure has a name,
    and each failed job that none of these explains."""
    listed = {(each.config, module_of(each.test_file), each.test_class, each.test_name) for each in alerts}
    named = {(each.config, module_of(each.test_file)) for each in alerts if each.failed}
    explained = {each.execution_id for each in alerts if each.failed}
    failing = [(execution, incident) for execution in counted for incident in _failing(execution)]
    for execution, incident in sorted(failing, key=lambda pair: (not pair[1].test_name, _TELLING.index(pair[1].kind))):
        file = module_of(incident.test_file or "")
        config = verdict_config(execution.config, file)
        key = (config, file, incident.test_class or "", incident.test_name or "")
        # A file that does not load is no part of another test's failure.
        if key in listed or (not incident.test_name and key[:2] in named and incident.kind not in _IN_REPORTS):
            if key[:2] in named:
                explained.add(execution.id)
            continue
        listed.add(key)
        named.add(key[:2])
        explained.add(execution.id)
        status = ERROR if incident.kind in _IN_REPORTS else FAILED
        yield OtherFailure(config, execution.id, *incident[2:5], status, _message(execution, incident))
    for execution in counted:
        is_explained = execution.id in explained or (execution.kind == LOOSE_LOG and bool(explained))
        if message := _why_the_job_failed(execution, is_explained):
            yield OtherFailure(verdict_config(execution.config, ""), execution.id, None, None, None, ERROR, message)


def _failing(execution: Execution) -> Iterator[Incident]:
    """Yields the incidents that failed their file, which no retry saved."""
    progress_of = defaultdict(set)
    for which, progress in (execution.slices or {}).items():
        if progress not in (Progress.EXCLUDED, Progress.LEFT_OUT):
            progress_of[which.test_file].add(progress)
    for incident in execution.incidents:
        may_fail = incident.kind in FAILS_ITS_FILE or incident.kind in _IN_REPORTS
        if may_fail and incident.test_file and progress_of[module_of(incident.test_file)] != {Progress.SUCCEEDED}:
            yield incident


def _message(execution: Execution, incident: Incident) -> str:
    if incident.kind in _IN_REPORTS:
        return error_in(incident.lines or "") or incident.message
    if incident.kind == Kind.TIMEOUT:
        return incident.message
    return execution.last_words.get(module_of(incident.test_file or ""), incident.message)


def _why_the_job_failed(execution: Execution, is_explained: bool) -> str | None:
    """Returns why a job is red, or None if it is not or its failures explain it. No failure explains a time-out."""
    if execution.conclusion == "success" or not execution.finished:
        return None
    if timeout := next((each for each in execution.incidents if each.kind == Kind.JOB_TIMEOUT), None):
        return f"The job {timeout.message}"
    if execution.conclusion == "timed_out":
        return "The job timed out"
    words = execution.last_words.get(THE_JOB)
    if is_explained:
        return None
    if not (execution.run or execution.conclusion):  # only its log can show that an import failed
        return words if execution.log_ended_badly else None
    unsaid = "its log does not say why" if execution.has_log else "no log of it was read"
    return (words or f"The job failed, and {unsaid}") if execution.conclusion == "failure" else None

"""What a shard's execution failed to leave behind."""

from __future__ import annotations

from collections.abc import Iterator

from parity.core.kinds import Kind, LossKind
from parity.ingest.judge.evidence import LOOSE_LOG, Execution, Loss
from parity.ingest.parse.last_words import THE_JOB
from parity.ingest.parse.records import Incident

_RERUN = "Re-run the job, then ingest again."
_IMPORT_AGAIN = "Run or download it again, then import again."
_ENDINGS = {"cancelled": "was cancelled", "timed_out": "timed out", "skipped": "was skipped"}
_ENDS_THE_JOB = (Kind.JOB_TIMEOUT, Kind.CANCELLED, Kind.ABORTED)
_CAUSES = {
    Kind.CRASH: LossKind.CRASH,
    Kind.CRASH_AT_EXIT: LossKind.CRASH,
    Kind.RUN_INTEGRITY: LossKind.CRASH,
    Kind.TIMEOUT: LossKind.HANG,
    Kind.UNFINISHED: LossKind.HANG,
    Kind.INTERRUPTED: LossKind.HANG,
    Kind.COLLECTION_ERROR: LossKind.COLLECTION_ERROR,
    Kind.DAMAGED_REPORT: LossKind.LOST_REPORT,
    Kind.DAMAGED_ARCHIVE: LossKind.LOST_REPORT,
    Kind.DAMAGED_LOG: LossKind.LOST_REPORT,
    Kind.MISSING_REPORT: LossKind.LOST_REPORT,
    Kind.OUTDATED_REPORT: LossKind.LOST_REPORT,
    Kind.LOST_RANK: LossKind.LOST_REPORT,
}


def pruned(config: str) -> Loss:
    remedy = "Ingest it again while upstream has it, or open a backup."
    return Loss(LossKind.PRUNED, config, "its per-test detail was pruned", remedy)


def config_not_run(config: str, expected: bool) -> Loss:
    if expected:
        return Loss(LossKind.CONFIG_NOT_RUN, config, f"no {config} job that counts ran", "Ingest again once one has.")
    return Loss(LossKind.CONFIG_NOT_RUN, config, f"{config} was left out", f"Add the {config} jobs.", expected=False)


def absent_shard(config: str, shard: int, total: int, imported: bool) -> Loss:
    remedy = "Import all the shards together." if imported else "Ingest again once it has run."
    return Loss(LossKind.LOST_SHARD, config, f"shard {shard}/{total} is absent", remedy, shard=f"{shard}/{total}")


def unreported_test(execution: Execution, test_file: str, test_name: str | None) -> Loss:
    detail = f"{test_file}: the log names {test_name}, which is in no report"
    return Loss(LossKind.LOST_REPORT, execution.config, detail, "Run it again.", test_file, execution.job_id)


def not_picked(config: str, detail: str) -> Loss:
    """Returns the loss of a run that picked its tests. pair_sides.sql settles whether the commit is incomplete."""
    return Loss(LossKind.NOT_PICKED, config, detail, "Ingest again after a full run.", expected=False)


def losses_of(execution: Execution) -> Iterator[Loss]:
    shard = f"{execution.shard}/{execution.total}" if execution.total else None
    who = f"shard {shard}" if shard else execution.name
    config, job_id = execution.config, execution.job_id
    again = _RERUN if execution.run or execution.conclusion else _IMPORT_AGAIN
    if lost := _lost_shard_reason(execution, again):
        yield Loss(LossKind.LOST_SHARD, config, f"{who} {lost[0]}", lost[1], None, job_id, shard)
    elif bad := _bad_end(execution, again):
        # It makes the commit incomplete only if it hides a test, which summarise.sql settles.
        job = f"{who} (job {job_id})" if job_id else who
        detail = f"{job} {bad[0]}, so a file that no log shows to be whole may not have run"
        yield Loss(LossKind.ENDED_EARLY, config, detail, bad[1], None, job_id, shard, expected=False)
    for incident in _losing(execution):
        subject = "::".join(filter(None, (incident.test_file, incident.test_name)))
        detail = ": ".join(filter(None, (shard and who, subject, incident.message)))
        remedy = _read_again(execution) if incident.kind == Kind.OUTDATED_REPORT else again
        yield Loss(_CAUSES[incident.kind], config, detail, remedy, incident.test_file, job_id, shard)


def _losing(execution: Execution) -> list[Incident]:
    """Returns the incidents that lose tests. Where the roll call finds a file short, a crash or the like says why instead."""
    green = execution.conclusion == "success"
    found = [
        each for each in execution.incidents if each.kind in _CAUSES and not (each.kind == Kind.UNFINISHED and green)
    ]
    explained = {each.test_file for each in found if each.kind != Kind.MISSING_REPORT}
    return [
        each
        for each in found
        if each.kind != Kind.MISSING_REPORT or not each.test_file or each.test_file not in explained
    ]


def _bad_end(execution: Execution, again: str) -> tuple[str, str] | None:
    """Returns how an execution ended, if it may have left work undone, and how to get that back."""
    if execution.run or execution.conclusion:
        if execution.conclusion == "success":
            return None
        if execution.log_is_outdated:
            return "failed, and an earlier release of parity kept too little of its log", _read_again(execution)
        return f"failed and {execution.ending}" if execution.ending else "failed before its log names a file", again
    if execution.log_is_outdated:
        return "was read by an earlier release of parity, which did not keep how it ended", _read_again(execution)
    if execution.log_ended_badly:
        return execution.ending or "ended badly", again
    lost = next((incident for incident in execution.incidents if incident.kind == Kind.SESSION_LOST), None)
    return (lost.message, "Import it with its log, or run it again.") if lost else None


def _read_again(execution: Execution) -> str:
    if execution.log_is_gone:
        return "S3 no longer has its log. Re-run the job if you can, then ingest again."
    return "Ingest this commit again." if execution.run else "Import the same files again."


def _lost_shard_reason(execution: Execution, again: str) -> tuple[str, str] | None:
    """Returns why nothing can be said of the tests that this execution lacks, and how to get them back."""
    conclusion = execution.conclusion
    if not execution.finished:
        return "has not finished", "Ingest again when it has."
    if conclusion not in (None, "success", "failure"):
        return _ENDINGS.get(conclusion or "", f"ended as {conclusion}"), again
    for incident in execution.incidents:
        # A loose log may be any excerpt, so only a job's own log shows that the job gave up.
        own = incident.kind != Kind.ABORTED or execution.kind != LOOSE_LOG
        if incident.kind == Kind.STOPPED or (incident.kind in _ENDS_THE_JOB and own and conclusion != "success"):
            return incident.message, again
    words = execution.last_words.get(THE_JOB)
    if conclusion == "failure" and words and not (execution.ran_tests or execution.slices or execution.reports):
        return f'failed before any test ran: "{words}"', "Fix that, or re-run the job. Then ingest again."
    if execution.problem:
        if execution.needs_token:
            again = "Set GITHUB_TOKEN and ingest again."
        elif execution.run:
            again = "Ingest again later, or re-run the job."
        return f"has no readable artifact ({execution.problem})", again
    had_nothing_to_run = conclusion == "success" and execution.has_log and not execution.ran_tests
    if execution.total and not execution.reports and not had_nothing_to_run:
        return "has no readable report", again
    if conclusion == "failure" and not execution.has_log:
        return "failed and has no log", "Ingest again with logs, and with GITHUB_TOKEN set."
    return None

"""The kinds of incident and of lost evidence, which ingest stores and queries read."""

from enum import StrEnum


class Kind(StrEnum):
    """The kinds of incident: what a log or report shows to have happened inside a job. docs/importing.md explains each."""

    CONSISTENT_FAILURE = "consistent_failure"
    FLAKY = "flaky"
    FAILED_THEN_SKIPPED = "failed_then_skipped"
    FILE_FAILED = "file_failed"
    CRASH = "crash"
    CRASH_AT_EXIT = "crash_at_exit"
    TIMEOUT = "timeout"
    OOM = "oom"
    UNFINISHED = "unfinished"
    BLOCKLISTED = "blocklisted"
    SKIPPED_CLASS = "skipped_class"
    SKIPPED_FILE = "skipped_file"
    JOB_TIMEOUT = "job_timeout"
    CANCELLED = "cancelled"
    STOPPED = "stopped"
    ABORTED = "aborted"
    RETRY = "retry"
    ATTEMPT_TIMEOUT = "attempt_timeout"
    DAMAGED_REPORT = "damaged_report"
    DAMAGED_ARCHIVE = "damaged_archive"
    DAMAGED_LOG = "damaged_log"
    MISSING_REPORT = "missing_report"
    OUTDATED_REPORT = "outdated_report"
    COLLECTION_ERROR = "collection_error"
    TEARDOWN_ERROR = "teardown_error"
    SESSION_LOST = "session_lost"
    INTERRUPTED = "interrupted"
    LOST_RANK = "lost_rank"
    RUN_INTEGRITY = "run_integrity"


# These fail their file, unless a retry saves it. A file that merely never ended is lost evidence, and no failure.
FAILS_ITS_FILE = (Kind.CONSISTENT_FAILURE, Kind.FILE_FAILED, Kind.CRASH, Kind.CRASH_AT_EXIT, Kind.TIMEOUT, Kind.OOM)


class LossKind(StrEnum):
    """Why a test with no verdict is UNKNOWN: the `cause` in the `losses` view. Of several, the first one here is named."""

    PRUNED = "pruned"
    CONFIG_NOT_RUN = "config_not_run"
    LOST_SHARD = "lost_shard"
    # These four cover one file, or the whole config when the file cannot be told.
    CRASH = "crash"
    HANG = "hang"
    COLLECTION_ERROR = "collection_error"
    LOST_REPORT = "lost_report"
    # This one covers every file that the logs do not prove whole. On a subset lane it names those files.
    ENDED_EARLY = "ended_early"
    # This one covers every class of which no test ran.
    NOT_PICKED = "not_picked"
    # This one covers the whole config, when the lane has no test file in common with CUDA.
    NO_SHARED_FILE = "no_shared_file"
    # This one covers no absent test: only those of its file that were skipped because an earlier test failed.
    EARLIER_FAILURE = "earlier_failure"

"""What the rules look at."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from parity.core.kinds import LossKind
from parity.ingest.parse.job_names import NORMAL
from parity.ingest.parse.records import Incident, Progress, Slices

# These runs carry a commit's SHA but have nothing to do with it.
FOREIGN_EVENTS = (
    "workflow_run",
    "repository_dispatch",
    "issues",
    "issue_comment",
    "commit_comment",
    "discussion",
    "discussion_comment",
    "pull_request_review",
    "pull_request_review_comment",
)
# The kind of an imported log that belongs to no job, and so speaks for every job of its config.
LOOSE_LOG = "log"
# The kind of a job from an all-tests CSV, which lists a whole run with or without its shards.
ALL_TESTS_CSV = "csv"
# ciflow/trunk/170123. A tag that ends in a SHA runs the whole suite on that commit.
_PR_TAG = re.compile(r"ciflow/.+/\d{1,18}")


def is_pr_run(event: str, branch: str | None) -> bool:
    return event == "pull_request" or bool(_PR_TAG.fullmatch(branch or ""))


class Run(NamedTuple):
    id: int
    workflow: str
    event: str
    branch: str | None
    created_at: str


@dataclass(frozen=True)
class Execution:
    """One running of a test job: in CI, with its clones, or imported."""

    id: int
    name: str
    lane: str
    config: str
    run: Run | None = None
    job_id: int | None = None
    family: str | None = None
    family_configs: int = 0  # how many its family covers in its run and lane, downloaded or not
    kind: str | None = None
    shard: int | None = None
    total: int | None = None
    sequence: tuple[int, int] = (0, 0)  # orders the executions of a shard
    variant: str = NORMAL
    special: str | None = None
    finished: bool = True
    conclusion: str | None = None
    reports: int | None = None  # how many are readable; None without a readable artifact
    problem: str | None = None  # why there is none
    needs_token: bool = False  # and a token might mend that
    has_log: bool = False
    log_is_gone: bool = False  # it was to be read again, and S3 no longer has it
    ran_tests: bool = False  # by its log
    incidents: tuple[Incident, ...] = ()
    ending: str | None = None  # where its log ends
    log_ended_badly: bool = False
    version: int = 0  # rises whenever its evidence is stored again
    # A lane's fingerprint is made from repr, and `version` stands for these three.
    last_words: dict[str, str] = field(default_factory=dict, repr=False)
    slices: Slices | None = field(default=None, repr=False)
    reported: frozenset[str] = field(default=frozenset(), repr=False)  # the files that it has a report of

    @property
    def log_is_outdated(self) -> bool:
        """Returns whether an earlier release read it, and kept nothing that proves how far each file got."""
        return self.has_log and self.slices is None

    @property
    def left_work_undone(self) -> bool:
        """Returns whether it failed, and its log names no file or one that it did not finish."""
        launched = [each for each in (self.slices or {}).values() if each > Progress.LEFT_OUT]
        return self.conclusion == "failure" and self.has_log and (not launched or Progress.UNFINISHED in launched)


class Loss(NamedTuple):
    """Evidence that is not there."""

    cause: LossKind
    job_config: str
    detail: str
    remedy: str
    test_file: str | None = None  # None: it is not one file
    job_id: int | None = None
    shard: str | None = None
    expected: bool = True  # whether this loss makes the commit incomplete; the stored column has this name

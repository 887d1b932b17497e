"""What the clients return."""

from __future__ import annotations

from typing import NamedTuple

S3, GITHUB = "s3", "github"


class Commit(NamedTuple):
    sha: str
    parent_sha: str | None
    committed_at: str
    position: int  # grows along a branch: by committer time, then by ancestry
    title: str


class PullRequest(NamedTuple):
    number: int
    head_sha: str
    base_sha: str  # where it left its base branch


class WorkflowRun(NamedTuple):
    id: int
    sha: str
    workflow: str
    event: str
    branch: str | None
    attempt: int
    status: str | None
    conclusion: str | None
    created_at: str
    updated_at: str | None
    pr: int | None

    @property
    def state(self) -> str:
        return f"{self.attempt} {self.status} {self.updated_at}"


class Job(NamedTuple):
    id: int
    run_id: int
    attempt: int
    name: str
    label: str | None
    status: str | None
    conclusion: str | None
    started_at: str | None
    completed_at: str | None
    runner_name: str | None = None


class Artifact(NamedTuple):
    run_id: int
    source: str
    location: str
    name: str
    job_id: int | None
    size: int | None = None
    version: str | None = None
    expired: bool = False


class Page(NamedTuple):
    etag: str
    next_url: str | None

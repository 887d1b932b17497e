"""A world's objects as GitHub's API writes them. The tests hold these to GitHub's published schemas."""

from __future__ import annotations

import hashlib
from datetime import datetime, timedelta
from typing import Any

from parity.demo.world import Commit, Job, Run

Json = dict[str, Any]
_URL = "https://example.invalid/"
_USER_LINKS = "avatar html followers following gists starred subscriptions organizations repos events received_events"
_REPOSITORY_LINKS = """
    html archive assignees blobs branches collaborators comments commits compare contents contributors deployments
    downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels languages
    merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees
"""


def stamp(when: datetime) -> str:
    return f"{when:%Y-%m-%dT%H:%M:%SZ}"


def _node(number: int, links: str = "") -> Json:
    return {"id": number, "node_id": str(number), "url": _URL} | {f"{link}_url": _URL for link in links.split()}


def repository(name: str) -> Json:
    owner, _, own_name = name.partition("/")
    user = _node(1, _USER_LINKS) | {"login": owner, "gravatar_id": None, "type": "Organization", "site_admin": False}
    facts = {"name": own_name, "full_name": name, "description": None, "private": False, "fork": False}
    return _node(1, _REPOSITORY_LINKS) | facts | {"owner": user, "default_branch": "main"}


def commit(own: Commit) -> Json:
    signed = {"date": stamp(own.when)}
    detail = {"url": _URL, "author": signed, "committer": signed, "message": own.title, "comment_count": 0}
    return _node(1, "html comments") | {
        "sha": own.sha,
        "commit": detail | {"tree": {"sha": own.sha, "url": _URL}},
        "author": None,
        "committer": None,
        "parents": [{"sha": own.parent.sha, "url": _URL}] if own.parent else [],
    }


def run(own: Run, repo: str) -> Json:
    ends = [job.started + timedelta(minutes=job.minutes) for job in own.jobs if job.conclusion]
    return _node(own.id, "html jobs logs check_suite artifacts cancel rerun workflow") | {
        "name": own.workflow,
        "path": f".github/workflows/{own.workflow}.yml",
        "display_title": own.title or own.commit.title,
        "workflow_id": 1,
        "run_number": 1,
        "run_attempt": own.attempt,
        "event": own.event,
        "status": "completed" if own.conclusion else "in_progress",
        "conclusion": own.conclusion,
        "head_sha": own.commit.sha,
        "head_branch": own.branch,
        "head_commit": None,
        "pull_requests": [],
        "created_at": stamp(own.created),
        "updated_at": stamp(max(ends, default=own.created)),
        "repository": repository(repo),
        "head_repository": repository(repo),
    }


def job(own: Job) -> Json:
    unknown = dict.fromkeys(("runner_id", "runner_group_id", "runner_group_name"))
    return (
        _node(own.id, "html run check_run")
        | unknown
        | {
            "run_id": own.run.id,
            "run_attempt": own.attempt,
            "name": own.name,
            "workflow_name": own.run.workflow,
            "head_sha": own.run.commit.sha,
            "head_branch": own.run.branch,
            "status": "completed" if own.conclusion else "in_progress",
            "conclusion": own.conclusion,
            "created_at": stamp(own.started),
            "started_at": stamp(own.started),
            "completed_at": stamp(own.started + timedelta(minutes=own.minutes)) if own.conclusion else None,
            "labels": [own.runner] if own.runner else [],
            "runner_name": own.runner_name,
        }
    )


def artifact(number: int, name: str, content: bytes, expired: bool, made: datetime | None = None) -> Json:
    times = {"created_at": made and stamp(made), "updated_at": None, "expires_at": None}
    facts = {"name": name, "size_in_bytes": len(content), "expired": expired}
    return (
        _node(number, "archive_download") | times | facts | {"digest": f"sha256:{hashlib.sha256(content).hexdigest()}"}
    )

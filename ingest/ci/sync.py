"""Find the commits of a branch that are new, unfinished, or reached by a late lane, and those with outdated logs."""

from __future__ import annotations

import shlex
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta

from parity.core import terminal
from parity.core.kinds import LossKind
from parity.core.words import plural
from parity.ingest.ci.downloads import Request
from parity.ingest.ci.ingester import Ingester
from parity.ingest.ci.old_logs import commits_waiting
from parity.ingest.ci.refs import TRUNK
from parity.ingest.store.executions import was_requested
from parity.ingest.store.listings import is_running
from parity.ingest.upstream.records import WorkflowRun
from parity.ingest.upstream.services import Services, understood
from parity.queries.connection import setting
from parity.queries.database import set_setting, transaction

_UNFINISHED_FOR = timedelta(days=14)  # after which a run that is still queued is given up on
_GREEN_COMMITS_A_SYNC = 50  # whose logs are read again
_UNANSWERED_COMMITS = 3  # in a row, after which S3 is taken to be down


def find_commits(run: Ingester, branch: str, window: timedelta, catch_up: bool) -> tuple[set[str], dict[str, str]]:
    """Returns the commits found, and those to ingest in order, each with why. What an outage left out is taken, or named."""
    db, now = run.db if run.has_database else None, datetime.now(UTC)
    behind = _time_behind(db, branch) if db else timedelta()
    runs = _find_runs(run.services, branch, now - (behind + timedelta(minutes=1) if behind > window else window))
    recent = [each for each in runs if behind <= window or datetime.fromisoformat(each.created_at) >= now - window]
    due = _commits_due(db, branch, recent, run.request)
    all_due = due if recent == runs else _commits_due(db, branch, runs, run.request)
    if missed := all_due.keys() - due.keys():
        hole = f"{plural(len(missed), 'commit')} of {branch} from {now - behind:%Y-%m-%d} on"
        if catch_up:
            terminal.note(f"Going back to the newest stored commit, for {hole}. The oldest come first.")
            recent, due = runs, dict(reversed(all_due.items()))  # so a sync that is cut short leaves no hole
        else:
            days = behind.days + 2  # a day to spare, so that the command still reaches tomorrow
            terminal.warn(
                f"--since leaves a hole in the history: {hole}. GitHub deletes runs within 90 days. To fill it, run, "
                f"with your other options: parity sync --since {days}d --branch {shlex.quote(branch)}"
            )
    if db and catch_up:
        due |= {
            sha: why for sha in _failed(db, branch) if sha not in due and (why := _why_due(db, sha, [], run.request))
        }
    terminal.note(f"{plural(len(due), 'commit')} of {branch} to ingest")
    return {each.sha for each in recent} | due.keys(), due


def note_attempt(run: Ingester, branch: str, sha: str, failed: bool) -> None:
    """Remembers a commit that GitHub failed on. Once a newer one is stored, no later sync might look back so far."""
    if run.has_database and failed != (sha in _failed(run.db, branch)):
        with transaction(run.db):
            others = [each for each in _failed(run.db, branch) if each != sha]
            set_setting(run.db, f"failed {branch}", " ".join([*others, sha] if failed else others))


def _failed(db: sqlite3.Connection, branch: str) -> list[str]:
    return (setting(db, f"failed {branch}") or "").split()


def _time_behind(db: sqlite3.Connection, branch: str) -> timedelta:
    """Returns the age of the branch's newest published commit, else of its oldest stored one, else zero.

    A sync that is cut short can leave two unpublished, and the next must reach both.
    """
    sql = """
        select ifnull(max(committed_at) filter (where ingested_at not null), min(committed_at))
        from _commits where branch = ? and kind = 'branch'
    """
    (newest,) = db.execute(sql, (branch,)).fetchone()
    return datetime.now(UTC) - datetime.fromisoformat(newest) if newest else timedelta()


def _find_runs(services: Services, branch: str, since: datetime) -> list[WorkflowRun]:
    """Returns trunk's pushes, and every scheduled run: any of those may hold a lane."""
    window = (since, datetime.now(UTC) + timedelta(days=1))
    with understood():
        pushes = list(services.github.runs_between(*window, TRUNK, branch=branch, event="push"))
        pushes = pushes or list(services.github.runs_between(*window, None, branch=branch, event="push"))
        return [*pushes, *services.github.runs_between(*window, None, branch=branch, event="schedule")]


def _commits_due(
    db: sqlite3.Connection | None, branch: str, runs: Sequence[WorkflowRun], request: Request
) -> dict[str, str]:
    """Returns the commits to ingest, newest first, each with why."""
    by_sha: dict[str, list[WorkflowRun]] = defaultdict(list)
    for run in runs:
        by_sha[run.sha].append(run)
    first_seen = {sha: min(run.created_at for run in own) for sha, own in by_sha.items()}
    if db:
        oldest = f"{datetime.now(UTC) - _UNFINISHED_FOR:%Y-%m-%dT%H:%M:%SZ}"
        sql = "select sha, committed_at from _commits where branch = ? and committed_at > ? and kind = 'branch'"
        first_seen |= {
            sha: when for sha, when in db.execute(sql, (branch, oldest)) if sha in by_sha or is_running(db, sha)
        }
    newest_first = sorted(first_seen, key=first_seen.__getitem__, reverse=True)
    return {sha: why for sha in newest_first if (why := _why_due(db, sha, by_sha[sha], request) if db else "new")}


def _why_due(db: sqlite3.Connection, sha: str, runs: Sequence[WorkflowRun], request: Request) -> str | None:
    commit = db.execute("select kind, pruned from _commits where sha = ?", (sha,)).fetchone()
    if not commit or commit["kind"] == "import":
        return "new"
    if commit["pruned"]:
        return None
    listed = dict(db.execute("select id, listed from _runs where sha = ?", (sha,)).fetchall())
    if any(run.id not in listed for run in runs):
        return "a new run"
    if is_running(db, sha):
        return "unfinished"
    if any(listed[run.id] != run.state and run.conclusion != "skipped" for run in runs):
        return "a run changed"
    if not was_requested(db, sha, request.lanes, request.configs):
        return "stored in part"
    sql = "select cause from losses where sha = ? and expected"
    lost = {cause for (cause,) in db.execute(sql, (sha,))}
    if lost & {LossKind.LOST_SHARD, LossKind.CONFIG_NOT_RUN}:
        return "evidence was lost"
    return None


def old_logs_due(run: Ingester, besides: Collection[str] = ()) -> dict[str, str]:
    """Returns every red commit, and a share of the green ones: they lose nothing by waiting, and new commits would."""
    waiting = commits_waiting(run.db, run.request) if run.has_database else {}
    red = [sha for sha, is_red in waiting.items() if is_red and sha not in besides]
    green = [sha for sha, is_red in waiting.items() if not is_red and sha not in besides]
    due = dict.fromkeys(red, "an earlier release read a failed job's log")
    due |= dict.fromkeys(green[:_GREEN_COMMITS_A_SYNC], "an earlier release read its logs")
    if due:
        later = len(green[_GREEN_COMMITS_A_SYNC:])
        rest = f", and {later:,} more in later syncs" if later else ""
        terminal.note(f"{plural(len(due), 'stored commit')} whose logs an earlier release read: to read again{rest}")
    return due


def read_old_logs(run: Ingester) -> None:
    """It never affects the exit status: these commits were judged by the sync that stored them."""
    unanswered = 0
    for sha in old_logs_due(run):
        unanswered = 0 if run.read_logs_again(sha) else unanswered + 1
        if unanswered == _UNANSWERED_COMMITS:
            terminal.warn("S3 gives no logs just now, so the rest wait for the next sync. Run: parity doctor")
            return

"""Give an import its baseline, its versions and its place in a history."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from parity.core.errors import ParityError
from parity.core.words import CUDA, POSITIONS_PER_SECOND, short
from parity.ingest.local.grouping import LocalJob
from parity.ingest.store.listings import CommitRow
from parity.queries.connection import main_branch


def dated(db: sqlite3.Connection, commit: CommitRow, branch: str, when: datetime) -> CommitRow:
    """Returns the commit with a place in that history. Commits of one date keep the order in which they came."""
    position = int(when.timestamp()) * POSITIONS_PER_SECOND
    sql = "select 1 from _commits where branch = ? and position = ? and sha != ?"
    while db.execute(sql, (branch, position, commit.sha)).fetchone():
        position += 1
    return commit._replace(branch=branch, committed_at=f"{when.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", position=position)


def check_branch(db: sqlite3.Connection, label: str, branch: str) -> None:
    """Raises unless the name can be that of a history of imports."""
    if not re.fullmatch(r"\w[\w./+-]*", branch) or branch.lower() == "latest":
        raise ParityError(f"{branch!r} cannot name a history. Use letters, digits and . _ + - /, and not latest.")
    from_ci = db.execute("select 1 from _commits where branch = ? and kind != 'import'", (branch,)).fetchone()
    if from_ci or branch == main_branch(db):
        raise ParityError(f"{branch} is a branch of CI's, which other runs cannot join. Give --branch another name.")
    if branch == label or db.execute("select 1 from _commits where sha = ?", (branch,)).fetchone():
        raise ParityError(f"{branch} is the label of a run, so it cannot name a history. Give --branch another name.")


def in_history(db: sqlite3.Connection, commit: CommitRow, known: sqlite3.Row | None, branch: str | None) -> CommitRow:
    """Returns the commit placed in `branch` by its `committed_at`, else by the present. A `known` run keeps its place."""
    name = short(commit.sha)
    if db.execute("select 1 from _commits where branch = ? and kind = 'import'", (commit.sha,)).fetchone():
        raise ParityError(f"{name} names a history, so it cannot be a label. Choose another.")
    if branch is not None:
        check_branch(db, commit.sha, branch)
        if known and known["kind"] != "import":
            raise ParityError(f"{name} is a commit from CI, so it cannot join {branch}. Use another label.")
        when = commit.committed_at or (known and known["committed_at"])
        commit = dated(db, commit, branch, datetime.fromisoformat(when) if when else datetime.now(UTC))
    elif not (known and known["kind"] == "import") or known["branch"] == main_branch(db):
        return commit
    if not (known and known["position"]):
        return commit
    if commit.branch not in (None, known["branch"]) or commit.committed_at not in (None, known["committed_at"]):
        raise ParityError(
            f"{name} is the run of {known['committed_at']} in {known['branch']}, and cannot move. Use another label."
        )
    return commit._replace(position=known["position"])


def check_baseline(db: sqlite3.Connection, baseline: str) -> None:
    """Raises unless that commit has CUDA's tests to compare with."""
    name = short(baseline)
    known = db.execute("select pruned from _commits where sha = ?", (baseline,)).fetchone()
    if not known:
        raise ParityError(f"the baseline {name} is not in the database. Run: parity ingest {name}")
    if known["pruned"]:
        raise ParityError(f"the baseline {name} was pruned. Choose another, or run: parity ingest {name}")
    if not db.execute("select 1 from _lanes where sha = ? and lane = ? and tests", (baseline, CUDA)).fetchone():
        raise ParityError(f"the baseline {name} has no cuda results. Choose another from: parity commits")


def with_baseline(db: sqlite3.Connection, commit: CommitRow, lanes: Collection[str], baseline: str | None) -> CommitRow:
    """Returns the commit with its baseline. A label has one CUDA: its own, or one baseline's, which it keeps."""
    name = short(commit.sha)
    known = db.execute("select kind, baseline_sha from _commits where sha = ?", (commit.sha,)).fetchone()
    before = known["baseline_sha"] if known else None
    if baseline is not None:
        check_baseline(db, baseline)
    if baseline == commit.sha or not (baseline := baseline or before):
        return commit
    stored = {lane for (lane,) in db.execute("select lane from _lanes where sha = ?", (commit.sha,))}
    if CUDA in {*lanes, *stored} or (known and known["kind"] != "import"):
        raise ParityError(
            f"{name} cannot have both its own cuda and the baseline {short(baseline)}. Use another label."
        )
    if before not in (None, baseline) and (others := sorted(stored.difference(lanes))):
        raise ParityError(f"{name}@{others[0]} has the baseline {short(before)}. Give that one, or use another label.")
    return commit._replace(baseline_sha=baseline)


def with_versions(commit: CommitRow, lanes: Mapping[str, list[LocalJob]]) -> CommitRow:
    """Returns the commit with the versions that it was given, else those that its ROCm lanes' logs show."""
    logs = [job.log for lane, jobs in lanes.items() if lane != CUDA for job in jobs if job.log]
    wheels = [log.torch_version.partition("+rocm") for log in logs if log.torch_version]
    toolkits = (log.toolkit.split() for log in logs if log.toolkit)
    torch = {version for version, _, _ in wheels}
    rocm = {version for _, _, version in wheels if version} or {version for name, version in toolkits if name == "ROCm"}
    return commit._replace(
        torch_version=commit.torch_version or " and ".join(sorted(torch)) or None,
        rocm_version=commit.rocm_version or " and ".join(sorted(rocm)) or None,
    )

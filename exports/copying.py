"""Decide which tables of which commits a Parquet folder or a ClickHouse server needs, and send them."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from parity.core.errors import ParityError
from parity.core.words import plural, short, some_of
from parity.queries import catalog
from parity.queries.connection import Row, column_types, rows, setting

COMMITS = "commits"
_SMALL = ("runs", "jobs", "artifacts", "incidents", "losses", "configs", "lanes", "parity_summary")
# `commits` is last: where it has a row, the other tables have theirs.
PUBLIC = (*_SMALL, "reports", "results", "verdicts", "parity", "gaps", COMMITS)
# A diff is of any two commits, so it cannot be copied. ClickHouse computes it from these.
FOR_DIFFS = ("diff_verdicts", "diff_absences")
# To see whether these have changed, their few rows are read. The others change only with what they are made from.
_READ = (*_SMALL, COMMITS, "diff_absences")


def types_of(db: sqlite3.Connection, table: str) -> dict[str, type]:
    return {name: kind or str for name, kind in column_types(db, table).items()}


class Stamp(NamedTuple):
    """What one copy of a commit holds."""

    repo: str  # '' for a database of imports
    pruned: int
    forced: int  # how often a copy was replaced with --force
    ci_results: int
    ingested_at: str
    digests: dict[str, str]  # by table

    @property
    def rank(self) -> tuple[bool, int, int, str]:
        """Returns a sort key. No copy replaces one of higher rank. `_current` in ClickHouse orders copies the same way."""
        return not self.pruned, self.forced, self.ci_results, self.ingested_at


class Destination(Protocol):
    tables: Sequence[str]

    def stamp(self, sha: str) -> Stamp | None:
        """Returns the stamp of the copy that it holds, or None."""

    def write(self, sha: str, stamp: Stamp, tables: Sequence[str]) -> None:
        """Replaces these tables' rows for the commit that `stamp` was last asked about. Its other tables stay."""


@dataclass
class Outcome:
    written: list[Row] = field(default_factory=list)
    unchanged: int = 0
    pruned: int = 0  # here, and unpruned there
    outranked: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)

    def summary(self, where: str) -> str:
        held = self.unchanged + self.pruned
        return f"{plural(len(self.written), 'commit')} written to {where}; {held:,} already there."

    def notes(self) -> Iterator[str]:
        if incomplete := sum(not commit["complete"] for commit in self.written):
            yield f"{incomplete:,} of those written lack evidence. Their rows say UNKNOWN, and `losses` says why."
        if self.pruned:
            yield f"{plural(self.pruned, 'commit')} pruned here kept the fuller copy there."

    def warnings(self) -> Iterator[str]:
        if self.outranked:
            yield f"not written, as the copy there is fuller or newer: {some_of(self.outranked, 5)}. --force replaces it."
        if self.unfinished:
            yield f"not written, as an ingest is under way or was cut short: {some_of(self.unfinished, 5)}. Ingest again."


def copy(
    db: sqlite3.Connection,
    destination: Destination,
    only: Sequence[str],
    force: bool,
    step: Callable[[str, int, int], None],
) -> Outcome:
    """Sends what changed, and returns what became of each commit. `only` is some SHAs, or empty for every commit."""
    outcome, repo = Outcome(), setting(db, "repo") or ""
    wanted = [each for each in _commits(db) if not only or each["sha"] in only]
    for done, commit in enumerate(wanted):
        sha = commit["sha"]
        step(f"copying {short(sha)}" if commit["kind"] != "import" else "copying", done, len(wanted))
        if commit["ingested_at"] is None:
            outcome.unfinished.append(short(sha))
            continue
        theirs = destination.stamp(sha)
        if theirs and repo and theirs.repo not in ("", repo):
            raise ParityError(
                f"the copy of {short(sha)} there is from {theirs.repo}, not {repo}. Use another destination."
            )
        if theirs and commit["pruned"] and not theirs.pruned:
            outcome.pruned += 1
            continue
        ours = _stamp(db, commit, repo, theirs.forced + force if theirs else 0, destination.tables)
        held = theirs.digests if theirs and not force else {}
        changed = [table for table in destination.tables if held.get(table) != ours.digests[table]]
        if not changed:
            outcome.unchanged += 1
        elif theirs and theirs.rank > ours.rank:
            outcome.outranked.append(short(sha))
        else:
            destination.write(sha, ours, list(dict.fromkeys([*changed, COMMITS])))
            outcome.written.append(commit)
    return outcome


def _commits(db: sqlite3.Connection) -> Iterator[Row]:
    """Yields each commit with a digest of all that its gaps' ages and triage come from."""
    sql = """
        select c.*, r.revision, r.ci_results, exists (select 1 from lanes where sha = c.sha and vendor = 'import') as imported
        from commits c join revisions r using (sha) order by c.position is null, c.position, c.ingested_at
    """
    triage = _digest(sorted(map(tuple, db.execute("select * from triage"))))
    histories: dict[str, str] = {}
    for commit in rows(db, sql):
        history = triage
        if commit["position"] is not None:
            history = histories.get(commit["branch"], triage)
            histories[commit["branch"]] = _digest(history, commit["sha"], commit["revision"])
        yield commit | {"history": history}


def _stamp(db: sqlite3.Connection, commit: Row, repo: str, forced: int, tables: Sequence[str]) -> Stamp:
    sha = commit["sha"]
    digests = {}
    for table in (table for table in tables if table in _READ):
        held = db.execute(f"select * from {table} where sha = ?", (sha,)).fetchall()
        digests[table] = _digest(types_of(db, table), sorted(repr(tuple(row)) for row in held))
    sql = "select id, lane, variant, counted, reports, has_log from jobs where sha = ? and reports order by id"
    jobs_read = list(map(tuple, db.execute(sql, (sha,))))
    # Two databases can give one revision to different imports under one label, so the time and the totals count too.
    sql = "select count(*), total(results), total(test_seconds) from reports where sha = ?"
    imports = commit["imported"] and (commit["ingested_at"], digests["configs"], *db.execute(sql, (sha,)).fetchone())
    evidence = _digest(catalog.digest(), commit["revision"], commit["pruned"], imports, jobs_read)
    digests |= {table: evidence for table in tables if table not in _READ}
    digests["gaps"] = _digest(evidence, commit["history"])
    return Stamp(repo, commit["pruned"], forced, commit["ci_results"], commit["ingested_at"], digests)


def _digest(*facts: object) -> str:
    return hashlib.blake2b(repr(facts).encode(), digest_size=16).hexdigest()

"""What is red on a commit: one row for each signature."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter, itemgetter

from parity.core.errors import Misuse, NotFound, ParityError
from parity.core.identity import key_of, node_id
from parity.core.words import CUDA, PASSED, RED, UNKNOWN, plural, short
from parity.queries.connection import Row, setting
from parity.questions import notices
from parity.questions.answers import Answer, Detailed, for_lanes, rows_by
from parity.questions.failures import ages
from parity.questions.failures.patterns import Pattern, patterns
from parity.questions.failures.records import Failure, matching
from parity.questions.gaps.filters import Filter
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import FAILURES, Scope

FILTERS = "file test_class test message text assignee state ticket untriaged since new_since".split()  # noqa: SIM905
COLUMNS = (  # noqa: SIM905
    "sha signature message tests unnamed rocm_only cuda_failed is_new new_tests lanes files example since_sha since_at_least "
    "last_good_sha compare_url job_id job_url intermittent runner_name runner_label image_change toolkit_change "
    "assignee state ticket comments triaged came_back"
).split()
_TRIAGE = ("assignee", "state", "ticket", "comments")
_EVERY_FAILURE = Filter()
Red = Detailed[dict[tuple[str | None, ...], str]]  # signatures. The details give each failure's, by its `key_of`


def failures(
    db: sqlite3.Connection,
    scope: Scope,
    only: Filter = _EVERY_FAILURE,
    signature: str | None = None,
    with_tests: bool = True,
) -> Red:
    """Return a row for each signature, ROCm's own and the newest first. `signature` is one's id, or its start.

    `with_tests`: the summary's `failures` are the rows of that view behind them, in the same order. CUDA's own are
    listed only when it is asked for, or is the only lane.
    """
    if refused := [name for name in only.given() if name not in FILTERS]:
        raise Misuse(f"the filter {refused[0]} does not apply to failures. Choose among: {', '.join(FILTERS)}.")
    lanes = scope.lanes if scope.lanes_asked else [lane for lane in scope.lanes if lane != CUDA] or scope.lanes
    own, commit = scope._replace(lanes=lanes), commits.commit(db, scope.sha)
    said = notices.of_scope(db, own)
    if scope.name == scope.sha:
        said += notices.newer(db, scope.sha, scope.asked)

    given = only.as_parameters() | {"signature": "" if signature is None else _whole_id(db, own, signature)}
    if only.new_since:
        given["new_since"] = base = _base(db, own, only.new_since)
        said += notices.of_sides(db, [Side(base, lane) for lane in lanes], scope.configs)
    listed = for_lanes(db, "failed_tests", own, **given) if with_tests else []
    failed = (
        list(map(Failure._make, map(itemgetter(*Failure._fields), listed))) if with_tests else matching(db, own, given)
    )
    groups = rows_by(failed, attrgetter("signature"))
    found = _signatures(db, own, commit, groups) if groups else []
    in_order = (row for each in found for row in groups[each["signature"]])
    causes: dict[tuple[str | None, ...], str] = {
        row[:4] if row.test_name else key_of(row._asdict()): row.signature for row in in_order
    }
    said += _about_cuda(db, scope, lanes, failed)
    if only.untriaged and db.execute("select 1 from _signature_owners where ticket is not null").fetchone():
        said += [
            Notice(NoticeKind.WARNING, f"{row['signature']} went away and came back. Its ticket is {row['ticket']}.")
            for row in failures(db, scope, replace(only, untriaged=False), signature, with_tests=False)
            if row["came_back"] and row["triaged"]
        ]
    summary: Row = {"lanes": lanes, "filters": only.given()}
    if with_tests:
        of_each = rows_by(listed, itemgetter("signature"))
        summary["failures"] = [row for each in found for row in of_each[each["signature"]]]
    return Detailed(Answer(found, COLUMNS, said, commit, summary), causes)


def red_beside(
    db: sqlite3.Connection, name: str, sha: str, lanes: Sequence[str] = (), configs: Sequence[str] = ()
) -> Red | None:
    """Return the failures that another answer about a commit opens with.

    `latest` passes over a commit that lost a shard, and so may hide a red trunk. Under that name, they are those of the
    newest commit on which one of these lanes has finished.
    Returns None if that commit was pruned, or has none of the lanes (default: any).
    """
    if name.partition("@")[0].lower() == "latest":
        branch = commits.branch_of(db, sha)
        finished = (commits.newest_finished(db, each, branch) for each in [[lane] for lane in lanes] or [[]])
        sha = max([sha, *filter(None, finished)], key=lambda each: commits.commit(db, each)["position"] or 0)
    own = [lane for lane in commits.lanes_of(db, sha) if lane in lanes] if lanes else commits.usual_lanes(db, sha)
    if not own or commits.commit(db, sha)["pruned"]:
        return None
    return failures(db, Scope(sha, own, list(configs), "", bool(lanes), FAILURES), with_tests=False)


def _whole_id(db: sqlite3.Connection, scope: Scope, start: str) -> str:
    sql = "select signature from failures where sha = ? and lane = ?"
    stored = {each for lane in scope.lanes for (each,) in db.execute(sql, (scope.sha, lane))}
    found = sorted(each for each in stored if start.strip() and each.startswith(start.strip().lower()))
    if not found:
        where = f"{short(scope.sha)} ({', '.join(scope.lanes)})"
        raise NotFound(f'no failure on {where} has the signature "{start}". See them with: parity failures')
    if found[1:]:
        raise ParityError(f"the signature {start} could be {' or '.join(found[:3])}. Give more of it.")
    return str(found[0])


def _base(db: sqlite3.Connection, scope: Scope, name: str) -> str:
    sha = commits.resolve(db, name, scope.lanes)
    commits.need_details(db, sha)
    commits.need_lanes(db, sha, scope.lanes)
    return sha


def _signatures(db: sqlite3.Connection, scope: Scope, commit: Row, groups: dict[str, list[Failure]]) -> list[Row]:
    first, judged, found = ages.of_signatures(db, commit, groups), patterns(db, scope), []
    for key, rows in groups.items():
        row = (
            _signature(db, scope.sha, rows) | _since(db, commit, first.get(key)) | judged.get(key, Pattern())._asdict()
        )
        if row["is_new"] and (row["intermittent"] or row["runner_name"] or row["runner_label"]):
            row["is_new"] = 0  # one that comes and goes has been seen before
        found.append(row | {"came_back": ages.came_back(db, row)})

    def order(row: Row) -> tuple[object, ...]:
        age = first.get(row["signature"])
        is_shared = row["lanes"] == [CUDA] or (row["cuda_failed"] > 0 and not row["rocm_only"])
        return is_shared, -age.first_bad if age else 0, -row["tests"], row["signature"]

    return sorted(found, key=order)


def _signature(db: sqlite3.Connection, sha: str, rows: list[Failure]) -> Row:
    """Return what these failures of one signature have in common. A test counts once, on however many lanes it failed."""
    named = [row for row in rows if row.test_name is not None]
    on_cuda = {row[:4]: row.cuda_status for row in reversed(named)}
    statuses = Counter(on_cuda.values())
    example = (named or rows)[0]
    url = db.execute("select url from jobs where id = ?", (example.job_id,)).fetchone()
    said = zip(_TRIAGE, zip(*set(map(attrgetter(*_TRIAGE), rows)), strict=True), strict=True)
    return {
        "sha": sha,
        "signature": example.signature,
        "message": example.exception or example.message,
        "tests": len(on_cuda),
        "new_tests": len({row[:4] for row in named if row.since_sha == sha and row.last_passed_sha}),
        "unnamed": len(rows) - len(named),
        "rocm_only": statuses[PASSED],
        "cuda_failed": sum(statuses[status] for status in RED),
        "lanes": list(dict.fromkeys(map(attrgetter("lane"), rows))),
        "files": [file for file, _ in Counter(map(attrgetter("test_file"), rows)).most_common() if file],
        "example": node_id(example._asdict()) or None,
        "job_id": example.job_id,
        "job_url": url and url[0],
        # Rules and tests' own entries can differ, so each value is named.
        **{column: ", ".join(sorted(set(filter(None, values)))) or None for column, values in said},
        "triaged": min(map(attrgetter("triaged"), rows)),
    }


def _since(db: sqlite3.Connection, commit: Row, age: ages.Age | None) -> Row:
    if not age:
        return dict.fromkeys(("since_sha", "since_at_least", "last_good_sha", "compare_url", "is_new"))
    sql = "select (select sha from _commits where branch = ? and position = ?)"
    bad, good = (db.execute(sql, (commit["branch"], position)).fetchone()[0] for position in age)
    repo = setting(db, "repo")
    return {
        "since_sha": bad,
        "since_at_least": int(not good),
        "last_good_sha": good,
        "compare_url": f"https://github.com/{repo}/compare/{good}...{bad}"
        if good and repo and short(bad) != bad
        else None,
        "is_new": int(bool(good) and bad == commit["sha"]),
    }


def _about_cuda(db: sqlite3.Connection, scope: Scope, lanes: Sequence[str], failed: Sequence[Failure]) -> list[Notice]:
    found = []
    if unknown := [row.cuda_status for row in failed].count(UNKNOWN):
        text = f"CUDA's evidence is lost for {plural(unknown, 'failure')}, so ROCm's own may be more than are counted."
        found.append(Notice(NoticeKind.WARNING, text, *commits.cuda_of(db, scope.sha)))
    if CUDA in scope.lanes and CUDA not in lanes:
        (count,) = db.execute("select failed from lanes where sha = ? and lane = ?", (scope.sha, CUDA)).fetchone()
        if count:
            text = f"cuda has {plural(count, 'failed test')}. See those with --lane cuda."
            found.append(Notice(NoticeKind.NOTE, text, scope.sha, CUDA))
    return found

"""What is red on a commit: one row for each signature."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter

from parity.core.errors import Misuse, NotFound, ParityError
from parity.core.identity import key_of, node_id
from parity.core.words import CUDA, PASSED, RED, UNKNOWN, plural, short
from parity.queries.connection import Row, setting
from parity.questions import notices
from parity.questions.answers import Answer, Detailed, for_lanes, rows_by
from parity.questions.failures import ages
from parity.questions.failures.patterns import Pattern, patterns
from parity.questions.failures.records import KEY, NAME, Failures, failed_tests, with_rows
from parity.questions.gaps.filters import Filter
from parity.questions.gaps.matching import rows_around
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
    # The first lane gives a signature its example and job, however the lanes were typed.
    lanes = [lane for lane in commits.lanes_of(db, scope.sha) if lane in lanes]
    own, commit = scope._replace(lanes=lanes), commits.commit(db, scope.sha)
    said = notices.of_scope(db, own)
    if scope.name == scope.sha:
        said += notices.newer(db, scope.sha, scope.asked)

    given = only.as_parameters() | {"signature": "" if signature is None else _whole_id(db, own, signature)}
    if only.new_since:
        given["new_since"] = base = _base(db, own, only.new_since)
        said += notices.of_sides(db, [Side(base, lane) for lane in lanes], scope.configs)
    listed = for_lanes(db, "failed_tests", own, **given) if with_tests else []
    among = None
    if only.given() or signature is not None:
        among = listed if with_tests else _matching(db, own, given)
    sets = list(failed_tests(db, own))
    failed = with_rows(db, own, sets, among)
    groups = rows_by(failed, lambda each: each.first["signature"])
    found = _signatures(db, commit, groups, patterns(db, own, sets)) if groups else []
    causes: dict[tuple[str | None, ...], str] = {}
    for first, tests in (each for row in found for each in groups[row["signature"]]):
        causes |= dict.fromkeys(map(NAME, tests) if tests else [key_of(first)], first["signature"])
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


def _matching(db: sqlite3.Connection, scope: Scope, filters: dict[str, str]) -> list[Row]:
    # With an order of its own, SQLite drops the saved query's, and the columns that are not read.
    sql, given = f"select {', '.join(KEY)} from ({{}}) order by 1", filters | {"config": ",".join(scope.configs)}
    return [
        row
        for lane in scope.lanes
        for row in rows_around(db, "failed_tests", sql, given | {"sha": scope.sha, "lane": lane})
    ]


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


def _signatures(
    db: sqlite3.Connection, commit: Row, groups: dict[str, list[Failures]], judged: dict[str, Pattern]
) -> list[Row]:
    first, found = ages.of_signatures(db, commit, groups), []
    for key, rows in groups.items():
        row = (
            _signature(db, commit["sha"], rows)
            | _since(db, commit, first.get(key))
            | judged.get(key, Pattern())._asdict()
        )
        if row["is_new"] and (row["intermittent"] or row["runner_name"] or row["runner_label"]):
            row["is_new"] = 0  # one that comes and goes has been seen before
        found.append(row | {"came_back": ages.came_back(db, row)})

    def order(row: Row) -> tuple[object, ...]:
        age = first.get(row["signature"])
        is_shared = row["lanes"] == [CUDA] or (row["cuda_failed"] > 0 and not row["rocm_only"])
        return is_shared, -age.first_bad if age else 0, -row["tests"], row["signature"]

    return sorted(found, key=order)


def _signature(db: sqlite3.Connection, sha: str, sets: list[Failures]) -> Row:
    """Return what these failures of one signature have in common. A test counts once, on however many lanes it failed."""
    named, rows = [each for each in sets if each.tests], [each.first for each in sets]
    on_cuda: dict[tuple[str, ...], str | None] = {}
    for first, tests in named:  # CUDA's own failures have no status there, and must not hide another lane's
        on_cuda |= {name: on_cuda.get(name) or first["cuda_status"] for name in map(NAME, tests)}
    statuses = Counter(on_cuda.values())
    new = (tests for first, tests in named if first["since_sha"] == sha and first["last_passed_sha"])
    files = Counter(first["test_file"] for first, tests in sets if first["test_file"] and not tests)
    files.update(test[1] for each in named for test in each.tests)
    example = (named or sets)[0].first
    url = db.execute("select url from jobs where id = ?", (example["job_id"],)).fetchone()
    return {
        "sha": sha,
        "signature": example["signature"],
        "message": example["exception"] or example["message"],
        "tests": len(on_cuda),
        "new_tests": len({NAME(test) for tests in new for test in tests}),
        "unnamed": len(sets) - len(named),
        "rocm_only": statuses[PASSED],
        "cuda_failed": sum(statuses[status] for status in RED),
        "lanes": list(dict.fromkeys(row["lane"] for row in rows)),
        "files": sorted(files, key=lambda file: (-files[file], file)),
        "example": node_id(example) or None,
        "job_id": example["job_id"],
        "job_url": url and url[0],
        # Rules and tests' own entries can differ, so each value is named.
        **{column: ", ".join(sorted({row[column] for row in rows if row[column]})) or None for column in _TRIAGE},
        "triaged": min(row["triaged"] for row in rows),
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


def _about_cuda(db: sqlite3.Connection, scope: Scope, lanes: Sequence[str], failed: Sequence[Failures]) -> list[Notice]:
    found = []
    if unknown := sum(len(tests) for first, tests in failed if first["cuda_status"] == UNKNOWN):
        text = f"CUDA's evidence is lost for {plural(unknown, 'failure')}, so ROCm's own may be more than are counted."
        found.append(Notice(NoticeKind.WARNING, text, *commits.cuda_of(db, scope.sha)))
    if CUDA in scope.lanes and CUDA not in lanes:
        (count,) = db.execute("select failed from lanes where sha = ? and lane = ?", (scope.sha, CUDA)).fetchone()
        if count:
            text = f"cuda has {plural(count, 'failed test')}. See those with --lane cuda."
            found.append(Notice(NoticeKind.NOTE, text, scope.sha, CUDA))
    return found

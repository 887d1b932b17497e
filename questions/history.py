"""A test's status: why it has it on each lane of a commit, and how it changed over a branch's commits."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from itertools import groupby

from parity.core.errors import Unanswerable
from parity.core.kinds import LossKind
from parity.core.words import CUDA, RED, UNKNOWN, plural, short
from parity.queries.connection import Row, saved_rows
from parity.questions.answers import Answer, is_in
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.lookup import Test
from parity.questions.scope.scopes import Scope

NO_BRANCH = "(none)"  # the `branch` of history_of_a_test that stands for PRs and imports
HISTORY_COMMITS = 500

_SERIES = "test_file test_class test_name config lane"
_EVERY_COMMIT = (
    f"{_SERIES} sha committed_at status changed flaky seconds message cause cause_detail job_url job_id kind pr"
)
_STRETCHES = (
    f"{_SERIES} status first_sha last_sha first_committed_at commits unknown flaky message cause cause_detail "
    "job_url job_id kind pr"
)
_LAST_RAN = """
    select sha from commits c
    where branch = ? and position and not pruned and exists (
        select 1 from verdicts v where v.sha = c.sha and (test_file, test_class, test_name) = (?, ?, ?)
    )
    order by position desc limit 1
"""
MAX_TESTS = 10  # that one name may stand for


def why(db: sqlite3.Connection, scope: Scope, tests: Sequence[Test]) -> Answer:
    """Return a row for each test, lane and config. Only the losses of those configs are noticed."""
    rows = (row for test in tests for row in saved_rows(db, "why_a_test", sha=scope.sha, **test._asdict()))
    # A baseline's CUDA is no lane of the run, but is what its gaps are against.
    shown = scope if scope.lanes_asked or not scope.lanes else scope._replace(lanes=[*scope.lanes, CUDA])
    if not (found := [row for row in rows if is_in(shown, row)]):
        raise Unanswerable(
            f"{tests[0]} is in none of those lanes and configs of {short(scope.sha)}. See where it ran with: parity history"
        )
    configs = list(dict.fromkeys(row["config"] for row in found))
    own = scope._replace(configs=configs, needs=scope.needs._replace(cuda=True))
    answer = Answer.of(db, own, found, list(found[0]))
    answer.notices.extend(_failing_later(db, scope, tests))
    return answer


def _failing_later(db: sqlite3.Connection, scope: Scope, tests: Sequence[Test]) -> list[Notice]:
    """Return a warning for each lane on which a test fails on a commit that `latest` passed over."""
    newest = commits.newest_finished(db, scope.asked) if scope.name == "latest" else None
    if not newest or (commits.commit(db, newest)["position"] or 0) <= (commits.commit(db, scope.sha)["position"] or 0):
        return []
    found = []
    for test in tests:
        for row in saved_rows(db, "why_a_test", sha=newest, **test._asdict()):
            if row["status"] in RED and is_in(scope, row):
                text = (
                    f"{test} fails on {row['lane']} {row['config']} on the newer {short(newest)}. "
                    "Name that commit to see why, and since when."
                )
                found.append(Notice(NoticeKind.WARNING, text, newest, row["lane"]))
    return found


def history(
    db: sqlite3.Connection,
    scope: Scope,
    tests: Sequence[Test],
    branch: str | None = None,
    last: int = HISTORY_COMMITS,
    every_commit: bool = False,
) -> Answer:
    """Return the tests' history over `last` commits that hold the scope's, or else the commit where a test last ran.

    That of PRs and imports is in the summary, or is the answer when the branch never had the test.
    The summary's `branch` and `around` say which commits the answer is of.
    """
    commits.need_known_lanes(db, scope.lanes)

    def on(branch: str, around: str) -> list[Row]:
        rows = (
            test._asdict() | row
            for test in tests
            for row in saved_rows(db, "history_of_a_test", branch=branch, last=last, around=around, **test._asdict())
        )
        return [row for row in rows if is_in(scope, row)]

    shown, around, notices = branch or commits.branch_of(db, scope.sha), scope.sha, []
    found, others = on(shown, around), [] if branch else on(NO_BRANCH, around)
    if not found and (ran := db.execute(_LAST_RAN, (shown, *tests[0])).fetchone()):
        found, around = on(shown, ran[0]), ran[0]
        text = (
            f"The test ran in no commit near {short(scope.sha)}. These are around {short(around)}, where it last ran."
        )
        notices.append(Notice(NoticeKind.NOTE, text, around))
    if not found:
        found, others, shown, around, notices = others, [], NO_BRANCH, scope.sha, []
    if not found:
        where = f" on {branch}" if branch and branch != NO_BRANCH else ""
        raise Unanswerable(
            f"{tests[0]} has no result{where} in those lanes and configs. Check --branch, --lane and --config."
        )
    notices += _of_history(found)
    if not every_commit:
        found, others = stretches(found), stretches(others)
    columns = (_EVERY_COMMIT if every_commit else _STRETCHES).split()
    summary = {"prs_and_imports": Answer(others, columns), "branch": shown, "around": around}
    return Answer(found, columns, notices, summary=summary)


def stretches(history: Sequence[Row]) -> list[Row]:
    """Return a row for each unbroken run of a status, from rows of history_of_a_test.

    A commit that lost its evidence breaks no run, and counts as `unknown`. Pruned commits may hide weeks of changes,
    so they are a run of their own.
    """
    found: list[Row] = []
    for _, series in groupby(history, key=lambda row: [row[key] for key in (*_SERIES.split(), "pr")]):
        runs: list[list[Row]] = []
        for pruned, group in groupby(series, key=lambda row: row["cause"] == LossKind.PRUNED):
            rows = list(group)
            runs += [rows] if pruned else _unbroken(rows)
        found += map(_stretch, runs)
    return found


def _of_history(history: Sequence[Row]) -> Iterator[Notice]:
    unknown = [row for row in history if row["status"] == UNKNOWN]
    if pruned := {row["sha"] for row in unknown if row["cause"] == LossKind.PRUNED}:
        text = f"The test is UNKNOWN on {plural(len(pruned), 'pruned commit')}, where it may have changed."
        yield Notice(NoticeKind.PRUNED, text, advisory=True)
    if lost := {row["sha"] for row in unknown} - pruned:
        text = f"The test is UNKNOWN on some lane of {plural(len(lost), 'commit')}, for lack of evidence."
        yield Notice(NoticeKind.UNKNOWN_TESTS, text)


def _unbroken(rows: list[Row]) -> list[list[Row]]:
    runs: list[list[Row]] = [[]]
    for row in rows:
        if row["status"] != UNKNOWN and (len(runs) == 1 or row["status"] != runs[-1][0]["status"]):
            runs.append([])
        runs[-1].append(row)
    return runs[1:] or runs  # what comes before the first evidence says nothing, unless it is all there is


def _stretch(run: list[Row]) -> Row:
    known = [row for row in run if row["status"] != UNKNOWN]
    first, last = (known or run)[0], (known or run)[-1]
    return last | {
        "first_sha": first["sha"],
        "last_sha": last["sha"],
        "first_committed_at": first["committed_at"],
        "commits": len(known),
        "unknown": len(run) - len(known),
        "flaky": sum(row["flaky"] for row in known),
    }

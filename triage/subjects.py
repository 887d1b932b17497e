"""Which tests or signatures an edit is for."""

from __future__ import annotations

import fnmatch
import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from functools import partial

from parity.core.errors import NotFound, ParityError
from parity.core.identity import typed_file
from parity.core.words import short
from parity.queries.connection import Row, rows
from parity.questions.failures.failures import FILTERS, failures
from parity.questions.gaps import matching
from parity.questions.gaps.filters import Filter
from parity.questions.scope.lookup import Test, tests_spelled
from parity.questions.scope.scopes import Scope
from parity.questions.scope.spellings import spelling_of
from parity.triage.entries import EVERY_CONFIG, subject_of
from parity.triage.shown import Gap, tests_by_config

Subjects = dict[str, list[Test]]  # by config: the tests of an edit, or its signatures as `subject_of` names them

_GAP = "config, test_file, test_class, test_name"
# Not only the commit's: a signature that has gone away can still get its ticket.
_SIGNATURES = """
    select signature from _outcomes where instr(signature, ?1) = 1
    union select signature from _unnamed_failures where instr(signature, ?1) = 1
    union select signature from _signature_owners where instr(signature, ?1) = 1
    order by 1
"""


def tests_to_edit(db: sqlite3.Connection, patterns: Sequence[str], scope: Scope, only: Filter) -> Subjects:
    """Returns the tests that match. A pattern names tests, in every config, but a filter chooses single gaps."""
    if only.given():
        gaps = set(map(Gap.of, matching.select(db, scope, only, sql=f"select {_GAP} from ({{}})")))
    else:  # the saved query would still try each blank filter on every row
        gaps = {gap for each in patterns or ["*"] for gap in _gaps_like(db, scope, each)}
    found = {}
    for config in scope.configs or [EVERY_CONFIG]:
        candidates = {gap.test for gap in gaps if config in (EVERY_CONFIG, gap.config)}
        if not candidates and only.given():
            own = scope._replace(configs=[config]) if config else scope
            why = matching.no_match("gap", only, partial(matching.select, db, own))
            raise ParityError(f"nothing was changed, since on {short(scope.sha)} {why}")
        named = {test for each in patterns or ["*"] for test in _named(db, each, candidates, scope, only)}
        found[config] = sorted(named)
    if scope.configs or not only.given():
        return found
    return tests_by_config(db, scope.sha, {gap for gap in gaps if gap.test in named})


def _gaps_like(db: sqlite3.Connection, scope: Scope, pattern: str) -> Iterator[Gap]:
    """Yields the gaps that the pattern could name, and perhaps some others."""
    sql = f"""
        select {_GAP} from _named_gaps where sha = ? and lane = ?
            and (instr(test_file || ':' || test_class || ':' || test_name, ?) or +test_name in (select value from json_each(?)))
    """
    names = json.dumps([test.test_name for test in tests_spelled(db, spelling_of(pattern))], ensure_ascii=False)
    piece = max(re.split(r"[*?:]", _glob(pattern)), key=len)  # every test that fits has it
    for lane in scope.lanes:
        for config, *test in db.execute(sql, (scope.sha, lane, piece, names)):
            yield Gap(config, Test(*test))


def _named(db: sqlite3.Connection, pattern: str, candidates: set[Test], scope: Scope, only: Filter) -> set[Test]:
    """Returns the candidates that the pattern names. With no filter, a test that is no gap can be named exactly."""
    if matched := _fitting(pattern, candidates):
        return matched
    named = tests_spelled(db, spelling_of(pattern))
    if matched := candidates.intersection(named) or set(named if len(named) == 1 and not only.given() else ()):
        return matched
    raise ParityError(
        f"no gap of {short(scope.sha)} matches {pattern}{' and the filters' if only.given() else ''}, so nothing "
        "was changed. Write * for any text, as in '*conv2d*', and see the gaps with: parity gaps"
    )


def not_gaps(db: sqlite3.Connection, sha: str, tests: Subjects) -> list[Gap]:
    """Returns those of these tests that are a gap on no lane of the commit."""
    found = _gaps_named(db, sha, tests, _GAP)
    known = {(config, Test.of(gap)) for gap in found for config in (EVERY_CONFIG, gap["config"])}
    return [Gap(config, test) for config, own in tests.items() for test in own if (config, test) not in known]


def reasons_replaced(db: sqlite3.Connection, sha: str, tests: Subjects, reason: str) -> dict[Test, str]:
    """Returns the reason that each test would lose on this commit, a person's or a rule's. A rule's cannot be cleared."""
    edited = {(config, test) for config, own in tests.items() for test in own}
    return {
        Test.of(gap): gap["skip_reason"]
        for gap in _gaps_named(db, sha, tests, f"{_GAP}, skip_reason, rule")
        if gap["skip_reason"] not in (None, reason) and (reason or gap["rule"] is None)
        if edited & {(EVERY_CONFIG, Test.of(gap)), Gap.of(gap)}
    }


def _gaps_named(db: sqlite3.Connection, sha: str, tests: Subjects, columns: str) -> list[Row]:
    """Returns these columns of the commit's gaps that share a name with one of the tests."""
    sql = f"select {columns} from gaps where sha = :sha and +test_name in (select value from json_each(:names))"
    names = [test.test_name for own in tests.values() for test in own]
    return rows(db, sql, sha=sha, names=json.dumps(names, ensure_ascii=False))


def _glob(pattern: str) -> str:
    """Returns the pattern with its file dotted, since that may be written as a path."""
    file, separator, rest = pattern.strip().partition("::")
    return f"{file if '[' in file else typed_file(file)}{separator}{rest}"


def _fitting(pattern: str, tests: set[Test]) -> set[Test]:
    """Returns the tests that fit the pattern. Brackets are text, since test names have them."""
    wanted = re.compile(fnmatch.translate(_glob(pattern).replace("[", "[[]")))
    return {test for test in tests if wanted.match(str(test)) or any(map(wanted.match, _spellings(test)))}


def _spellings(test: Test) -> tuple[str, ...]:
    file, test_class, name = test
    return (*test, f"{file}::{test_class}", f"{test_class}::{name}", f"{file}::{name}")


def signatures_named(db: sqlite3.Connection, starts: Sequence[str]) -> Subjects:
    """Returns the signatures with these ids, or starts of ids."""
    subjects = set()
    for start in starts:
        found = [each for (each,) in db.execute(_SIGNATURES, (start.strip().lower(),))] if start.strip() else []
        if not found:
            raise NotFound(
                f'no stored failure has the signature "{start}", so nothing was changed. See them with: parity failures'
            )
        if found[1:]:
            raise ParityError(f"the signature {start} could be {' or '.join(found[:3])}. Give more of it.")
        subjects.add(subject_of(found[0]))
    return {EVERY_CONFIG: sorted(subjects)}


def can_match_failures(only: Filter) -> bool:
    """Returns whether the filter looks for words that a failure could have."""
    return bool(only.message or only.text) and set(only.given()) <= set(FILTERS)


def failures_to_edit(db: sqlite3.Connection, scope: Scope, only: Filter) -> Subjects:
    """Returns what to edit, so as to reach the failures that match and none of the commit's others.

    That is a signature where `message` matches all of its failures, and otherwise the tests.
    """
    matched = failures(db, scope, only).summary["failures"]
    keys = set(map(_key, matched))
    every = failures(db, scope._replace(configs=[])).summary["failures"] if keys else []
    partly = {row["signature"] for row in every if _key(row) not in keys}
    found: dict[str, set[Test]] = {}
    for row in matched:
        if only.message and not scope.configs and row["signature"] not in partly:
            found.setdefault(EVERY_CONFIG, set()).add(subject_of(row["signature"]))
        elif row["test_name"]:
            found.setdefault(row["config"], set()).add(Test.of(row))
    return {config: sorted(subjects) for config, subjects in found.items()}


def _key(failure: Row) -> tuple[object, ...]:
    return tuple(failure[column] for column in ("lane", "config", *Test._fields, "job_id"))

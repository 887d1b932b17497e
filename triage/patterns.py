"""Which tests an edit is for."""

from __future__ import annotations

import fnmatch
import json
import re
import sqlite3
from collections.abc import Mapping, Sequence

from parity.core.errors import ParityError
from parity.core.identity import typed_file
from parity.core.words import short
from parity.queries.connection import Row, rows
from parity.questions.gaps import matching
from parity.questions.gaps.filters import Filter
from parity.questions.scope.lookup import Test, tests_spelled
from parity.questions.scope.scopes import Scope
from parity.questions.scope.spellings import spelling_of
from parity.triage.entries import EVERY_CONFIG, REASON
from parity.triage.shown import Gap, tests_by_config

_IS_NAMED = "+test_name in (select value from json_each(:names))"


def tests_to_edit(db: sqlite3.Connection, patterns: Sequence[str], scope: Scope, only: Filter) -> dict[str, list[Test]]:
    """Return the tests by config. A pattern names tests, in every config, but a filter chooses single gaps."""
    if scope.configs:
        return {name: _tests_matching(db, patterns, scope._replace(configs=[name]), only) for name in scope.configs}
    tests = _tests_matching(db, patterns, scope, only)
    if not only.given():
        return {EVERY_CONFIG: tests}
    named = set(tests)
    matched = {gap for gap in map(Gap.of, matching.select(db, scope, only)) if gap.test in named}
    return tests_by_config(db, scope.sha, matched)


def _tests_matching(db: sqlite3.Connection, patterns: Sequence[str], scope: Scope, only: Filter) -> list[Test]:
    """Returns the gaps that match the filter and any pattern. With no filter, a test that is no gap can be named exactly."""
    candidates, tests = _gap_tests(db, scope, only), set[Test]()
    if not candidates and only.given():
        why = matching.no_match("gap", only, lambda each: matching.select(db, scope, each))
        raise ParityError(f"nothing was changed, since on {short(scope.sha)} {why}")
    for pattern in patterns or ["*"]:
        matched = _fitting(pattern, candidates)
        if not matched:
            named = tests_spelled(db, spelling_of(pattern))
            matched = candidates.intersection(named) or set(named if len(named) == 1 and not only.given() else ())
        if not matched:
            raise ParityError(
                f"no gap of {short(scope.sha)} matches {pattern}{' and the filters' if only.given() else ''}, so nothing "
                "was changed. Write * for any text, as in '*conv2d*', and see the gaps with: parity gaps"
            )
        tests |= matched
    return sorted(tests)


def _gap_tests(db: sqlite3.Connection, scope: Scope, only: Filter) -> set[Test]:
    """Returns the tests of the gaps that match. With no filter it reads names alone, as the other columns cost far more."""
    if only.given():
        return set(map(_test_of, matching.select(db, scope, only)))
    sql = """
        select test_file, test_class, test_name from gaps
        where sha = ? and lane = ? and (? or config in (select value from json_each(?)))
    """
    configs = not scope.configs, json.dumps(list(scope.configs))
    return {Test(*row) for lane in scope.lanes for row in db.execute(sql, (scope.sha, lane, *configs))}


def not_gaps(db: sqlite3.Connection, sha: str, tests: Mapping[str, Sequence[Test]]) -> list[tuple[str, Test]]:
    """Returns those of these tests, by config, that are a gap on no lane of the commit."""
    sql = f"select config, test_file, test_class, test_name from gaps where sha = :sha and {_IS_NAMED}"
    found = rows(db, sql, sha=sha, names=_names(tests))
    known = {(config, _test_of(gap)) for gap in found for config in (EVERY_CONFIG, gap["config"])}
    return [(config, test) for config, own in tests.items() for test in own if (config, test) not in known]


def reasons_replaced(
    db: sqlite3.Connection, sha: str, tests: Mapping[str, Sequence[Test]], values: Mapping[str, str]
) -> dict[Test, str]:
    """Returns the reason that each test would lose on this commit, a person's or a rule's. `tests` are by config."""
    if REASON not in values:
        return {}
    edited = {(config, test) for config, own in tests.items() for test in own}
    sql = f"""
        select config, test_file, test_class, test_name, skip_reason from gaps
        where sha = :sha and {_IS_NAMED}
            and skip_reason != :reason and (:reason != '' or rule is null)  -- a rule's cannot be cleared
    """
    return {
        _test_of(gap): gap["skip_reason"]
        for gap in rows(db, sql, sha=sha, names=_names(tests), reason=values[REASON])
        if edited & {(EVERY_CONFIG, _test_of(gap)), (gap["config"], _test_of(gap))}
    }


def _names(tests: Mapping[str, Sequence[Test]]) -> str:
    return json.dumps([test.test_name for own in tests.values() for test in own], ensure_ascii=False)


def _test_of(gap: Row) -> Test:
    return Test(*(gap[key] for key in Test._fields))


def _fitting(pattern: str, tests: set[Test]) -> set[Test]:
    """Returns the tests that fit the pattern. Brackets are text, since test names have them. A file may be written as a path."""
    file, separator, rest = pattern.strip().partition("::")
    if "[" not in file:
        file = typed_file(file)
    glob = f"{file}{separator}{rest}"
    wanted = re.compile(fnmatch.translate(glob.replace("[", "[[]")))
    piece = max(re.split(r"[*?:]", glob), key=len)  # every test that fits has it, and it is quick to look for
    return {test for test in tests if piece in ":".join(test) and any(map(wanted.match, _spellings(test)))}


def _spellings(test: Test) -> tuple[str, ...]:
    file, test_class, name = test
    return (str(test), *test, f"{file}::{test_class}", f"{test_class}::{name}", f"{file}::{name}")

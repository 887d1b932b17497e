"""Turn what a user calls a test into stored ones."""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

from parity.core.errors import NotFound, ParityError
from parity.core.identity import class_of, module_of
from parity.queries import catalog
from parity.queries.connection import Row
from parity.questions.scope.spellings import LONGEST_LINE, Spelling, file_in, file_named, spelling_of, spellings_in


class Test(NamedTuple):
    test_file: str
    test_class: str
    test_name: str

    @classmethod
    def of(cls, row: Row) -> Test:
        return cls(row["test_file"], row["test_class"], row["test_name"])

    def __str__(self) -> str:
        return "::".join(filter(None, self))


def tests_spelled(db: sqlite3.Connection, spelling: Spelling) -> list[Test]:
    """Return the stored tests of exactly that name. A file that runs once for each backend gives several."""
    file, test_class, name = spelling
    if file is not None and test_class is not None:
        sql = "select 1 from tests where test_file = ? and test_class = ? and test_name = ?"
        if db.execute(sql, spelling).fetchone():
            return [Test(file, test_class, name)]
    return [
        test
        for test in _of_class(db, test_class, name)
        if file is None or file in (test.test_file, module_of(test.test_file))
    ]


def search(db: sqlite3.Connection, text: str, limit: int | None = None) -> list[Test]:
    """Return the tests that the text names exactly, then those whose file::class::name holds it."""
    exact = _tests_meant(db, text)
    like = _like(db, _fragment(db, text, exact), limit)
    return list(dict.fromkeys(exact + like))[:limit]


def fragment_of(db: sqlite3.Connection, text: str) -> str:
    """Return what to give the saved query `find_tests`, to search for this text."""
    return _fragment(db, text, _tests_meant(db, text))


def need_tests(db: sqlite3.Connection, text: str, at_most: int) -> list[Test]:
    """Return the tests of that name, else those that hold it."""
    found = _tests_meant(db, text) or search(db, text)
    if not found:
        raise NotFound(f"no stored test is named like {text[:200]}. Try a shorter part of its name.")
    if len(found) > at_most:
        raise ParityError(
            f"{len(found):,} tests are named like {text[:200]}, such as {found[0]}. "
            "Give more of the name, raise --max-tests, or list them with: parity tests"
        )
    return found


def _tests_meant(db: sqlite3.Connection, text: str) -> list[Test]:
    """Return the tests that the text names exactly, or else any that it holds, unless it is part of a longer name."""
    for spelling in dict.fromkeys([spelling_of(text), Spelling(None, None, text), *spellings_in(text)]):
        if found := tests_spelled(db, spelling) or _from_another_folder(db, spelling):
            return found
    held = next(filter(None, (tests_spelled(db, spelling) for spelling in spellings_in(text, any_line=True))), [])
    return [] if held and _like(db, _fragment(db, text, []), limit=1) else held


def _of_class(db: sqlite3.Connection, test_class: str | None, name: str) -> list[Test]:
    found = db.execute("select test_file, test_class, test_name from tests where test_name = ?", (name,))
    return sorted(
        test
        for test in map(Test._make, found)
        if test_class is None or class_of(test_class, test.test_file) == test.test_class
    )


def _from_another_folder(db: sqlite3.Connection, spelling: Spelling) -> list[Test]:
    """Return the tests whose file ends like the path. That starts where its command ran, so may have more folders, or fewer."""
    if not spelling.test_file:
        return []
    file, tests = f".{spelling.test_file}", _of_class(db, spelling.test_class, spelling.test_name)
    modules = {test: f".{module_of(test.test_file)}" for test in tests}
    if longest := max((module for module in modules.values() if file.endswith(module)), key=len, default=None):
        return [test for test in tests if modules[test] == longest]
    return [test for test in tests if modules[test].endswith(file)]


def _fragment(db: sqlite3.Connection, text: str, exact: list[Test]) -> str:
    """Return the text as it is, if some name holds that; else in the stored names' spelling."""
    if exact:
        file, test_class, name = exact[0]
        if text.strip() == name:
            return name
        if len(exact) == 1:
            return f"{file}::{test_class}::{name}"[:LONGEST_LINE]
        parts = [{module_of(test.test_file) for test in exact}, {test.test_class for test in exact}, {name}]
        return " ".join(part.pop() for part in parts if len(part) == 1)[:LONGEST_LINE]
    typed = text[:LONGEST_LINE].strip()
    spelling = next(iter(spellings_in(typed)), spelling_of(typed))
    if spelling.test_file or spelling.test_class:
        respelled = " ".join(filter(None, spelling))
    else:
        respelled = file_in(typed) or file_named(spelling.test_name)
    return typed if respelled == typed or _like(db, typed, limit=1) else respelled


def _like(db: sqlite3.Connection, fragment: str, limit: int | None) -> list[Test]:
    sql = f"{catalog.saved('find_tests').sql}\nlimit :limit"
    return list(map(Test._make, db.execute(sql, {"fragment": fragment, "limit": -1 if limit is None else limit})))

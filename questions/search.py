"""Which tests a name, a part of one or a line of a log stands for."""

from __future__ import annotations

import sqlite3

from parity.questions.answers import Answer
from parity.questions.scope import lookup


def search(db: sqlite3.Connection, text: str, limit: int | None = None) -> Answer:
    """Return a row for each such test. An exact match comes first."""
    return Answer((test._asdict() for test in lookup.search(db, text, limit)), lookup.Test._fields)

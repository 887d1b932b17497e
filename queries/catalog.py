"""The .sql files. A file's leading comment is its description."""

from __future__ import annotations

import re
import sqlite3
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

_ROOT = Path(__file__).parent


class Query(NamedTuple):
    name: str
    description: str
    sql: str

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"(?<![\w:'])[:]([a-z_]+)", re.sub(r"--.*", "", self.sql))))


@cache
def _read(folder: str, name: str) -> Query:
    lines = (_ROOT / folder / f"{name}.sql").read_text(encoding="utf-8").splitlines()
    body = next(place for place, line in enumerate(lines) if not line.startswith("--"))
    return Query(name, " ".join(line.removeprefix("--").strip() for line in lines[:body]), "\n".join(lines[body:]))


def _all(folder: str) -> list[Query]:
    return [_read(folder, path.stem) for path in sorted((_ROOT / folder).glob("*.sql"))]


def views() -> list[Query]:
    return _all("views")


def saved_queries() -> list[Query]:
    return _all("saved")


def saved(name: str) -> Query:
    return _read("saved", name)


@cache
def digest() -> str:
    """Changes whenever the installed views should."""
    return str(zlib.crc32(repr([*_all("storage"), *views(), _read("rollups", "statistics")]).encode()))


def install(db: sqlite3.Connection) -> None:
    """Replace our views, and leave any that a user made."""
    for query in [*_all("storage"), *views()]:
        db.execute(f"drop view if exists {query.name}")
        db.execute(f"create view {query.name} as\n{query.sql}")
    run_script(db, "statistics")


def run_script(db: sqlite3.Connection, name: str, **parameters: object) -> None:
    for statement in _read("rollups", name).sql.split(";\n"):
        db.execute(statement, parameters)

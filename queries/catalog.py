"""The .sql files.

A file's leading comment is its description. After an empty comment line, each `-- name: text` describes a column.
The SQL is a Jinja template, which may call the macros in definitions/ and staging/macros/.
"""

from __future__ import annotations

import re
import sqlite3
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from parity.core.words import HEADLINE_CONFIGS

if TYPE_CHECKING:
    from jinja2 import Environment

_ROOT = Path(__file__).parent
_MACROS = ("definitions", "staging/macros")
_VIEWS, _STATEMENTS = ("staging", "views"), ("rollups", "saved")
_RETIRED_VIEWS = ("_standings", "_gap_ages")  # that an earlier release installed
# :sha and :lane_a, but not '12:30' or a::b
_PARAMETER = re.compile(r"(?<![\w:'])[:]([a-z_]+)")

Expanded = list[tuple[str, str, str]]


class Query(NamedTuple):
    name: str
    description: str
    own_columns: dict[str, str]
    template: str

    @property
    def sql(self) -> str:
        return render(self.template)

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(_PARAMETER.findall(re.sub(r"--.*", "", self.sql))))

    def describe(self, columns: Iterable[str]) -> dict[str, str]:
        """Returns what each of these columns holds, for those that have a description."""
        known = _shared_columns() | self.own_columns
        return {column: known[column] for column in columns if column in known}


def views() -> list[Query]:
    return _all("views")


def saved_queries() -> list[Query]:
    return _all("saved")


def saved(name: str) -> Query:
    return _read("saved", name)


@cache
def render(template: str) -> str:
    """Returns the SQL with its macros expanded. Jinja is loaded only when there are some."""
    return _environment().from_string(template).render().strip() if "{{" in template else template


@cache
def digest() -> str:
    """Returns a checksum of all the SQL. Every command asks, so the files are not parsed."""
    checksum = zlib.crc32(repr(HEADLINE_CONFIGS).encode())
    for folder in (*_VIEWS, *_STATEMENTS, *_MACROS):
        for path in sorted((_ROOT / folder).glob("*.sql"), key=str):
            checksum = zlib.crc32(path.read_bytes(), checksum)
    return str(checksum)


@cache
def expanded() -> Expanded:
    """Returns the folder, name and SQL of every view and statement, with its macros expanded."""
    return [(folder, query.name, query.sql) for folder in (*_VIEWS, *_STATEMENTS) for query in _all(folder)]


def install(db: sqlite3.Connection, everything: Expanded) -> None:
    """Creates the views. The other SQL is stored with its macros expanded, so that commands need not load Jinja."""
    uninstall(db)
    db.execute("delete from _statements")
    for folder, name, sql in everything:
        if folder in _VIEWS:
            db.execute(f"create view {name} as\n{sql}")
        else:
            db.execute("insert into _statements values (?, ?, ?)", (folder, name, sql))
    run_script(db, "statistics")


def uninstall(db: sqlite3.Connection) -> None:
    """Drops our views, and leaves any that a user made."""
    ours = {*_RETIRED_VIEWS, *(query.name for folder in _VIEWS for query in _all(folder))}
    for (name,) in db.execute("select name from sqlite_master where type = 'view'").fetchall():
        if name in ours:
            db.execute(f"drop view {name}")


def installed(db: sqlite3.Connection, name: str, folder: str = "saved") -> Query:
    """Returns a saved query or rollup, ready to run."""
    (sql,) = db.execute("select sql from _statements where folder = ? and name = ?", (folder, name)).fetchone()
    return _read(folder, name)._replace(template=sql)


def run_script(db: sqlite3.Connection, name: str, **parameters: object) -> None:
    for statement in installed(db, name, "rollups").sql.split(";\n"):
        db.execute(statement, parameters)


@cache
def _read(folder: str, name: str) -> Query:
    lines = (_ROOT / folder / f"{name}.sql").read_text(encoding="utf-8").splitlines()
    body = next(place for place, line in enumerate(lines) if not line.startswith("--"))
    about, _, columns = "\n".join(line.removeprefix("--").strip() for line in lines[:body]).partition("\n\n")
    # A line that starts with no column's name continues the one before it.
    described = re.findall(r"(?ms)^(\w+): (.*?)(?=\n\w+: |\Z)", columns)
    own = {column: " ".join(text.split()) for column, text in described}
    return Query(name, " ".join(about.split()), own, "\n".join(lines[body:]))


def _all(folder: str) -> list[Query]:
    return [_read(folder, path.stem) for path in sorted((_ROOT / folder).glob("*.sql"))]


def _macros() -> str:
    paths = (path for folder in _MACROS for path in sorted((_ROOT / folder).glob("*.sql")))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


@cache
def _environment() -> Environment:
    from jinja2 import Environment, StrictUndefined
    from jinja2.runtime import Macro

    environment = Environment(undefined=StrictUndefined, optimized=False)  # each template is used once
    environment.globals["headline_configs"] = f"({', '.join(map(repr, HEADLINE_CONFIGS))})"
    defined = vars(environment.from_string(_macros()).module)
    environment.globals |= {name: macro for name, macro in defined.items() if isinstance(macro, Macro)}
    return environment


@cache
def _shared_columns() -> dict[str, str]:
    import tomllib

    return tomllib.loads((_ROOT / "columns.toml").read_text(encoding="utf-8"))

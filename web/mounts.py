"""Which of a Datasette's databases are ours, and the addresses of their pages."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode
from weakref import WeakKeyDictionary

from parity.core.files import APPLICATION_ID, triage_file_of
from parity.core.words import short
from parity.queries.connection import connect_read_only

if TYPE_CHECKING:
    from datasette import Request
    from datasette.app import Datasette
    from datasette.database import Database


@dataclass(frozen=True)
class Mount:
    """One of our databases, as a Datasette serves it."""

    name: str  # Datasette's, for the database
    path: Path
    base_url: str
    root: str  # such as /parity
    alone: bool  # no other database is served, so the home page is ours
    triage_file: Path | None = None  # None for the one beside the database
    editable: bool = False

    @property
    def triage_path(self) -> Path:
        return self.triage_file or triage_file_of(self.path)

    def page(self, page: str, /, **arguments: object) -> str:
        if page == "home" and self.alone:
            return address(self.base_url, arguments)
        return address(f"{self.root}/-/{page}", arguments)

    def view(self, view: str, /, **filters: object) -> str:
        """Returns a view, or a saved query."""
        return address(f"{self.root}/{view}", filters)

    def commit(self, sha: str, lane: str | None = None) -> str:
        return self.page("commit", sha=linked(sha), lane=lane)

    def test(self, row: Mapping[str, Any], sha: str | None = None, lane: str | None = None) -> str:
        name = {"file": row["test_file"], "class": row["test_class"], "name": row["test_name"]}
        return self.page("test", **name, sha=sha and linked(sha), lane=lane)

    def compare(self, a: str, b: str, lane: str | None = None) -> str:
        return self.page("compare", a=linked(a), b=linked(b), lane=lane)


def linked(sha: str) -> str:
    """Returns a SHA for a link that people will keep: short, but long enough to stay unambiguous."""
    return sha if short(sha) == sha else sha[:12]


def arguments_of(request: Request) -> list[tuple[str, str]]:
    return parse_qsl(request.query_string, keep_blank_values=True)


def address(path: str, arguments: Mapping[str, object]) -> str:
    query = "&".join(_encoded(key, str(value)) for key, value in arguments.items() if value is not None)
    return f"{path}?{query}" if query else path


@lru_cache(4096)  # a table's hundreds of links repeat the same few arguments
def _encoded(key: str, value: str) -> str:
    return urlencode({key: value}, safe="@")


_MOUNTS: WeakKeyDictionary[Database, Mount | None] = WeakKeyDictionary()


def mount_of(datasette: Datasette, name: str | None) -> Mount | None:
    """Returns the mount, or None for any database that is not ours."""
    if (database := datasette.databases.get(name)) is None:
        return None
    if database not in _MOUNTS:  # asked for every cell of a table
        _MOUNTS[database] = _mount(datasette, database) if database.path and _is_ours(Path(database.path)) else None
    return _MOUNTS[database]


def mounts(datasette: Datasette) -> list[Mount]:
    return [mount for name in datasette.databases if (mount := mount_of(datasette, name))]


def set_triage(datasette: Datasette, name: str, triage_file: Path | None, editable: bool) -> None:
    """Sets where triage is kept, and whether it is edited. No setting of a plain Datasette can do this: only `parity serve`."""
    database = datasette.get_database(name)
    _MOUNTS[database] = replace(_mount(datasette, database), triage_file=triage_file, editable=editable)


def _mount(datasette: Datasette, database: Database) -> Mount:
    alone = datasette.databases.keys() - {"_internal"} == {database.name}
    root = str(datasette.urls.database(database.name))
    return Mount(database.name, Path(database.path), datasette.setting("base_url"), root, alone)


def _is_ours(path: Path) -> bool:
    with suppress(sqlite3.Error), closing(connect_read_only(path)) as db:
        return bool(db.execute("pragma application_id").fetchone()[0] == APPLICATION_ID)
    return False

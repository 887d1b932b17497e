"""What `parity push` installs: a private table for each copied view, and public views of each commit's current copy."""

from __future__ import annotations

import re
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from parity.core.errors import ParityError
from parity.exports.copying import Table
from parity.queries import catalog

# Stamp.rank, then the server's clock. Ordering here too means that a race cannot put a poorer copy on top.
BEST_FIRST = "pruned, forced desc, ci_results desc, ingested_at desc, pushed_at desc, id"
_MARK = "Made by parity push."
_TYPES = {int: "Nullable(Int64)", float: "Nullable(Float64)", str: "Nullable(String)"}
_VARIED = ("test_name", "detail", "lines")  # other text repeats, and is sorted and stored quicker as a dictionary
_TEST_KEY = ("lane", "config", "test_file", "test_class", "test_name")
_KEYS = {
    **dict.fromkeys(("results", "verdicts", "parity", "gaps", "diff_verdicts"), _TEST_KEY),
    "diff_absences": _TEST_KEY[:2],
}


def install(client: Any, db: sqlite3.Connection, tables: Sequence[Table]) -> None:
    """Each object's comment holds a digest of its definition, so that an ordinary push changes none."""
    found = client.query("select name, comment from system.tables where database = currentDatabase()")
    comments = dict(found.result_rows)
    objects = list(_objects(f"`{client.database}`", db, tables))
    for name, *_ in objects:
        if not comments.get(name, _MARK).startswith(_MARK):
            raise ParityError(
                f"{client.database}.{name} exists, and parity did not make it. End the URL with another database."
            )
    layout = f"{_MARK} {zlib.crc32(repr(objects).encode())}"
    for name, sql, columns in objects:
        if comments.get(name) == layout:
            continue
        if sql.startswith("select"):
            verb = "or replace view" if name in comments else "view if not exists"
            client.command(f"create {verb} {name} as ({sql}) comment '{layout}'")
        elif name not in comments:
            client.command(f"{sql} comment '{layout}'")
        else:
            added = [f"add column if not exists {column}" for column in columns]
            client.command(f"alter table {name} {', '.join([*added, f'modify comment {layout!r}'])}")


def _objects(database: str, db: sqlite3.Connection, tables: Sequence[Table]) -> Iterator[tuple[str, str, list[str]]]:
    """Yields names, with a view's query, or a table's statement and columns."""
    yield "_pushes", _sql("pushes"), []
    yield "_current", f"select * from {database}._pushes where done order by sha, {BEST_FIRST} limit 1 by sha", []
    for table in tables:
        key, columns = ("sha", "load", *_KEYS.get(table.name, ())), table.columns(db)
        typed = [
            f"`{name}` {_type(name, kind, name in key)} codec(ZSTD)" for name, kind in (columns | {"load": str}).items()
        ]
        engine = f"engine = MergeTree order by ({', '.join(key)})"
        yield f"_{table.name}", f"create table if not exists _{table.name} ({', '.join(typed)}) {engine}", typed
        current = f"select sha, loads['{table.name}'] from {database}._current"
        shown = ", ".join(f"`{name}`" for name in columns)
        yield table.name, f"select {shown} from {database}._{table.name} where (sha, load) in ({current})", []
    yield "commit_diff", _sql("commit_diff").replace("{database}", database), []


def _type(name: str, kind: type, in_key: bool) -> str:
    plain = "String" if in_key else _TYPES[kind]
    return f"LowCardinality({plain})" if kind is str and name not in _VARIED else plain


def _sql(name: str) -> str:
    template = Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")
    return re.sub(r"--.*", "", catalog.render(template)).strip()

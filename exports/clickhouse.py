"""Load commits into ClickHouse.

A push writes its rows under a new `load` id, which no view shows until one last row in `_pushes` names it. So a
commit changes all at once, a push that dies shows nothing, and two machines never mix their rows.
"""

from __future__ import annotations

import logging
import os
import re
import sqlite3
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import clickhouse_connect
import pyarrow as pa
from clickhouse_connect.driver.exceptions import ClickHouseError

from parity.core.errors import ParityError
from parity.core.words import short
from parity.exports import batches
from parity.exports.copying import FOR_DIFFS, PUBLIC, Stamp, types_of
from parity.queries import catalog

# Longer than any push of one commit, which may still build on the copy that it found.
_GRACE = "interval 1 day"
_SWEPT_AT_ONCE = 1000
USER, PASSWORD = "CLICKHOUSE_USER", "CLICKHOUSE_PASSWORD"
_DATABASE = "parity"
_EMBEDDED = "chdb://"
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


class ClickHouse:
    tables: Sequence[str] = (*FOR_DIFFS, *PUBLIC)

    def __init__(self, db: sqlite3.Connection, client: Any) -> None:
        self._db, self._client = db, client
        self._loads: dict[str, str] = {}
        _install(client, db)

    def stamp(self, sha: str) -> Stamp | None:
        sql = f"select loads, {', '.join(Stamp._fields)} from _current where sha = %(sha)s"
        found = self._client.query(sql, {"sha": sha}).result_rows
        self._loads = found[0][0] if found else {}
        return Stamp(*found[0][1:]) if found else None

    def write(self, sha: str, stamp: Stamp, tables: Sequence[str]) -> None:
        load = uuid.uuid4().hex
        loads = self._loads | dict.fromkeys(tables, load)
        columns = ["sha", "id", "done", "loads", *Stamp._fields]
        self._client.insert("_pushes", [[sha, load, 0, loads, *stamp]], columns)
        for table in tables:
            self._load(table, sha, load)
        self._client.insert("_pushes", [[sha, load, 1, loads, *stamp]], columns)

    def sweep(self) -> None:
        """Frees the rows that no view has shown for a day: replaced copies, and pushes that died."""
        sql = f"""
            with now64(6) - {_GRACE} as cutoff
            select id, loads, pushed_at >= cutoff or id in (
                select id from _pushes where done and pushed_at < cutoff order by sha, {BEST_FIRST} limit 1 by sha
            )
            from _pushes
        """
        pushes = self._client.query(sql).result_rows
        kept = {push for push, _, live in pushes if live}
        needed = {pair for push, loads, _ in pushes if push in kept for pair in loads.items()}
        dead = dict([(push, loads) for push, loads, _ in pushes if push not in kept][:_SWEPT_AT_ONCE])
        unneeded = {pair for loads in dead.values() for pair in loads.items()} - needed
        for table in self.tables:
            if loads := [load for name, load in unneeded if name == table]:
                self._client.command(f"delete from _{table} where load in %(loads)s", {"loads": loads})
        if dead:
            self._client.command("delete from _pushes where id in %(ids)s", {"ids": list(dead)})

    def _load(self, table: str, sha: str, load: str) -> None:
        def insert(batch: pa.RecordBatch) -> None:
            marked = batch.append_column("load", pa.repeat(load, batch.num_rows).dictionary_encode())
            self._client.insert_arrow(f"_{table}", pa.table(marked))

        sent = batches.send(self._db, table, sha, insert)
        # A request that was retried may have landed twice.
        sql = f"select count() from _{table} where sha = %(sha)s and load = %(load)s"
        if sent and (held := self._client.command(sql, {"sha": sha, "load": load})) != sent:
            raise ParityError(
                f"ClickHouse holds {held} rows of {table} for {short(sha)}, but {sent} were sent. "
                "No view shows them. Push again."
            )


class Address(NamedTuple):
    shown: str
    database: str
    arguments: dict[str, Any]


def address_of(url: str) -> Address:
    """Returns the URL's parts. An error never repeats the URL, since it may hold a password."""
    if url.startswith(f"{_EMBEDDED}/") and "?" not in url:
        return Address(url, _DATABASE, {"interface": "chdb", "path": unquote(url.removeprefix(_EMBEDDED))})
    if "@" in url or "?" in url:
        raise ParityError(f"the URL may hold no user, password or options. Set {USER} and {PASSWORD} instead.")
    try:
        parts = urlsplit(url)
        host, port, database = parts.hostname, parts.port, parts.path.strip("/") or _DATABASE
    except ValueError:
        host = None
    if not host or parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w-]+", database, re.ASCII):
        raise ParityError(
            "that is not a ClickHouse URL. Give its HTTP interface, such as https://host:8443/database, "
            "or chdb:///a/folder for the embedded engine."
        )
    arguments = {"interface": parts.scheme, "host": f"[{host}]" if ":" in host else host, "port": port}
    return Address(f"{parts.scheme}://{parts.netloc}/{database}", database, arguments)


@contextmanager
def connected(address: Address) -> Iterator[Any]:
    """Yields a client in the address's database, which is made if it is not there. No message holds the password."""
    for logger in ("clickhouse_connect", "urllib3"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    password = os.environ.get(PASSWORD, "")
    if address.arguments["interface"] == "chdb":
        own: dict[str, Any] = {}
        if not find_spec("chdb"):
            raise ParityError("a chdb:// URL needs ClickHouse's embedded engine. Run: pip install chdb")
    else:  # without a session, a server behind a load balancer answers too
        own = {"username": os.environ.get(USER) or "default", "password": password, "autogenerate_session_id": False}
        # Any replica may answer, and must first catch up with what a push has just written to another.
        own["settings"] = {"select_sequential_consistency": 1}
    try:
        with closing(clickhouse_connect.get_client(**address.arguments, **own)) as client:
            if not client.command(f"exists database `{address.database}`"):
                client.command(f"create database if not exists `{address.database}`")
            client.database = address.database
            yield client
    except ClickHouseError as error:
        cause = (str(error).replace(password, "***") if password else str(error))[:400].strip().rstrip(".")
        raise ParityError(
            f"ClickHouse at {address.shown} failed: {cause}. What it held is safe. "
            f"Check the URL, {USER} and {PASSWORD}, then push again."
        ) from None


def _install(client: Any, db: sqlite3.Connection) -> None:
    """Makes a private table and a public view for each table that is copied.

    Each object's comment holds a digest of its definition, so that an ordinary push changes none.
    """
    found = client.query("select name, comment from system.tables where database = currentDatabase()")
    comments = dict(found.result_rows)
    objects = list(_objects(f"`{client.database}`", db))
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


def _objects(database: str, db: sqlite3.Connection) -> Iterator[tuple[str, str, list[str]]]:
    """Yields names, with a view's query, or a table's statement and columns."""
    yield "_pushes", _sql("pushes"), []
    yield "_current", f"select * from {database}._pushes where done order by sha, {BEST_FIRST} limit 1 by sha", []
    for table in ClickHouse.tables:
        key, columns = ("sha", "load", *_KEYS.get(table, ())), types_of(db, table)
        typed = [
            f"`{name}` {_type(name, kind, name in key)} codec(ZSTD)" for name, kind in (columns | {"load": str}).items()
        ]
        engine = f"engine = MergeTree order by ({', '.join(key)})"
        yield f"_{table}", f"create table if not exists _{table} ({', '.join(typed)}) {engine}", typed
        current = f"select sha, loads['{table}'] from {database}._current"
        shown = ", ".join(f"`{name}`" for name in columns)
        yield table, f"select {shown} from {database}._{table} where (sha, load) in ({current})", []
    yield "commit_diff", _sql("commit_diff").replace("{database}", database), []


def _type(name: str, kind: type, in_key: bool) -> str:
    plain = "String" if in_key else _TYPES[kind]
    return f"LowCardinality({plain})" if kind is str and name not in _VARIED else plain


def _sql(name: str) -> str:
    template = Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")
    return re.sub(r"--.*", "", catalog.render(template)).strip()

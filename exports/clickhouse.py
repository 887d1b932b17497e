"""Load commits into ClickHouse.

A push writes its rows under a new `load` id, which no view shows until one last row in `_pushes` names it. So a
commit changes all at once, a push that dies shows nothing, and two machines never mix their rows.
"""

from __future__ import annotations

import sqlite3
import uuid
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from parity.core.errors import ParityError
from parity.core.words import short
from parity.exports import batches
from parity.exports.clickhouse_schema import BEST_FIRST, install
from parity.exports.copying import FOR_DIFFS, PUBLIC, Stamp, Table

# Longer than any push of one commit, which may still build on the copy that it found.
_GRACE = "interval 1 day"
_SWEPT_AT_ONCE = 1000


class ClickHouse:
    tables: Sequence[Table] = (*FOR_DIFFS, *PUBLIC)

    def __init__(self, db: sqlite3.Connection, client: Any) -> None:
        self._db, self._client = db, client
        self._loads: dict[str, str] = {}
        install(client, db, self.tables)

    def stamp(self, sha: str) -> Stamp | None:
        sql = f"select loads, {', '.join(Stamp._fields)} from _current where sha = %(sha)s"
        found = self._client.query(sql, {"sha": sha}).result_rows
        self._loads = found[0][0] if found else {}
        return Stamp(*found[0][1:]) if found else None

    def write(self, sha: str, stamp: Stamp, tables: Sequence[Table]) -> None:
        load = uuid.uuid4().hex
        loads = self._loads | {table.name: load for table in tables}
        columns = ["sha", "id", "done", "loads", *Stamp._fields]
        self._client.insert("_pushes", [[sha, load, 0, loads, *stamp]], columns)
        for table in tables:
            self._load(table, sha, load)
        self._client.insert("_pushes", [[sha, load, 1, loads, *stamp]], columns)

    def sweep(self) -> None:
        """Free the rows that no view has shown for a day: replaced copies, and pushes that died."""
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
            if loads := [load for name, load in unneeded if name == table.name]:
                self._client.command(f"delete from _{table.name} where load in %(loads)s", {"loads": loads})
        if dead:
            self._client.command("delete from _pushes where id in %(ids)s", {"ids": list(dead)})

    def _load(self, table: Table, sha: str, load: str) -> None:
        def insert(batch: pa.RecordBatch) -> None:
            marked = batch.append_column("load", pa.repeat(load, batch.num_rows).dictionary_encode())
            self._client.insert_arrow(f"_{table.name}", pa.table(marked))

        sent = batches.send(self._db, table.name, batches.schema_of(table.columns(self._db)), sha, insert)
        # A request that was retried may have landed twice.
        sql = f"select count() from _{table.name} where sha = %(sha)s and load = %(load)s"
        if sent and (held := self._client.command(sql, {"sha": sha, "load": load})) != sent:
            raise ParityError(
                f"ClickHouse holds {held} rows of {table.name} for {short(sha)}, but {sent} were sent. "
                "No view shows them. Push again."
            )

"""A folder of Parquet files: <table>/<commit>.parquet. Each file's footer says what it was made from."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq

from parity.exports import batches
from parity.exports.copying import COMMITS, PUBLIC, Stamp

_KEY = b"parity"
_DRAFTS = ".parity-draft-"
_ABANDONED_SECONDS = 24 * 3600


class ParquetFolder:
    tables: Sequence[str] = PUBLIC

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder = db, folder
        folder.mkdir(parents=True, exist_ok=True)
        for drafts in folder.glob(f"{_DRAFTS}*"):
            with suppress(OSError):  # another export may be clearing it too
                if time.time() - drafts.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(drafts)

    def stamp(self, sha: str) -> Stamp | None:
        """Returns what the folder holds of the commit. A file that is missing, damaged or left behind is written again."""
        found = {table: stamp for table in self.tables if (stamp := self._footer(self._path(table, sha)))}
        if not found:
            return None
        stamp = found.get(COMMITS) or max(found.values(), key=lambda each: each.rank)
        return stamp._replace(digests={name: each.digests.get(name, "") for name, each in found.items()})

    def write(self, sha: str, stamp: Stamp, tables: Sequence[str]) -> None:
        """Drafts every file before it moves any into place, so an interruption leaves the old copy as it was."""
        with tempfile.TemporaryDirectory(prefix=_DRAFTS, dir=self._folder) as drafts:
            for table in tables:
                self._draft(table, sha, stamp, Path(drafts, table))
            self._path(COMMITS, sha).unlink(missing_ok=True)
            for table in tables:
                self._path(table, sha).parent.mkdir(exist_ok=True)
                Path(drafts, table).replace(self._path(table, sha))

    def _draft(self, table: str, sha: str, stamp: Stamp, path: Path) -> None:
        schema = batches.schema_of(self._db, table)
        # Without Arrow's schema in the file, readers see plain text columns and not dictionaries.
        with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd", store_schema=False) as writer:
            batches.send(self._db, table, sha, writer.write_batch)
            writer.add_key_value_metadata({_KEY: json.dumps(stamp._asdict())})

    def _footer(self, path: Path) -> Stamp | None:
        try:
            with path.open("rb") as file:
                return Stamp(**json.loads(pq.read_metadata(file).metadata[_KEY]))
        except PermissionError:
            raise
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def _path(self, table: str, sha: str) -> Path:
        """Returns the table's file. A label is hashed, as it may hold anything, or differ from another only in case."""
        if not re.fullmatch(r"[0-9a-f]{40}", sha):
            sha = f"label-{re.sub(r'[^A-Za-z0-9-]+', '_', sha)[:60]}-{hashlib.sha256(sha.encode()).hexdigest()[:12]}"
        return self._folder / table / f"{sha}.parquet"

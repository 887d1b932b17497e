"""Which slices of each test file a job ran, by its log: the `3/8` of run_test.py's `test_ops 3/8`."""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections import defaultdict

from parity.core.identity import module_of
from parity.questions.scope.commits import Side

_LEFT_OUT, _SUCCEEDED = 0, 1  # the stored numbers of ingest's `Progress`


class JobSlices:
    """The slices of one side's counted jobs. An import's jobs have no id, so the shard is part of a job's key."""

    def __init__(self, db: sqlite3.Connection, side: Side) -> None:
        sql = """
            select job_id, shard || '/' || total, slices from _executions
            where sha = ? and lane = ? and counted and slices is not null
        """
        self._slices: dict[tuple[int | None, str | None, str], list[tuple[int, int, int]]] = defaultdict(list)
        for job_id, shard, packed in db.execute(sql, side):
            for test_file, _classes, number, total, *_, progress in json.loads(zlib.decompress(packed)):
                if progress > _LEFT_OUT:
                    self._slices[job_id, shard, test_file].append((total, number, progress))

    def text(self, job_id: int | None, shard: str | None, test_file: str | None) -> str | None:
        """Return the job's slices of the file as the ROCm scripts write them, `1,6,12/14`, or None if no log tells."""
        slices = sorted({(total, number) for total, number, _ in self._of(job_id, shard, test_file)})
        if len({total for total, _ in slices}) == 1:
            return f"{','.join(str(number) for _, number in slices)}/{slices[0][0]}"
        return ",".join(f"{number}/{total}" for total, number in slices) or None

    def succeeded(self, job_id: int | None, shard: str | None, test_file: str | None) -> bool:
        """Return whether the job's log shows that every slice of the file ended well."""
        return {progress for _, _, progress in self._of(job_id, shard, test_file)} == {_SUCCEEDED}

    def _of(self, job_id: int | None, shard: str | None, test_file: str | None) -> list[tuple[int, int, int]]:
        return self._slices.get((job_id, shard, module_of(test_file or "")), [])

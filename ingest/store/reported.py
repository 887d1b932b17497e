"""Read back which tests some executions' reports hold, for the roll call."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from parity.ingest.judge.roll_call import Name, Reported, short_name
from parity.queries.staging.bulk import names_in


def reported_by(db: sqlite3.Connection, execution_ids: Iterable[int]) -> Iterator[Reported]:
    """Yields one for each execution and file."""
    sql = """
        select f.id, f.name, sum(iif(r.stands_in, 0, r.results))
        from _reports r cross join _files f on f.id = r.file_id
        where r.execution_id = ? group by r.file_id, r.number
    """
    for execution_id in execution_ids:
        sizes = defaultdict(list)
        for file_id, file, results in db.execute(sql, (execution_id,)):
            sizes[file_id, file].append(results)
        for (file_id, file), own in sizes.items():
            yield Reported(file, own, partial(_names, db, execution_id, file_id))


def _names(db: sqlite3.Connection, execution_id: int, file_id: int) -> set[Name]:
    sql = """
        select x.block_id, c.name, slots.codes
        from _reports r
        cross join _chunks x on x.id between r.first_chunk and r.last_chunk
        cross join _lists slots on slots.id = x.slots_id
        cross join _blocks k on k.id = x.block_id
        cross join _classes c on c.id = k.class_id
        where r.execution_id = ? and r.file_id = ? and not r.stands_in
    """
    blocks: dict[tuple[int, str], set[int]] = defaultdict(set)
    for block_id, test_class, slots in db.execute(sql, (execution_id, file_id)):
        blocks[block_id, test_class].update(slots)
    found: set[Name] = set()
    for (block_id, test_class), slots in blocks.items():
        names = names_in(db, block_id)
        found.update(short_name(test_class, names[slot]) for slot in slots)
    return found

"""Fill the rollups that compare each lane with CUDA, and label the gaps. What they mean is defined in queries/."""

from __future__ import annotations

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable

from parity.core.words import CUDA
from parity.ingest.judge.gap_labels import Labeller
from parity.ingest.rules import Rules
from parity.queries import catalog

_Owners = tuple[tuple[str, str, str], ...]  # reason, assignee and rule
# A label is for a test and a message, so all commits and lanes share it.
_NAMED = """
    select g.block_id, g.slot, g.outcome_id, n.test_file, n.test_class, n.test_name,
        (select coalesce(message, '') from _outcomes where id = g.outcome_id)
    from {} g cross join _names n on n.block_id = g.block_id and n.slot = g.slot
"""
_UNLABELLED = """
    where g.side_id = ? and not exists (
        select 1 from _gap_labels l where l.block_id = g.block_id and l.slot = g.slot and l.outcome_id = g.outcome_id
    )
"""


def compare(db: sqlite3.Connection, sha: str, changed: Collection[str], rules: Rules) -> None:
    catalog.run_script(db, "pair_sides", sha=sha)
    labeller = Labeller(rules)
    for side in db.execute("select * from _sides where sha = ? and lane != ?", (sha, CUDA)).fetchall():
        if side["lane"] in changed or CUDA in changed:
            catalog.run_script(db, "find_gaps", side=side["id"])
            _tally(db, side)
            _store_labels(db, db.execute(_NAMED.format("_gaps") + _UNLABELLED, (side["id"],)).fetchall(), labeller)
            catalog.run_script(db, "count_wont_fix", side=side["id"])
    catalog.run_script(db, "summarise", sha=sha)
    catalog.run_script(db, "headlines", sha=sha)


def _tally(db: sqlite3.Connection, side: sqlite3.Row) -> None:
    """Only the tests that differ are rows. The rest are CUDA's codes, less those."""
    sql = """
        select l.codes from _verdicts v
        cross join _lists l on l.id = v.list_id
        cross join _blocks k on k.id = v.block_id
        cross join _classes c on c.id = k.class_id
        where v.side_id = ? and not c.excluded
    """
    codes = b"".join(row[0] for row in db.execute(sql, (side["cuda_id"],)))
    statuses = dict(db.execute("select code, status from _codes").fetchall())
    same = {code: codes.count(code) for code in statuses}
    tallies: Counter[tuple[str, str, bool, bool]] = Counter()
    sql = "select status, cuda_status, code, cuda_code, count(*) from temp.differences group by 1, 2, 3, 4"
    for status, cuda_status, code, cuda_code, count in db.execute(sql):
        if cuda_code:
            same[cuda_code] -= count
        if status and cuda_status:
            tallies[status, cuda_status, bool(code), bool(cuda_code)] += count
    for code, count in same.items():
        tallies[statuses[code], statuses[code], True, True] += count
    rows = [(side["id"], *key, count) for key, count in tallies.items() if count]
    db.executemany("insert into _tallies values (?, ?, ?, ?, ?, ?)", rows)


def relabel(db: sqlite3.Connection, labeller: Labeller) -> None:
    """Labels every stored gap again, after a change of rules."""
    db.execute("delete from _owners")
    db.execute("delete from _failure_owners")  # publishing each commit fills it again
    _store_labels(db, db.execute(_NAMED.format("_gap_labels")).fetchall(), labeller)


def _store_labels(db: sqlite3.Connection, gaps: Iterable[sqlite3.Row], labeller: Labeller) -> None:
    labels = []
    owner_ids: dict[_Owners, int | None] = {(): None}
    for gap in gaps:
        key, facts = gap[:3], gap[3:]
        owners = tuple((reason, rule.assignee, rule.id) for reason, rule in labeller.owners(*facts).items())
        if owners not in owner_ids:
            owner_ids[owners] = _store_owners(db, owners)
        labels.append((*key, *labeller.label(*facts), owner_ids[owners]))
    db.executemany("insert or replace into _gap_labels values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", labels)


def _store_owners(db: sqlite3.Connection, owners: _Owners) -> int:
    owners_id = int.from_bytes(hashlib.sha256(repr(owners).encode()).digest()[:7])
    db.executemany("insert or ignore into _owners values (?, ?, ?, ?)", [(owners_id, *owner) for owner in owners])
    return owners_id

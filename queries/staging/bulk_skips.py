"""Count and list the tests that every lane skips, a block at a time.

The `untested` view defines them, and a test holds these to it. Counting the view's rows takes longer than a report.
"""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import compress, groupby
from operator import itemgetter

from parity.core.words import SKIPPED, UNKNOWN
from parity.queries.connection import Row
from parity.queries.staging import bulk

# For bytes.translate: 1 for the codes that are a skip, and for those that are any verdict.
_SKIP = bytes(code in b"Ss" for code in range(256))
_VERDICT = bytes(code not in b"-" for code in range(256))
_IN_OTHER_CONFIGS = """
    select home.config, l.codes from _homes home
    cross join _sides other on other.sha = :sha and other.config = home.config
    cross join _verdicts v on v.side_id = other.id and v.block_id = :block
    cross join _lists l on l.id = v.list_id
    where home.block_id = :block and home.config != :config and other.id not in (select id from _sides_aside)
    order by home.config desc
"""


def count_skipped_everywhere(db: sqlite3.Connection, sha: str, configs: Sequence[str] = ()) -> int:
    return sum(slots.bit_count() for *_, slots in _skipped_blocks(db, sha, configs))


def skipped_everywhere(db: sqlite3.Connection, sha: str, configs: Sequence[str] = ()) -> Iterator[Row]:
    """Yields the view's rows by config, file, class and name. A class is read only when its turn comes."""
    sql = "select id, lane from _sides where sha = ? order by lane != 'cuda', lane"
    lanes: dict[int, str] = dict(db.execute(sql, (sha,)))
    sql = "select c.id, f.name, c.name from _classes c cross join _files f on f.id = c.file_id"
    classes = {class_id: (file, name) for class_id, file, name in db.execute(sql)}
    ran = bytearray(256)
    for (code,) in db.execute("select code from _codes where status not in (?, ?)", (SKIPPED, UNKNOWN)):
        ran[ord(code)] = 1

    names_in = bulk.recent_names(db)

    @cache
    def verdicts(lane: str) -> dict[tuple[str, str, str], list[bulk.Verdicts]]:
        by_class = defaultdict(list)
        for block in bulk.verdicts(db, sha, lane, names=names_in):
            by_class[block.config, block.test_file, block.test_class].append(block)
        return by_class

    blocks = sorted(
        ((config, *classes[class_id]), block_id, skips, slots)
        for config, block_id, class_id, skips, slots in _skipped_blocks(db, sha, configs)
    )
    for (config, test_file, test_class), own in groupby(blocks, itemgetter(0)):
        by_side: dict[int, list[str]] = defaultdict(list)
        ran_in: dict[str, str] = {}
        for _, block_id, skips, slots in own:
            names = names_in(block_id)
            for other, codes in db.execute(_IN_OTHER_CONFIGS, {"sha": sha, "config": config, "block": block_id}):
                ran_in |= dict.fromkeys(_named(names, slots & _slots(codes, bytes(ran))), other)
            for side_id in lanes:  # the first lane that skipped a test gives its message
                if first := slots & skips.get(side_id, 0):
                    by_side[side_id] += _named(names, first)
                    slots &= ~first
        messages: dict[str, str | None] = {}
        for side_id, names in by_side.items():
            every: dict[str, str | None] = {}
            for block in verdicts(lanes[side_id]).pop((config, test_file, test_class)):
                every.update(zip(block.test_name, block.message, strict=True))
            messages |= {name: every[name] for name in names}
        for name in sorted(messages):
            yield {
                "sha": sha,
                "config": config,
                "test_file": test_file,
                "test_class": test_class,
                "test_name": name,
                "lane": None,
                "kind": "skipped_everywhere",
                "message": messages[name],
                "ran_in_config": ran_in.get(name),
            }


def _skipped_blocks(
    db: sqlite3.Connection, sha: str, configs: Sequence[str]
) -> Iterator[tuple[str, int, int, dict[int, int], int]]:
    """Yields a config, block and class, the slots that each side skips, and those that are skipped everywhere."""

    @cache
    def lost(side_id: int, class_id: int) -> bool:
        sql = "select 1 from _absences where side_id = ? and class_id = ? and status = ?"
        return bool(db.execute(sql, (side_id, class_id, UNKNOWN)).fetchone())

    sides: dict[str, set[int]] = defaultdict(set)
    sql = "select config, id from _sides where sha = ? and id not in (select id from _sides_aside)"
    for config, side_id in db.execute(sql, (sha,)):
        sides[config].add(side_id)
    blocks: dict[tuple[str, int, int], dict[int, bytes]] = defaultdict(dict)
    sql = "select config, block_id, class_id, side_id, codes from _compared_blocks where sha = ?"
    for config, block_id, class_id, side_id, codes in db.execute(sql, (sha,)):
        if side_id in sides[config] and (not configs or config in configs):
            blocks[config, block_id, class_id][side_id] = codes
    for (config, block_id, class_id), by_side in blocks.items():
        skips = {side_id: _slots(codes, _SKIP) for side_id, codes in by_side.items()}
        everywhere = 0
        for own in skips.values():
            everywhere |= own
        for side_id in sides[config]:
            if others := everywhere & ~skips.get(side_id, 0):
                with_verdict = others & _slots(by_side.get(side_id, b""), _VERDICT)
                everywhere &= ~(others if others != with_verdict and lost(side_id, class_id) else with_verdict)
        if everywhere:
            yield config, block_id, class_id, skips, everywhere


def _named(names: Sequence[str], slots: int) -> Iterator[str]:
    return compress(names, slots.to_bytes(256, "little"))


def _slots(codes: bytes, wanted: bytes) -> int:
    """Returns the slots with a wanted code, as one bit each."""
    return int.from_bytes(codes.translate(wanted), "little")

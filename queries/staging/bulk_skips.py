"""Count the tests that every lane skips, a block at a time.

The `untested` view defines them, and a test holds this count to it. Counting the view's rows takes longer than a report.
"""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from parity.core.words import UNKNOWN

# For bytes.translate: 1 for the codes that are a skip, and for those that are any verdict.
_SKIP = bytes(code in b"Ss" for code in range(256))
_VERDICT = bytes(code not in b"-" for code in range(256))


def count_skipped_everywhere(db: sqlite3.Connection, sha: str, configs: Sequence[str] = ()) -> int:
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
    total = 0
    for (config, _, class_id), by_side in blocks.items():
        skips = {side_id: _slots(codes, _SKIP) for side_id, codes in by_side.items()}
        everywhere = 0
        for own in skips.values():
            everywhere |= own
        for side_id in sides[config]:
            if others := everywhere & ~skips.get(side_id, 0):
                with_verdict = others & _slots(by_side.get(side_id, b""), _VERDICT)
                everywhere &= ~(others if others != with_verdict and lost(side_id, class_id) else with_verdict)
        total += everywhere.bit_count()
    return total


def _slots(codes: bytes, wanted: bytes) -> int:
    """The slots with a wanted code, as one bit each."""
    return int.from_bytes(codes.translate(wanted), "little")

"""What closing some gaps would add to a config's time."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.words import short
from parity.planning.stored_times import Source, modules_of
from parity.planning.suite import file_name, matcher
from parity.queries.connection import rows


class Closing(NamedTuple):
    gaps: int
    untimed: int  # CUDA passed them, but gave no time
    added: dict[str, float]  # seconds, by file


def closing(db: sqlite3.Connection, source: Source, globs: Sequence[str]) -> Closing:
    """The gaps whose skip reason or file matches a glob. Each is taken to cost what it did on CUDA."""
    sql = """
        select test_file, coalesce(skip_reason, '') as reason, count(*) as gaps, count(cuda_seconds) as timed,
            total(cuda_seconds) as seconds
        from gaps where sha = :sha and lane = :lane and config = :config group by test_file, reason
    """
    groups, modules = rows(db, sql, **source._asdict()), modules_of(db, source.sha)
    for group in groups:
        group["file"] = modules.get(group["test_file"], file_name(group["test_file"]))
    chosen = set()
    for glob in globs:
        by_reason, by_file = matcher([glob.casefold()]), matcher([file_name(glob)])
        own = {n for n, group in enumerate(groups) if by_reason(group["reason"].casefold()) or by_file(group["file"])}
        if not own:
            reasons = ", ".join(sorted({group["reason"] for group in groups} - {""}))
            advice = f"Give a test file, or a skip reason: {reasons}." if groups else "It has none."
            where = f"{short(source.sha)}@{source.lane} {source.config}"
            raise ParityError(f"--close {glob} matches no gap of {where}. {advice}")
        chosen |= own
    matching = [groups[place] for place in sorted(chosen)]
    added: dict[str, float] = defaultdict(float)
    for group in matching:
        added[group["file"]] += group["seconds"]
    gaps = sum(group["gaps"] for group in matching)
    return Closing(gaps, gaps - sum(group["timed"] for group in matching), dict(added))

"""A lane's figures beside its base. rollups/figures.sql works them out, with the views' own formulas."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from parity.core.words import PASSED, UNKNOWN
from parity.queries import catalog
from parity.queries.connection import rows, saved_rows
from parity.questions.scope.pairings import Pairing

SLOW = "slow"
_WIDEST_RANGE = 10  # points
_BESIDE_CUDA = """
    select config, status, cuda_status as base_status, ran, cuda_ran as base_ran, subset, 0 as excluded, tests
    from status_counts where sha = :sha and lane = :lane
    union all
    select config, null, null, 0, 0, 0, 1, excluded from parity_summary where sha = :sha and lane = :lane
"""
_ALONE = """
    select config, status, null as base_status, 1 as ran, 0 as base_ran, 0 as excluded, count(*) as tests
    from verdicts where sha = :sha and lane = :lane group by config, status
"""


@dataclass(frozen=True)
class Figures:
    base_total: int  # the denominator
    base_passed: int
    passed: int
    gaps: int
    skipped_gaps: int
    missed_gaps: int
    actionable_gaps: int | None  # None against another base than CUDA, without results, and on some pruned commits
    unknown: int
    lane_tests: int  # of the compared tests, those with a verdict on the lane
    excluded: int
    unchecked: int  # MISSED gaps that no log could confirm
    sound: bool  # neither side lost more than named files
    disagree_pct: float | None
    disagree_min_pct: float | None
    disagree_max_pct: float | None
    agree_pct: float | None
    agree_min_pct: float | None
    agree_max_pct: float | None
    passed_pct_of_base: float | None
    total: int  # the lane's own tests
    only_here: int  # passed here, and known not to on the base
    statuses: Counter[str]
    base_statuses: Counter[str]

    @property
    def agree_range(self) -> tuple[float, float] | None:
        """Return the least and the most that UNKNOWN tests allow."""
        low, high = self.agree_min_pct, self.agree_max_pct
        return None if low is None or high is None else (low, high)


class Tally:
    """A pairing's tests, counted once by config and pair of statuses."""

    def __init__(self, db: sqlite3.Connection, pairing: Pairing) -> None:
        self._db, self._pairing = db, pairing
        if pairing.base and not pairing.with_cuda:
            self._counts = saved_rows(db, "count_against_a_baseline", **pairing.parameters)
        else:
            self._counts = rows(db, _BESIDE_CUDA if pairing.base else _ALONE, **pairing.parameters)

    def figures(self, configs: Sequence[str]) -> Figures:
        """Return the figures of these configs, pooled."""
        counts = [row for row in self._counts if row["config"] in configs]
        sql = catalog.installed(self._db, "figures", "rollups").sql
        (found,) = rows(
            self._db, sql, counts=json.dumps(counts), configs=json.dumps(configs), **self._pairing.parameters
        )
        found["sound"] = bool(found["sound"])
        statuses, base_statuses, total, only_here = Counter[str](), Counter[str](), 0, 0
        for row in counts:
            status, base_status, tests = row["status"], row["base_status"], row["tests"]
            if row["excluded"] or (row["config"] == SLOW and base_status not in (PASSED, None)):
                continue
            statuses[status] += tests
            total += tests * row["ran"]
            if base_status:
                base_statuses[base_status] += tests
            if status == PASSED and base_status not in (PASSED, UNKNOWN, None):
                only_here += tests
        return Figures(**found, total=total, only_here=only_here, statuses=statuses, base_statuses=base_statuses)


def is_firm(sound: bool, bounds: tuple[float, float] | None) -> bool:
    """Return whether a percentage may be shown as one figure, or drawn as a point, and not only as a range.

    A sound lane can still know too little, when the one file that it lost is much of the suite.
    """
    return bool(sound) and bounds is not None and bounds[1] - bounds[0] <= _WIDEST_RANGE


def disagree_pct(gaps: int, total: int) -> float | None:
    """Return what so many gaps are worth, in points of AGREE %. It prices a step between two stored figures."""
    return 100 * gaps / total if total else None


def agree_pct(gaps: int, total: int) -> float | None:
    """Return the AGREE % that counts which are not stored would give, such as those of the ROCm scripts."""
    return 100 - 100 * gaps / total if total else None

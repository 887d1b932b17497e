"""A lane's counts, config by config, and their sum. The views decide what each test counts as; this only adds."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields

from parity.queries.connection import Row, rows, saved_rows
from parity.queries.pairings import Pairing
from parity.words import MISSED, PASSED, SKIPPED, UNKNOWN

SLOW = "slow"


@dataclass
class Figures:
    base_total: int = 0  # the denominator
    base_passed: int = 0
    passed: int = 0
    skipped_gaps: int = 0
    missed_gaps: int = 0
    unknown: int = 0
    excluded: int = 0
    unchecked: int = 0  # MISSED gaps that no log could confirm
    possible_gaps: int = 0
    possible_tests: int = 0
    possible_both: int = 0
    passed_unmatched: int = 0  # passed here, and UNKNOWN on the base
    total: int = 0  # the lane's own tests
    only_here: int = 0  # passed here, and known not to on the base
    statuses: Counter[str] = field(default_factory=Counter)
    base_statuses: Counter[str] = field(default_factory=Counter)

    @property
    def gaps(self) -> int:
        return self.skipped_gaps + self.missed_gaps

    @property
    def disagree_pct(self) -> float | None:
        return _percent(self.gaps, self.base_total)

    @property
    def disagree_range(self) -> tuple[float, float] | None:
        """The least and the most that UNKNOWN tests allow."""
        low = _percent(self.gaps, self.base_total + self.possible_tests)
        high = _percent(self.gaps + self.possible_gaps, self.base_total + self.possible_both)
        return None if low is None or high is None else (low, high)

    @property
    def agree_pct(self) -> float | None:
        return None if self.disagree_pct is None else 100 - self.disagree_pct

    @property
    def agree_range(self) -> tuple[float, float] | None:
        return (100 - bounds[1], 100 - bounds[0]) if (bounds := self.disagree_range) else None

    @property
    def passed_pct_of_base(self) -> float | None:
        """Where the base lost evidence, its passes are not known, so ours are left out too."""
        return _percent(self.passed - self.passed_unmatched, self.base_passed)


def pooled(parts: Iterable[Figures]) -> Figures:
    whole = Figures()
    for part in parts:
        for name in (each.name for each in fields(Figures)):
            setattr(whole, name, getattr(whole, name) + getattr(part, name))
    return whole


def figures_of(db: sqlite3.Connection, pairing: Pairing) -> dict[str, Figures]:
    read = _stored if pairing.with_cuda else _against if pairing.base else _alone
    found = read(db, pairing)
    return {config: found.get(config, Figures()) for config in pairing.configs}


def _percent(part: int, whole: int) -> float | None:
    return 100.0 * part / whole if whole else None


def _stored(db: sqlite3.Connection, pairing: Pairing) -> dict[str, Figures]:
    sql = """
        select config, cuda_total as base_total, cuda_passed as base_passed, passed, skipped_gaps, missed_gaps, unknown,
            excluded, unchecked, possible_gaps, possible_tests, possible_both
        from parity_summary join parity_bounds using (sha, lane, config)
        where sha = :sha and lane = :lane
    """
    found = {row.pop("config"): Figures(**row) for row in rows(db, sql, **pairing.parameters)}
    sql = """
        select config, status, cuda_status as base_status, ran, tests from status_counts where sha = :sha and lane = :lane
    """
    for row in rows(db, sql, **pairing.parameters):
        _count_statuses(found[row["config"]], row)
    return found


def _against(db: sqlite3.Connection, pairing: Pairing) -> dict[str, Figures]:
    found: dict[str, Figures] = defaultdict(Figures)
    for row in saved_rows(db, "count_against_a_baseline", **pairing.parameters):
        own, tests = found[row["config"]], row["tests"]
        if row["excluded"]:
            own.excluded += tests
            continue
        _count_statuses(own, row)
        unknown, possible = UNKNOWN in (row["status"], row["base_status"]), row["may_be_gap"] and not row["is_gap"]
        own.base_total += tests * row["in_total"]
        own.base_passed += tests * (row["in_total"] and row["base_status"] == PASSED)
        own.passed += tests * (row["status"] == PASSED)
        own.skipped_gaps += tests * (row["is_gap"] and row["status"] == SKIPPED)
        own.missed_gaps += tests * (row["is_gap"] and row["status"] == MISSED)
        own.unknown += tests * unknown
        own.possible_gaps += tests * possible
        own.possible_tests += tests * (unknown and not row["in_total"])
        own.possible_both += tests * (possible and not row["in_total"])
    for (config,) in db.execute("select config from configs where sha = ? and lane = ? and not has_logs", pairing.side):
        found[config].unchecked = found[config].missed_gaps
    return found


def _alone(db: sqlite3.Connection, pairing: Pairing) -> dict[str, Figures]:
    found: dict[str, Figures] = defaultdict(Figures)
    sql = "select config, status, count(*) from verdicts where sha = ? and lane = ? group by config, status"
    for config, status, tests in db.execute(sql, pairing.side):
        found[config].statuses[status] = tests
        found[config].passed += tests * (status == PASSED)
        found[config].total += tests
    return found


def _count_statuses(figures: Figures, row: Row) -> None:
    figures.passed_unmatched += row["tests"] * (row["status"] == PASSED and row["base_status"] == UNKNOWN)
    if row["config"] != SLOW or row["base_status"] == PASSED:
        figures.statuses[row["status"]] += row["tests"]
        figures.base_statuses[row["base_status"]] += row["tests"]
        figures.total += row["tests"] * row["ran"]
        figures.only_here += row["tests"] * (row["status"] == PASSED and row["base_status"] not in (PASSED, UNKNOWN))

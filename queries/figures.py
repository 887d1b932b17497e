"""A lane's counts, config by config, and their sum. What each count and percentage means is in definitions/."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field, fields

from parity.queries import catalog
from parity.queries.choosing.pairings import Pairing
from parity.queries.connection import Row, rows, saved_rows
from parity.words import PASSED, UNKNOWN

SLOW = "slow"
_WIDEST_RANGE = 10  # points


@dataclass
class Figures:
    base_total: int = 0  # the denominator
    base_passed: int = 0
    passed: int = 0
    skipped_gaps: int = 0
    missed_gaps: int = 0
    unknown: int = 0
    failed: int = 0
    lane_tests: int = 0  # of the compared tests, those with a verdict on the lane
    excluded: int = 0
    unchecked: int = 0  # MISSED gaps that no log could confirm
    possible_gaps: int = 0
    possible_tests: int = 0
    possible_both: int = 0
    passed_unmatched: int = 0  # passed here, and UNKNOWN on the base
    unsound_sides: int = 0
    total: int = 0  # the lane's own tests
    only_here: int = 0  # passed here, and known not to on the base
    statuses: Counter[str] = field(default_factory=Counter)
    base_statuses: Counter[str] = field(default_factory=Counter)

    @property
    def gaps(self) -> int:
        return self.skipped_gaps + self.missed_gaps

    @property
    def sound(self) -> bool:
        """Neither side lost more than named files."""
        return not self.unsound_sides

    @property
    def disagree_pct(self) -> float | None:
        return self._figure("disagree_pct(':gaps', ':base_total', ':lane_tests')")

    @property
    def disagree_range(self) -> tuple[float, float] | None:
        """The least and the most that UNKNOWN tests allow."""
        low = self._figure("disagree_min_pct(':gaps', ':base_total', ':possible_tests', ':lane_tests')")
        high = self._figure(
            "disagree_max_pct(':gaps', ':base_total', ':possible_gaps', ':possible_both', ':lane_tests')"
        )
        return None if low is None or high is None else (low, high)

    @property
    def agree_pct(self) -> float | None:
        return _agreement(self.disagree_pct)

    @property
    def agree_range(self) -> tuple[float, float] | None:
        high, low = map(_agreement, self.disagree_range or (None, None))
        return None if low is None or high is None else (low, high)

    @property
    def passed_pct_of_base(self) -> float | None:
        return self._figure("passed_pct(':passed - :passed_unmatched', ':base_passed')")

    def _figure(self, macro: str) -> float | None:
        return _evaluate(macro, gaps=self.gaps, **vars(self))


def is_firm(sound: bool, bounds: tuple[float, float] | None) -> bool:
    """Whether a percentage may be shown as one figure, or drawn as a point. Otherwise only its range may be shown.

    A sound lane can still know too little, when the one file that it lost is much of the suite.
    """
    return bool(sound) and bounds is not None and bounds[1] - bounds[0] <= _WIDEST_RANGE


def disagree_pct(gaps: int, total: int) -> float | None:
    """Also what so many gaps are worth, in points of AGREE %."""
    return _evaluate("disagree_pct(':gaps', ':total')", gaps=gaps, total=total)


def agree_pct(gaps: int, total: int) -> float | None:
    return _agreement(disagree_pct(gaps, total))


def pooled(parts: Iterable[Figures]) -> Figures:
    whole = Figures()
    for part in parts:
        for name in (each.name for each in fields(Figures)):
            setattr(whole, name, getattr(whole, name) + getattr(part, name))
    return whole


def figures_of(db: sqlite3.Connection, pairing: Pairing) -> dict[str, Figures]:
    read = _stored if pairing.with_cuda else _against if pairing.base else _alone
    found = read(db, pairing)
    for side in filter(None, (pairing.side, pairing.base)):
        for (config,) in db.execute("select config from configs where sha = ? and lane = ? and not sound", side):
            found[config].unsound_sides += 1
    return {config: found[config] for config in pairing.configs}


def _agreement(disagree: float | None) -> float | None:
    return _evaluate("agree_pct(':disagree')", disagree=disagree)


def _evaluate(macro: str, **values: object) -> float | None:
    """SQLite works out the views' own expression, so that Python has no formula to keep in step."""
    with closing(sqlite3.connect(":memory:")) as db:
        found: float | None = db.execute(catalog.render("select {{ " + macro + " }}"), values).fetchone()[0]
    return found


def _stored(db: sqlite3.Connection, pairing: Pairing) -> dict[str, Figures]:
    sql = """
        select config, status, cuda_status as base_status, ran, cuda_ran as base_ran, subset, tests
        from status_counts where sha = :sha and lane = :lane
    """
    found = _summed(db, rows(db, sql, **pairing.parameters))
    sql = "select config, excluded, unchecked from parity_summary where sha = ? and lane = ?"
    for config, excluded, unchecked in db.execute(sql, pairing.side):
        found[config].excluded, found[config].unchecked = excluded, unchecked
    return found


def _against(db: sqlite3.Connection, pairing: Pairing) -> dict[str, Figures]:
    counts = saved_rows(db, "count_against_a_baseline", **pairing.parameters)
    found = _summed(db, [row for row in counts if not row["excluded"]])
    for row in counts:
        found[row["config"]].excluded += row["tests"] * row["excluded"]
    for (config,) in db.execute("select config from configs where sha = ? and lane = ? and not has_logs", pairing.side):
        found[config].unchecked = found[config].missed_gaps
    return found


def _summed(db: sqlite3.Connection, counts: list[Row]) -> dict[str, Figures]:
    """`counts` has the number of tests for each config and pair of statuses."""
    columns = ("config", "status", "base_status", "ran", "base_ran", "subset", "tests")
    given = ", ".join(f"json_extract(value, '$.{column}') as {column}" for column in columns)
    sql = (
        catalog.render("select config, {{ summary_counts() }}")
        + f" from (select {given} from json_each(:counts)) group by config"
    )
    found = defaultdict(
        Figures, {row.pop("config"): Figures(**row) for row in rows(db, sql, counts=json.dumps(counts))}
    )
    for row in counts:
        _count_statuses(found[row["config"]], row)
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
    if row["config"] != SLOW or row["base_status"] == PASSED:
        figures.statuses[row["status"]] += row["tests"]
        figures.base_statuses[row["base_status"]] += row["tests"]
        figures.total += row["tests"] * row["ran"]
        figures.only_here += row["tests"] * (row["status"] == PASSED and row["base_status"] not in (PASSED, UNKNOWN))

"""Why the number of gaps moved between two commits: a ledger with no remainder."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from parity.errors import ParityError
from parity.queries import commits
from parity.queries.commits import Side
from parity.queries.connection import Row, rows, saved_rows
from parity.words import CUDA, FOUR_GPU, HEADLINE_CONFIGS, short

# The causes in `gap_changes`, in the order in which a ledger lists them.
CAUSES = {
    "newly_skipped": "ran before, and is now skipped",
    "born_skipped": "a new test, skipped from the start",
    "born_missing": "a new test that this lane does not run",
    "stopped_running": "ran before, and is now missing",
    "cuda_began_passing": "CUDA began to pass it",
    "joined_subset": "the lane's subset now includes it",
    "evidence_regained": "its evidence was missing before",
    "enabled": "now passes",
    "now_failing": "now runs, and fails",
    "now_xfailed": "now an expected failure",
    "deleted": "gone from both sides",
    "cuda_stopped_passing": "CUDA no longer passes it",
    "left_subset": "the lane's subset no longer includes it",
    "evidence_lost": "its evidence is missing now",
    "four_gpu_run": "a 4-GPU job ran it on only one of the commits",
}
GROUPINGS = {"file": "test_file", "message": "masked_message"}


class Shift(NamedTuple):
    """A change in how the tests were run, which may explain the rest."""

    kind: str  # family, image, toolkit, configs or four_gpu
    text: str


@dataclass(frozen=True)
class Entry:
    cause: str
    count: int  # positive for gaps opened, negative for gaps closed
    points: float | None  # of AGREE %, so of the opposite sign
    tests: list[Row]  # rows of the saved query ledger_tests

    @property
    def meaning(self) -> str:
        return CAUSES[self.cause]

    def grouped(self, by: str) -> list[tuple[str | None, int]]:
        """Signed counts by one of GROUPINGS, largest first."""
        counts = Counter(test[GROUPINGS[by]] or None for test in self.tests)
        return [(label, count if self.count > 0 else -count) for label, count in counts.most_common()]


@dataclass(frozen=True)
class Ledger:
    """opening + the entries' counts = closing, and opening_agree_pct + all points = closing_agree_pct."""

    a: Side
    b: Side
    configs: list[str]
    shifts: list[Shift]
    opening: int
    closing: int
    opening_total: int  # tests with a CUDA verdict
    closing_total: int
    entries: list[Entry]

    @property
    def opening_agree_pct(self) -> float | None:
        return 100 - 100 * self.opening / self.opening_total if self.opening_total else None

    @property
    def closing_agree_pct(self) -> float | None:
        return 100 - 100 * self.closing / self.closing_total if self.closing_total else None

    @property
    def denominator_points(self) -> float | None:
        """How far AGREE % would have moved with the opening gaps unchanged."""
        if not (self.opening_total and self.closing_total):
            return None
        return 100 * self.opening / self.opening_total - 100 * self.opening / self.closing_total


def sides_of(db: sqlite3.Connection, before: str, after: str, lane: str | None = None) -> tuple[Side, Side]:
    """Each is COMMIT or COMMIT@lane. The lane may be left out when the commits share only one beside CUDA."""
    lane = lane or before.partition("@")[2] or after.partition("@")[2]
    a, b = (commits.resolve_side(db, name, [lane] if lane else []) for name in (before, after))
    if not lane:
        shared = [each for each in commits.compared_lanes(db, a.sha) if each in commits.lanes_of(db, b.sha)]
        if len(shared) != 1:
            have = f"share the lanes {', '.join(shared)}" if shared else "share no lane beside cuda"
            raise ParityError(f"{a} and {b} {have}. Choose with --lane, or write COMMIT@lane.")
        lane = shared[0]
    a, b = (Side(side.sha, side.lane or commits.need_lanes(db, side.sha, [lane])[0]) for side in (a, b))
    return a, b


def explain(db: sqlite3.Connection, a: Side, b: Side, configs: Sequence[str] = ()) -> Ledger:
    """Both sides need a lane. With no configs, it pools the headline's."""
    wanted = list(dict.fromkeys(configs or HEADLINE_CONFIGS))
    before, after = (_summaries(db, side, wanted) for side in (a, b))
    opening_total, closing_total = (sum(row["cuda_total"] for row in each) for each in (before, after))
    found = saved_rows(
        db, "ledger_tests", sha_a=a.sha, lane_a=a.lane, sha_b=b.sha, lane_b=b.lane, config=",".join(wanted)
    )
    groups = defaultdict(list)
    for test in found:
        groups[test["count"] < 0, list(CAUSES).index(test["cause"])].append(test)
    entries = []
    for _, tests in sorted(groups.items()):
        count = sum(test["count"] for test in tests)
        points = -100 * count / closing_total if opening_total and closing_total else None
        entries.append(Entry(tests[0]["cause"], count, points, tests))
    return Ledger(
        a,
        b,
        configs=[config for config in wanted if any(row["config"] == config for row in before + after)],
        shifts=list(dict.fromkeys(_shifts(db, a, b, wanted))),
        opening=sum(row["gaps"] for row in before),
        closing=sum(row["gaps"] for row in after),
        opening_total=opening_total,
        closing_total=closing_total,
        entries=entries,
    )


def _summaries(db: sqlite3.Connection, side: Side, configs: Sequence[str]) -> list[Row]:
    if side.lane == CUDA:
        raise ParityError("cuda has no gaps, as they are measured against it. Give --lane another lane.")
    if commits.commit(db, side.sha)["pruned"]:
        raise ParityError(f"{short(side.sha)} was pruned, so its gaps are gone. Choose another, or ingest it again.")
    found = rows(db, "select * from parity_summary where sha = :sha and lane = :lane", sha=side.sha, lane=side.lane)
    if not found:
        raise ParityError(f"{side} has no CUDA results to be compared with. Ingest or import the lane cuda.")
    if not (kept := [row for row in found if row["config"] in configs]):
        have = ", ".join(row["config"] for row in found)
        raise ParityError(f"{side} has no config {' or '.join(configs)}. Give --config one of: {have}")
    return kept


def _shifts(db: sqlite3.Connection, a: Side, b: Side, wanted: Sequence[str]) -> Iterator[Shift]:
    for pair in ((a, b), (Side(a.sha, CUDA), Side(b.sha, CUDA))):
        lane = pair[1].lane
        before, after = (_configs(db, side, wanted) for side in pair)
        for config in sorted(before.keys() ^ after.keys()):
            yield Shift("configs", f"{lane}: {config} has results only on {pair[config in after]}")
        families = defaultdict(list)
        for config in sorted(before.keys() & after.keys()):
            old, new = before[config], after[config]
            if old["family"] and new["family"] and old["family"] != new["family"]:
                families[old["family"], new["family"]].append(config)
            if old["four_gpu"] != new["four_gpu"]:
                yield Shift("four_gpu", f"{lane}: {FOUR_GPU} ran only on {pair[new['four_gpu']]}")
        for (was, now), configs in families.items():
            yield Shift("family", f"{lane}: the family of {', '.join(configs)} changed from {was} to {now}")
        for kind, column in (("image", "docker_image"), ("toolkit", "toolkit")):
            olds, news = (_by_config(db, side, column) for side in pair)
            for config in wanted:
                if olds.get(config) and news.get(config) and olds[config] != news[config]:
                    was, now = (", ".join(sorted(each[config])) for each in (olds, news))
                    yield Shift(kind, f"{lane}: the {kind} changed from {was} to {now}")


def _configs(db: sqlite3.Connection, side: Side, wanted: Sequence[str]) -> dict[str, Row]:
    found = rows(db, "select * from configs where sha = :sha and lane = :lane and tests", sha=side.sha, lane=side.lane)
    return {row["config"]: row for row in found if row["config"] in wanted}


def _by_config(db: sqlite3.Connection, side: Side, column: str) -> dict[str, set[str]]:
    values = defaultdict(set)
    sql = f"select config, {column} from jobs where sha = ? and lane = ? and counted and {column} is not null"
    for config, value in db.execute(sql, side):
        values[config].add(value)
    return values

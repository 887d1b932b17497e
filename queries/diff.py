"""Read the difference between two commits from the views."""

from __future__ import annotations

import shlex
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from parity.errors import ParityError
from parity.queries import commits
from parity.queries.commits import Side
from parity.queries.connection import Row, rows, saved_rows
from parity.words import CHANGES, CUDA, RED, short

TEST = ("config", "test_file", "test_class", "test_name")
COLUMNS = ("sha_a", "lane_a", "sha_b", "lane_b", *TEST, "status_a", "status_b", "change", "message_a", "message_b")


@dataclass
class Pair:
    a: Side
    b: Side
    configs: list[str]  # that both have
    one_sided: list[str]  # and so not compared
    changes: list[Row] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.a.lane}" if self.a.lane == self.b.lane else f"{self.a.lane} → {self.b.lane}"

    @property
    def counts(self) -> Counter[str]:
        return Counter(row["change"] for row in self.changes)


def pairs_of(db: sqlite3.Connection, a: Side, b: Side, lanes: Sequence[str], configs: Sequence[str]) -> list[Pair]:
    """With a lane on one side only, the other side is that lane too, or `--lane`, or else its only lane."""
    if a.lane or b.lane:
        sides = [(Side(a.sha, x), Side(b.sha, y)) for x in _lanes(db, a, b, lanes) for y in _lanes(db, b, a, lanes)]
    else:
        commits.need_lanes(db, a.sha, lanes)
        mine, theirs = commits.lanes_of(db, a.sha), commits.lanes_of(db, b.sha)
        common = commits.need_lanes(db, b.sha, lanes) or [lane for lane in mine if lane in theirs]
        if not common:
            example = (
                shlex.join(map(str, (Side(a.sha, mine[0]), Side(b.sha, theirs[0]))))
                if mine and theirs
                else "A@lane B@lane"
            )
            raise ParityError(f"{short(a.sha)} and {short(b.sha)} share no lane. Name the lanes: parity diff {example}")
        sides = [(Side(a.sha, lane), Side(b.sha, lane)) for lane in common]
    pairs = [_pair(db, *pair, configs) for pair in sides]
    if not any(pair.configs for pair in pairs):
        have = "; ".join(f"{side} has {', '.join(sorted(_configs(db, side))) or 'none'}" for side in sides[0])
        raise ParityError(f"there is no config to compare ({have}). Check --config, or import with --config.")
    return pairs


def one_sided_lanes(db: sqlite3.Connection, a: Side, b: Side) -> list[str]:
    return sorted(set(commits.lanes_of(db, a.sha)) ^ set(commits.lanes_of(db, b.sha)))


def load_changes(db: sqlite3.Connection, pair: Pair) -> None:
    sql = f"select {', '.join(COLUMNS)} from lane_diff where (sha_a, lane_a, sha_b, lane_b, config) = (:a, :x, :b, :y, :config)"
    for config in pair.configs:
        pair.changes += rows(db, sql, a=pair.a.sha, x=pair.a.lane, b=pair.b.sha, y=pair.b.lane, config=config)
    pair.changes.sort(key=lambda row: (CHANGES.index(row["change"]), *(row[key] for key in TEST)))


def new_gaps(db: sqlite3.Connection, pair: Pair) -> list[Row]:
    found = saved_rows(db, "new_gaps", sha_a=pair.a.sha, lane_a=pair.a.lane, sha_b=pair.b.sha, lane_b=pair.b.lane)
    return [row for row in found if row["config"] in pair.configs]


def failures(db: sqlite3.Connection, pair: Pair) -> list[Row]:
    """B's failures, each marked if CUDA or A fails it too."""
    sql = "select * from alerts where sha = :sha and lane = :lane and not flaky"
    before = {tuple(row[key] for key in TEST) for row in rows(db, sql, sha=pair.a.sha, lane=pair.a.lane)}
    return [
        {key: row[key] for key in ("lane", *TEST, "status", "message")}
        | {"fails_on_cuda": row["cuda_status"] in RED, "fails_on_base": tuple(row[key] for key in TEST) in before}
        for row in rows(db, sql, sha=pair.b.sha, lane=pair.b.lane)
        if row["config"] in pair.configs
    ]


def tests_run(db: sqlite3.Connection, side: Side, configs: Sequence[str] = ()) -> int:
    found = db.execute("select config, tests from configs where sha = ? and lane = ?", side)
    return sum(tests for config, tests in found if not configs or config in configs)


def has_more_than_cuda(db: sqlite3.Connection, pairs: Sequence[Pair]) -> bool:
    """Whether some lane other than CUDA has verdicts on both sides."""
    others = (pair for pair in pairs if pair.configs and (pair.a.lane, pair.b.lane) != (CUDA, CUDA))
    return any(tests_run(db, pair.a, pair.configs) and tests_run(db, pair.b, pair.configs) for pair in others)


def _lanes(db: sqlite3.Connection, side: Side, other: Side, asked: Sequence[str]) -> list[str]:
    if side.lane:
        return [side.lane]
    stored = commits.lanes_of(db, side.sha)
    return commits.need_lanes(db, side.sha, asked or (stored if len(stored) == 1 else [other.lane or ""]))


def _configs(db: sqlite3.Connection, side: Side) -> set[str]:
    return {config for (config,) in db.execute("select config from configs where sha = ? and lane = ?", side)}


def _pair(db: sqlite3.Connection, a: Side, b: Side, asked: Sequence[str]) -> Pair:
    mine, theirs = ({config for config in _configs(db, side) if not asked or config in asked} for side in (a, b))
    return Pair(a, b, sorted(mine & theirs), sorted(mine ^ theirs))

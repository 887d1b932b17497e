"""Why the number of gaps moved between two commits: a ledger with no remainder."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from parity.core.errors import ParityError, Unanswerable
from parity.core.words import CUDA, FOUR_GPU, HEADLINE_CONFIGS
from parity.queries.connection import Row, rows, saved_rows
from parity.questions import figures, moves, notices
from parity.questions.answers import Answer, Detailed
from parity.questions.figures import Figures
from parity.questions.moves import Move
from parity.questions.notices import Notice
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import Scope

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
_ENTRIES = ("cause", "count", "points", "meaning")
_TESTS = (
    *("cause", "count", "config", "test_file", "test_class", "test_name"),
    *("status", "other_status", "other_cuda_status", "message"),
)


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
        """Return signed counts by one of GROUPINGS, largest first."""
        counts = Counter(test[GROUPINGS[by]] or None for test in self.tests)
        return [(label, count if self.count > 0 else -count) for label, count in counts.most_common()]


@dataclass(frozen=True)
class Ledger:
    """opening + the entries' counts = closing, and the opening AGREE % + all points = the closing one."""

    a: Side
    b: Side
    commit: Row  # B's
    configs: list[str]
    shifts: list[Shift]
    before: Figures
    after: Figures
    entries: list[Entry]
    sound: bool  # otherwise lost or unpicked tests flatter the percentages, and people are shown no points
    move: Move | None  # of one lane between two sound commits
    notices: list[Notice]

    @property
    def denominator_points(self) -> float | None:
        """Return how far AGREE % would have moved with the opening gaps unchanged."""
        unchanged = figures.agree_pct(self.before.gaps, self.after.base_total)
        if unchanged is None or self.before.agree_pct is None or self.after.agree_pct is None:
            return None
        return unchanged - self.before.agree_pct

    @property
    def summary(self) -> Row:
        """Return the keys of the JSON, other than `entries`."""
        return {
            "sha_a": self.a.sha,
            "lane_a": self.a.lane,
            "sha_b": self.b.sha,
            "lane_b": self.b.lane,
            "configs": self.configs,
            "shifts": [shift._asdict() for shift in self.shifts],
            "opening": self.before.gaps,
            "closing": self.after.gaps,
            "opening_total": self.before.base_total,
            "closing_total": self.after.base_total,
            "opening_agree_pct": self.before.agree_pct,
            "closing_agree_pct": self.after.agree_pct,
            "denominator_points": self.denominator_points,
            "sound": self.sound,
            "opening_agree_range": self.before.agree_range and list(self.before.agree_range),
            "closing_agree_range": self.after.agree_range and list(self.after.agree_range),
            "period": self.move and self.move.period,
            "complete": not any(notice.incomplete for notice in self.notices),
        }

    def answer(self, causes: Sequence[str] = (), by: str | None = None) -> Answer:
        """Return the entries. With `by` (one of GROUPINGS, or `test`), the gaps of `causes` (default: of all) instead."""
        chosen = [entry for entry in self.entries if not causes or entry.cause in causes]
        columns: Sequence[str]
        if not by:
            found, columns = (
                [{column: getattr(entry, column) for column in _ENTRIES} for entry in self.entries],
                _ENTRIES,
            )
        elif by in GROUPINGS:
            columns = ("cause", "count", GROUPINGS[by])
            groups = ((entry.cause, count, label) for entry in chosen for label, count in entry.grouped(by))
            found = [dict(zip(columns, group, strict=True)) for group in groups]
        else:
            found, columns = [row for entry in chosen for row in entry.tests], _TESTS
        return Answer(found, columns, self.notices, self.commit, self.summary)


def ledger_of(db: sqlite3.Connection, scope: Scope, causes: Sequence[str], by: str | None) -> Detailed[Ledger]:
    """Return why the gaps of the scope's one lane moved since its base. With `causes` or `by`, the gaps behind the entries."""
    causes = [cause_named(each) for each in causes]
    if by not in (None, *GROUPINGS, "test"):
        raise ParityError(f"by is {by}. Choose one of: {', '.join(GROUPINGS)}, test.")
    (pairing,) = scope.pairings
    assert pairing.base
    ledger = explain(db, pairing.base, pairing.side, scope.configs)
    ledger.notices[:0] = notices.of_names(db, scope)
    return Detailed(ledger.answer(causes, by or ("test" if causes else None)), ledger)


def cause_named(text: str) -> str:
    """Return the cause's stored name, such as newly_skipped for `Newly skipped`."""
    if (cause := text.lower().replace("-", "_").replace(" ", "_")) not in CAUSES:
        raise ParityError(f"{text} is not one of: {', '.join(CAUSES)}")
    return cause


def explain(db: sqlite3.Connection, a: Side, b: Side, configs: Sequence[str] = ()) -> Ledger:
    """Return the ledger from one lane to another. It pools those of `configs` (default: the headline's) that both sides have."""
    wanted = commits.config_names(db, configs) or list(HEADLINE_CONFIGS)
    have = {config for side in (a, b) for config in _compared(db, side, wanted)}
    if not (shared := moves.shared_configs(db, a, b, wanted)):
        raise Unanswerable(f"{a} and {b} have no config in common. Ingest or import the same configs for both.")
    before, after = (moves.figures_in(db, side, shared) for side in (a, b))
    found = saved_rows(
        db, "ledger_tests", sha_a=a.sha, lane_a=a.lane, sha_b=b.sha, lane_b=b.lane, config=",".join(shared)
    )
    groups = defaultdict(list)
    for test in found:
        groups[test["count"] < 0, list(CAUSES).index(test["cause"])].append(test)
    entries = []
    for _, tests in sorted(groups.items()):
        count, priced = sum(test["count"] for test in tests), None not in (before.agree_pct, after.agree_pct)
        points = figures.disagree_pct(-count, after.base_total) if priced else None
        entries.append(Entry(tests[0]["cause"], count, points, tests))
    apart = [config for config in wanted if config in have and config not in shared]
    shifts = [Shift("configs", f"{config} is left out, as only one commit has all of it") for config in apart]
    shifts += dict.fromkeys(_shifts(db, a, b, shared))
    sound = before.sound and after.sound and not any(moves.is_partial(db, side, shared) for side in (a, b))
    move = moves.between(db, a.sha, b.sha, b.lane, shared) if b.lane and a.lane == b.lane else None
    said = notices.of_comparing(a, b) + notices.of_two_runs(db, a.sha, b.sha)
    said += notices.of_sides(db, [a, b], shared, with_cuda=True)
    return Ledger(a, b, commits.commit(db, b.sha), shared, shifts, before, after, entries, sound, move, said)


def _compared(db: sqlite3.Connection, side: Side, configs: Sequence[str]) -> list[str]:
    """Return the configs in which the side is compared with CUDA. Refuse a side that has none."""
    if side.lane == CUDA:
        raise Unanswerable("cuda has no gaps, as they are measured against it. Choose another lane.")
    commits.need_details(db, side.sha)
    have = [config for (config,) in db.execute("select config from parity_summary where sha = ? and lane = ?", side)]
    if not have:
        raise Unanswerable(
            f"{side} has no CUDA results to be compared with. Ingest or import the lane cuda, or give --baseline."
        )
    if not (kept := [config for config in have if config in configs]):
        raise Unanswerable(f"{side} has no config {' or '.join(configs)}. Choose one of: {', '.join(have)}")
    return kept


def _shifts(db: sqlite3.Connection, a: Side, b: Side, wanted: Sequence[str]) -> Iterator[Shift]:
    for pair in ((a, b), (commits.cuda_of(db, a.sha), commits.cuda_of(db, b.sha))):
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

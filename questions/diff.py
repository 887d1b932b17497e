"""The difference between two commits or lanes."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from parity.core.errors import ParityError
from parity.core.identity import TEST, key_of
from parity.core.kinds import LossKind
from parity.core.words import CHANGES, CUDA, PASSED, RED, UNKNOWN, XFAILED
from parity.queries.connection import Row, rows, saved_rows
from parity.questions import losses, notices
from parity.questions.answers import Answer, Detailed, rows_by
from parity.questions.failures.failures import Red, red_beside
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import Scope

OLD_NAME = ("old_test_file", "old_test_class", "old_test_name")  # of a test that moved
_CHANGE = ("status_a", "status_b", "change", "message_a", "message_b")
COLUMNS = ("sha_a", "lane_a", "sha_b", "lane_b", *TEST, *_CHANGE, *OLD_NAME)
# Finding a test's messages is most of a diff's work, so with `top`, each of so many changes has only these until it is shown.
_MANY = 500
_BRIEF = (*TEST, "status_a", "status_b", "change", "old_test_name")
_OF_A_CONFIG = (
    "from lane_diff where (sha_a, lane_a, sha_b, lane_b, config) = (:sha_a, :lane_a, :sha_b, :lane_b, :config)"
)
NEW_GAP, NEWLY_XFAILED = "new_gap", "newly_xfailed"  # what a gate may name, besides a change
GATES = (*CHANGES, NEW_GAP, NEWLY_XFAILED)


@dataclass
class Pair:
    a: Side
    b: Side
    configs: list[str]  # that both have
    one_sided: list[str]  # and so not compared
    changes: list[Row] = field(default_factory=list)
    sample: list[Row] = field(default_factory=list)  # of those, in their order

    @property
    def name(self) -> str:
        return f"{self.a.lane}" if self.a.lane == self.b.lane else f"{self.a.lane} → {self.b.lane}"

    @property
    def parameters(self) -> Row:
        return {"sha_a": self.a.sha, "lane_a": self.a.lane, "sha_b": self.b.sha, "lane_b": self.b.lane}

    @property
    def counts(self) -> Counter[str]:
        return Counter(row["change"] for row in self.changes)


@dataclass
class Diff:
    before: Row  # of `commits`
    after: Row
    pairs: list[Pair]
    gates: Sequence[str] = ()
    top: int | None = None
    notes: list[str] = field(default_factory=list)  # on what was compared: part of the output, unlike the notices
    notices: list[Notice] = field(default_factory=list)
    new_gaps: list[Row] | None = None
    failures: list[Row] | None = None  # of a PR
    suite_share: dict[str, float] | None = None  # of a PR
    red: Red | None = None  # B's failures by signature, or under `latest`, the newest finished commit's

    @property
    def changes(self) -> list[Row]:
        """Return the changes with all their columns: every one, or with `top`, the sample."""
        return _by_change(row for pair in self.pairs for row in (pair.sample if self.top else pair.changes))

    @property
    def counts(self) -> dict[str, int]:
        found = sum((pair.counts for pair in self.pairs), Counter[str]())
        return {str(change): found[change] for change in CHANGES}

    @property
    def tripped(self) -> dict[str, int]:
        """Return the gates that tripped, each with its number of tests."""
        if not self.gates:
            return {}
        xfailed = sum(kind_of(row) == NEWLY_XFAILED for pair in self.pairs for row in pair.changes)
        counts = self.counts | {NEW_GAP: len(self.new_gaps or ()), NEWLY_XFAILED: xfailed}
        return {gate: counts[gate] for gate in self.gates if counts[gate]}

    @property
    def complete(self) -> bool:
        return not any(notice.incomplete for notice in self.notices)

    @property
    def summary(self) -> Row:
        """Return the keys of the JSON, other than `changes`."""
        always = {"sha_a": self.before["sha"], "sha_b": self.after["sha"], "complete": self.complete}
        extras: Row = {"new_gaps": self.new_gaps, "failures": self.failures, "suite_share_pct": self.suite_share}
        extras["signatures"] = self.red
        return always | {"counts": self.counts} | {key: value for key, value in extras.items() if value is not None}


def kind_of(row: Row) -> str:
    """Return a row's change, except that a test that is newly xfailed stands apart from the other `changed` ones."""
    xfailed = row["status_b"] == XFAILED and row["status_a"] == PASSED and row["change"] != "unknown"
    return NEWLY_XFAILED if xfailed else str(row["change"])


def compare(db: sqlite3.Connection, scope: Scope, gates: Sequence[str] = (), top: int | None = None) -> Detailed[Diff]:
    """Return the tests whose status differs from the scope's base to its commit.

    With `top`, they are a sample that has the first so many of each kind and signature. The counts are still of all.
    """
    assert scope.base
    if unknown := set(gates) - set(GATES):
        raise ParityError(f"fail_on is {min(unknown)}. Choose from: {', '.join(GATES)}.")
    before, after, pr = scope.base.sha, scope.sha, not scope.name  # a PR stands for both names
    pairs = [
        Pair(each.base, each.side, sorted(each.configs), sorted(each.only_here + each.only_base))
        for each in scope.pairings
        if each.base
    ]
    diff = Diff(commits.commit(db, before), commits.commit(db, after), pairs, gates, top)
    _load(db, diff, with_gaps=NEW_GAP in gates or pr)
    lanes = [lane for lane in scope.lanes if scope.lanes_asked or lane != CUDA] or scope.lanes
    diff.red = red_beside(db, scope.name, scope.sha, lanes, scope.configs)
    for pair in pairs if top else ():
        pair.sample = _sample(diff, pair)
        fill_in(db, pair, pair.sample)
    diff.notices += notices.of_names(db, scope)
    diff.notices += of_pairs(db, pairs, with_cuda=NEW_GAP in gates)
    if pr and NEW_GAP not in gates:  # its new gaps are shown, but nothing rests on them
        of_cuda = [notice for notice in of_pairs(db, pairs, with_cuda=True) if notice.lane == CUDA]
        diff.notices += notices.advisory(notice for notice in of_cuda if notice not in diff.notices)
    if not scope.lanes_asked:
        diff.notices += notices.of_commit(db, after)
        if apart := sorted(set(commits.usual_lanes(db, before)) ^ set(commits.usual_lanes(db, after))):
            diff.notes.append(f"not compared, as only one side has the lane: {', '.join(apart)}")
        if (gates or pr) and not has_more_than_cuda(db, pairs):
            text = (
                "only cuda could be compared, so this says nothing of ROCm. Ingest commits that both have a ROCm lane."
            )
            diff.notices.append(Notice(NoticeKind.NOT_COMPARED, text))
    if gates:
        diff.notices += notices.of_a_gate(db, scope.name, [pair.b for pair in pairs], scope.lanes_asked)
        diff.notices += notices.of_a_gate(db, scope.base_name, [pair.a for pair in pairs], scope.lanes_asked)
    if NEW_GAP in gates:
        diff.notices += _without_cuda(db, pairs)
    diff.notices = list(dict.fromkeys(diff.notices))
    notes = [Notice(NoticeKind.NOTE, note) for note in diff.notes]
    return Detailed(Answer(diff.changes, COLUMNS, notes + diff.notices, diff.after, diff.summary), diff)


def fill_in(db: sqlite3.Connection, pair: Pair, changes: Iterable[Row]) -> None:
    """Give these changes the columns that `top` left out."""
    sql = f"""
        select {", ".join(COLUMNS)} {_OF_A_CONFIG} and test_file || test_class in (select value from json_each(:classes))
            and test_file || test_class || test_name in (select value from json_each(:tests))
    """
    for config, own in rows_by((row for row in changes if "sha_a" not in row), itemgetter("config")).items():
        classes = json.dumps([row["test_file"] + row["test_class"] for row in own])
        tests = json.dumps([row["test_file"] + row["test_class"] + row["test_name"] for row in own])
        found = rows(db, sql, **pair.parameters, config=config, classes=classes, tests=tests)
        whole = {key_of(row): row for row in found}
        for row in own:
            row |= whole[key_of(row)]


def _sample(diff: Diff, pair: Pair) -> list[Row]:
    """Return the first few of each set of changes that a list may put apart: by kind, signature, gap and CUDA's failure."""
    signatures = diff.red.details if diff.red else {}
    gaps = {key_of(row) for row in diff.new_gaps or () if row["lane"] == pair.b.lane}
    shared = {key_of(row) for row in diff.failures or () if row["lane"] == pair.b.lane and row["fails_on_cuda"]}
    alike = rows_by(
        pair.changes, lambda row: (kind_of(row), signatures.get(key := key_of(row)), key in gaps, key in shared)
    )
    chosen = {id(row) for own in alike.values() for row in own[: diff.top]}
    return [row for row in pair.changes if id(row) in chosen]


def _by_change(changes: Iterable[Row]) -> list[Row]:
    found = rows_by(changes, itemgetter("change"))
    return [row for change in CHANGES for row in found[change]]


def of_pairs(db: sqlite3.Connection, pairs: Sequence[Pair], with_cuda: bool = False) -> list[Notice]:
    """Return the notices of a comparison. `with_cuda`: it also speaks of gaps, so CUDA's evidence matters."""
    found: list[Notice] = []
    lost: list[Row] = []
    for pair in (pair for pair in pairs if pair.configs):
        found += notices.of_comparing(pair.a, pair.b) + notices.of_two_runs(db, pair.a.sha, pair.b.sha)
        lost += losses.unshared(db, pair.b, pair.a, pair.configs)
        for side, status in ((pair.a, "status_a"), (pair.b, "status_b")):
            found += notices.of_commit(db, side.sha, [side.lane or CUDA])
            own = losses.losses_of(db, side, pair.configs, with_cuda)
            unknown = [row for row in pair.changes if row[status] == UNKNOWN]
            others = (
                losses.losses_of(db, side, list({row["config"] for row in unknown}), expected=False) if unknown else []
            )
            on_purpose = [loss for loss in others if loss["cause"] != LossKind.ENDED_EARLY]
            lost += own + [
                loss for loss in others if loss not in on_purpose and losses.hides_tests(db, loss, unknown, on_purpose)
            ]
            if with_cuda and (beside_cuda := notices.of_unknown_tests(db, side, pair.configs, own)):
                found += beside_cuda
            elif on_purpose:
                configs = {loss["config"] for loss in on_purpose}
                tests = sum(row["config"] in configs for row in unknown)
                found.append(notices.unknown_tests(side, tests, on_purpose))
    return list(dict.fromkeys(found + notices.of_losses(lost)))


def failures(db: sqlite3.Connection, pair: Pair) -> list[Row]:
    """Return B's failures, each marked if CUDA or A fails it too."""
    sql = "select * from alerts where sha = :sha and lane = :lane and not flaky"
    before = {tuple(row[key] for key in TEST) for row in rows(db, sql, sha=pair.a.sha, lane=pair.a.lane)}
    before |= {
        tuple(row[key] for key in TEST) for row in pair.changes if row["old_test_name"] and row["status_a"] in RED
    }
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
    """Return whether some lane other than CUDA has verdicts on both sides."""
    others = (pair for pair in pairs if pair.configs and (pair.a.lane, pair.b.lane) != (CUDA, CUDA))
    return any(tests_run(db, pair.a, pair.configs) and tests_run(db, pair.b, pair.configs) for pair in others)


def _changes(db: sqlite3.Connection, pair: Pair, config: str, top: int | None) -> list[Row]:
    sql = f"select {', '.join(COLUMNS)} {_OF_A_CONFIG} limit :most"
    found = rows(db, sql, **pair.parameters, config=config, most=_MANY if top else -1)
    if top and len(found) == _MANY:
        return rows(db, f"select {', '.join(_BRIEF)} {_OF_A_CONFIG}", **pair.parameters, config=config)
    return found


def _load(db: sqlite3.Connection, diff: Diff, with_gaps: bool) -> None:
    diff.new_gaps = [] if with_gaps else None
    for pair in diff.pairs:
        found = (row for config in pair.configs for row in _changes(db, pair, config, diff.top))
        pair.changes = _by_change(sorted(found, key=itemgetter(*TEST)))
        if pair.one_sided:
            diff.notes.append(f"{pair.name}: not compared, as only one side ran it: {', '.join(pair.one_sided)}")
        if diff.new_gaps is not None:
            gaps = saved_rows(db, "new_gaps", **pair.parameters)
            diff.new_gaps += (gap for gap in gaps if gap["config"] in pair.configs)
    if diff.after["kind"] == "pr":
        diff.failures = [row for pair in diff.pairs if pair.b.lane != CUDA for row in failures(db, pair)]
        diff.suite_share = {}
        for pair in diff.pairs:
            suite, ran = (tests_run(db, side, pair.configs) for side in (pair.a, pair.b))
            if ran and suite:
                share = diff.suite_share[pair.name] = 100 * ran / suite
                beside = f", {share:.1f}% of the base's" if ran < suite else "; the base ran"
                diff.notes.append(f"{pair.name}: the PR ran {ran:,} tests{beside} {suite:,}")


def _without_cuda(db: sqlite3.Connection, pairs: Sequence[Pair]) -> Iterator[Notice]:
    for side in dict.fromkeys(side for pair in pairs for side in (pair.a, pair.b) if side.lane != CUDA):
        if not db.execute("select 1 from parity_summary where sha = ? and lane = ?", side).fetchone():
            yield Notice(NoticeKind.NOT_COMPARED, f"{side} has no CUDA results, so its gaps are unknown.", *side)

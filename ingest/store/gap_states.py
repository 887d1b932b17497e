"""What one commit says of a test as a gap. A pruned commit keeps this much, so that gap ages stay exact."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from enum import StrEnum
from functools import cache
from itertools import count, zip_longest

from parity.core.kinds import LossKind
from parity.core.words import CUDA, PASSED
from parity.ingest.job_reasons import ReasonKind
from parity.ingest.judge.lanes import lane_of, special_build
from parity.ingest.rules import Rules
from parity.ingest.store.histories import TEST, Entry, History, TestId, entries
from parity.ingest.store.names import SLOTS

_OTHER_BLOCKS = 0
_IN_HISTORY = "branch = :branch and lane = :lane and config = :config"


class State(StrEnum):
    GAP = "G"
    PASSED = "P"  # on the lane, so it is no gap
    NO_GAP = "N"
    LOST = "U"  # it may have been a gap, but its evidence was lost. That does not break a run.
    FORGOTTEN = "?"  # there was evidence, and it was pruned


def compared(db: sqlite3.Connection, history: History, position: int, later: bool) -> Iterator[Entry]:
    """Yields those of `entries` that can have gaps."""
    return (entry for entry in entries(db, history, position, later) if entry.cuda_id or entry.outdated)


def gaps(db: sqlite3.Connection, entry: Entry) -> set[TestId]:
    if not entry.pruned:
        sql = f"select {TEST} from _gaps where side_id = ?"
        return {test for (test,) in db.execute(sql, (entry.side_id,))}
    sql = f"""
        select t.block_id * {SLOTS} + t.slot
        from _pruned_states p cross join _state_lists l on l.id = p.list_id and instr(l.letters, :gap)
        cross join _tests t on t.block_id = p.block_id and substr(l.letters, t.slot + 1, 1) = :gap
        where p.side_id = :side
        union select {TEST} from _format_1_gap_runs where {_IN_HISTORY}
    """
    given = {**entry.history._asdict(), "side": entry.side_id, "gap": State.GAP}
    found = states(db, entry, [test for (test,) in db.execute(sql, given)])
    return {test for test, state in found.items() if state == State.GAP}


def states(db: sqlite3.Connection, entry: Entry, tests: Collection[TestId]) -> dict[TestId, str]:
    """Returns each test's State. One that the rules exclude is no gap."""
    blocks = {test // SLOTS for test in tests}
    if entry.outdated:
        found: dict[TestId, str] = dict.fromkeys(tests, State.FORGOTTEN)
    elif not entry.pruned:
        found = _states_of_verdicts(db, entry, tests, blocks)
    elif kept := _kept_letters(db, entry, blocks):
        found = {test: _letter(kept.get(test // SLOTS) or kept[_OTHER_BLOCKS], test % SLOTS) for test in tests}
    else:
        found = _states_left_by_format_1(db, entry, tests)
    sql = """
        select k.id from json_each(?) j cross join _blocks k on k.id = j.value
        cross join _classes c on c.id = k.class_id where c.excluded
    """
    excluded = {block for (block,) in db.execute(sql, (json.dumps(list(blocks)),))}
    return found | {test: State.NO_GAP for test in tests if test // SLOTS in excluded}


def _states_of_verdicts(
    db: sqlite3.Connection, entry: Entry, tests: Collection[TestId], blocks: set[int]
) -> dict[TestId, str]:
    """The stored gaps answer for most tests that are asked about. Only the others have their verdicts read."""
    sql = f"select {TEST} from _gaps where side_id = ? and block_id in (select value from json_each(?))"
    stored = {test for (test,) in db.execute(sql, (entry.side_id, json.dumps(list(blocks))))}
    found: dict[TestId, str] = dict.fromkeys(stored.intersection(tests), State.GAP)
    others, letters = [test for test in tests if test not in stored], _Letters(db)
    compared = _compared_blocks(db, entry.side_id, entry.cuda_id, {test // SLOTS for test in others})
    codes_of = {block: codes for block, *codes in compared}
    for test in others:
        state = letters.at(test % SLOTS, *codes_of[test // SLOTS])
        found[test] = State.NO_GAP if state == State.GAP else state  # only a baseline of another commit has the test
    return found


def last_passes(
    db: sqlite3.Connection, history: History, tests: Collection[TestId], first: int, last: int
) -> dict[TestId, tuple[int, str]]:
    """Returns the position and SHA of the last pass of each test that passed between these two positions."""
    sql = """
        select c.position, c.sha, coalesce(
            (select cast(codes as text) from _verdicts v cross join _lists l on l.id = v.list_id
             where (v.side_id, v.block_id) = (s.id, :block)),
            (select letters from _pruned_states p cross join _state_lists l on l.id = p.list_id
             where (p.side_id, p.block_id) = (s.id, :block) and c.pruned)
        ) as letters
        from _commits c cross join _sides s on (s.sha, s.lane, s.config) = (c.sha, :lane, :config)
        where c.branch = :branch and c.position between :first and :last
            and not (c.pruned and (c.sha, :lane) in (select sha, lane from _outdated_lanes))
        order by c.position desc
    """
    given = {**history._asdict(), "first": first, "last": last}
    by_block = defaultdict(set)
    for test in tests:
        by_block[test // SLOTS].add(test)
    found: dict[TestId, tuple[int, str]] = {}
    for block, pending in by_block.items():
        seen = None
        for position, sha, letters in db.execute(sql, given | {"block": block}):
            if letters and letters != seen:  # most commits repeat the one after
                seen = letters
                # A verdict's code for a pass is P too, in lower case when a 4-GPU job ran it.
                passed = {test for test in pending if letters[test % SLOTS :][:1].upper() == State.PASSED}
                found |= dict.fromkeys(passed, (position, sha))
                if not (pending := pending - passed):
                    break
    sql = f"""
        select {TEST} as test, passed_at, (
            select sha from _commits where branch = :branch and position = passed_at and pruned
        ) as sha
        from _format_1_gap_runs where {_IN_HISTORY} and passed_at between :first and :last
    """
    for test, position, sha in db.execute(sql, given):
        if sha and test in tests:
            found[test] = max(found.get(test, (0, "")), (position, sha))
    return found


def keep(db: sqlite3.Connection, sha: str) -> None:
    """Store the states of a commit that is about to lose its verdicts."""
    db.execute("delete from _outdated_lanes where sha = ?", (sha,))
    blocks = [block for (block,) in db.execute("select id from _blocks")]
    letters = _Letters(db)
    sql = "select id, cuda_id from _sides where sha = ? and lane != ? and position"
    for side_id, cuda_id in db.execute(sql, (sha, CUDA)).fetchall():
        # A test that has no name yet is absent on both sides. That rules a gap out only if CUDA's evidence is complete.
        default = State.FORGOTTEN if _lost_evidence(db, cuda_id) else State.NO_GAP
        kept = {block: letters.every_slot(*codes) for block, *codes in _compared_blocks(db, side_id, cuda_id, blocks)}
        kept = {block: text for block, text in kept.items() if text != default} | {_OTHER_BLOCKS: default}
        db.execute("delete from _pruned_states where side_id = ?", (side_id,))
        db.executemany(
            "insert or ignore into _state_lists (letters) values (?)", [(text,) for text in {*kept.values()}]
        )
        db.executemany(
            "insert into _pruned_states select ?, ?, id from _state_lists where letters = ?",
            [(side_id, block, text) for block, text in kept.items()],
        )


def collect_garbage(db: sqlite3.Connection) -> None:
    """The states of commits that were ingested again."""
    pruned_sides = "select s.id from _commits c cross join _sides s on s.sha = c.sha where c.pruned"
    if db.execute(f"delete from _pruned_states where side_id not in ({pruned_sides})").rowcount:
        db.execute("delete from _state_lists where id not in (select list_id from _pruned_states)")


def find_outdated_lanes(db: sqlite3.Connection, rules: Rules) -> None:
    """A pruned commit cannot be judged again, so its states hold only while the rules choose the same jobs."""

    @cache
    def moved(family: str, runner: str, config: str, lane: str, was_special: bool) -> set[str]:
        before = None if was_special else lane
        after = None if special_build(family, rules) else lane_of(family, runner, config, rules).name
        return set(filter(None, (before, after))) if before != after else set()

    sql = """
        select c.sha, coalesce(j.family, ''), coalesce(j.runner, ''), j.config, j.lane, e.reason_kind = ?
        from _commits c cross join _executions e on e.sha = c.sha cross join _jobs j on j.id = e.job_id
        where c.pruned and e.reason_kind not in (?, ?)
    """
    kinds = (ReasonKind.SPECIAL_BUILD, ReasonKind.VARIANT, ReasonKind.FOREIGN_RUN)
    outdated = {(sha, lane) for sha, *job in db.execute(sql, kinds) for lane in moved(*job)}
    sql = "select s.sha, s.lane, s.subset from _commits c cross join _sides s on s.sha = c.sha where c.pruned"
    for sha, lane, subset in db.execute(sql):
        if (sha, CUDA) in outdated or subset != (lane in rules.subset_lanes):
            outdated.add((sha, lane))
    db.execute("delete from _outdated_lanes")
    db.executemany("insert into _outdated_lanes values (?, ?)", outdated)


class _Letters:
    """Turns the verdict codes of a lane and of CUDA into states."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._statuses = dict(db.execute("select code, status from _codes").fetchall())
        sql = "select status_a, status_b, is_gap from _status_pairs where may_be_gap"
        self._pairs = {(own, cuda): State.GAP if is_gap else State.LOST for own, cuda, is_gap in db.execute(sql)}

    def at(self, slot: int, codes: bytes, absent: str | None, cuda_codes: bytes, cuda_absent: str | None) -> State:
        """Returns the test's state. `absent` is the status of a test that has no code."""
        own = self._statuses.get(codes[slot : slot + 1], absent)
        cuda = self._statuses.get(cuda_codes[slot : slot + 1], cuda_absent)
        return State.PASSED if own == PASSED else self._pairs.get((own, cuda), State.NO_GAP)

    def every_slot(self, codes: bytes, absent: str | None, cuda_codes: bytes, cuda_absent: str | None) -> str:
        """Returns a letter for each slot. The last letter stands for every slot that follows."""
        pairs = [*zip_longest(codes, cuda_codes), (None, None)]
        one_of_each = dict(zip(pairs, count()))
        letters = {pair: self.at(slot, codes, absent, cuda_codes, cuda_absent) for pair, slot in one_of_each.items()}
        return "".join(map(letters.__getitem__, pairs))


def _letter(letters: str, slot: int) -> str:
    return letters[min(slot, len(letters) - 1)]


def _compared_blocks(
    db: sqlite3.Connection, side_id: int | None, cuda_id: int | None, blocks: Collection[int]
) -> sqlite3.Cursor:
    """Returns each block's id, then for the lane and for CUDA its codes and the status of a test without one."""
    of_side = """
        coalesce((
            select codes from _verdicts v cross join _lists l on l.id = v.list_id where v.side_id = {0} and v.block_id = k.id
        ), x''),
        (select status from _absences where side_id = {0} and class_id = k.class_id)
    """
    sql = f"""
        select k.id, {of_side.format("?1")}, {of_side.format("?2")}
        from json_each(?3) j cross join _blocks k on k.id = j.value
    """
    return db.execute(sql, (side_id, cuda_id, json.dumps(list(blocks))))


def _kept_letters(db: sqlite3.Connection, entry: Entry, blocks: Collection[int]) -> dict[int, str]:
    sql = """
        select p.block_id, l.letters from json_each(?) j
        cross join _pruned_states p on p.side_id = ? and p.block_id = j.value cross join _state_lists l on l.id = p.list_id
    """
    return dict(db.execute(sql, (json.dumps([_OTHER_BLOCKS, *blocks]), entry.side_id)).fetchall())


def _states_left_by_format_1(db: sqlite3.Connection, entry: Entry, tests: Collection[TestId]) -> dict[TestId, str]:
    """Format 1 did not record which tests a loss hid, so beside a loss only a run's start and its last pass are sure."""
    lost_nothing = not (_lost_evidence(db, entry.side_id) or _lost_evidence(db, entry.cuda_id))
    sql = f"""
        select {TEST}, first, passed_at from _format_1_gap_runs
        where {_IN_HISTORY} and (:position between first and last or :position in (just_before, passed_at))
    """
    known: dict[TestId, str] = {}
    for test, first, passed_at in db.execute(sql, {**entry.history._asdict(), "position": entry.position}):
        if first <= entry.position:
            known[test] = State.GAP if lost_nothing or first == entry.position else State.LOST
        elif lost_nothing or passed_at == entry.position:
            known[test] = State.NO_GAP
    return {test: known.get(test, State.FORGOTTEN) for test in tests}


def _lost_evidence(db: sqlite3.Connection, side_id: int | None) -> bool:
    sql = "select 1 from _losses where side_id = ? and cause != ?"
    return bool(db.execute(sql, (side_id, LossKind.PRUNED)).fetchone())

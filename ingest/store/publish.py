"""Compute a commit's verdicts, losses and summaries from its stored evidence and the rules. Needs no network.

Call inside one transaction, so that readers see a commit's verdicts, losses and rollups change together.
"""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from parity.core.identity import verdict_config
from parity.core.kinds import LossKind
from parity.core.words import CUDA, DEFAULT, HEADLINE_CONFIGS, SKIPPED
from parity.ingest.job_reasons import Reason, ReasonKind
from parity.ingest.judge.configs import ConfigEvidence, LaneFacts, evidence_by_config
from parity.ingest.judge.evidence import FOREIGN_EVENTS, Execution, Loss
from parity.ingest.judge.lanes import NVIDIA, OTHER
from parity.ingest.judge.selection import Selection, select
from parity.ingest.parse.records import Outcome
from parity.ingest.rules import Rules, rules_in_force
from parity.ingest.store import failure_ages, gap_ages, renames
from parity.ingest.store.comparisons import compare
from parity.ingest.store.executions import expected_configs, load_executions
from parity.ingest.store.failures import store_failure_owners, store_other_failures
from parity.ingest.store.histories import History, entry_of, histories_of
from parity.ingest.store.listings import label_jobs, runs_against
from parity.ingest.store.lists import Lists
from parity.ingest.store.names import Names
from parity.ingest.store.packing import digest
from parity.ingest.store.skip_lists import SKIP_LIST_TABLES, store_skip_lists
from parity.ingest.store.verdicts import VERDICT_TABLES, VerdictWriter
from parity.queries import catalog

IMPORT = "import"
PER_TEST_TABLES = (*VERDICT_TABLES, *SKIP_LIST_TABLES, "_whole_files", "_moved_files", "_skipped_groups", "_gaps")
_PRECEDENCE = {kind: place for place, kind in enumerate(LossKind)}


class _Lane(NamedTuple):
    vendor: str
    selection: Selection


def publish(db: sqlite3.Connection, sha: str, anew: bool = False, lists: Lists | None = None) -> None:
    """Computes a commit, but only the lanes whose evidence or rules have changed, unless `anew`.

    The `lists` that stored its evidence spare reading the outcomes again.
    """
    if db.execute("select 1 from _executions where sha = ? and pruned and counted", (sha,)).fetchone():
        return  # its summaries say more than what is left of its evidence
    rules = rules_in_force(db)
    label_jobs(db, sha, rules)
    commit = db.execute("select * from _commits where sha = ?", (sha,)).fetchone()
    known = dict(db.execute("select lane, fingerprint from _lanes where sha = ?", (sha,)).fetchall())
    histories = histories_of(db, sha)
    changed = set()
    lanes, names, lists = _lanes(db, sha, rules), Names(db, rules), lists or Lists(db)
    for lane, (vendor, _) in lanes.items():
        by_config = _configs_of(db, sha, lane, lanes, rules)
        fingerprint = digest(
            repr(
                (by_config, commit["branch"], commit["position"], commit["kind"], commit["baseline_sha"], rules)
            ).encode()
        ).hex()
        if known.pop(lane, None) != fingerprint or anew or commit["pruned"]:
            changed.add(lane)
            _delete_lane(db, sha, lane)
            db.execute(
                "insert into _lanes (sha, lane, vendor, fingerprint) values (?, ?, ?, ?)",
                (sha, lane, vendor, fingerprint),
            )
            for evidence in by_config:
                _write_config(db, names, lists, commit, lane, evidence)
            store_other_failures(db, sha, lane, by_config)
    for lane in known:
        changed.add(lane)
        _delete_lane(db, sha, lane)
    if changed:
        db.execute("update _commits set pruned = 0 where sha = ?", (sha,))
        # Made after the first commit's names are in: building it is several times quicker than growing it.
        db.execute("create index if not exists _tests_name on _tests (name)")
        compare(db, sha, changed, rules)
        runs = runs_against(db, sha) if CUDA in changed else []
        for run in runs:  # before any ages, which must not meet a side whose CUDA is gone
            compare(db, run, [CUDA], rules)
        for run in runs:
            _refresh_histories(db, run, histories_of(db, run), {CUDA})
        _refresh_histories(db, sha, histories | histories_of(db, sha), changed)
    store_failure_owners(db, [sha], rules)


def _refresh_histories(db: sqlite3.Connection, sha: str, histories: set[History], changed: set[str]) -> None:
    """Brings ages and moves up to date, after these lanes of a commit have changed."""
    entries = [entry_of(db, history, sha) for history in sorted(histories) if changed & {history.lane, CUDA}]
    for entry in entries:
        if entry.history.lane != CUDA:
            gap_ages.refresh(db, entry)
        if entry.history.lane in changed:
            failure_ages.refresh(db, entry)
    renames.refresh(db, entries)


def _lanes(db: sqlite3.Connection, sha: str, rules: Rules) -> dict[str, _Lane]:
    """Returns the lanes that have run, each with the jobs that count. Stores each execution's reason."""
    sql = """
        select distinct j.lane, j.vendor, j.config, r.event
        from _runs r cross join _jobs j on j.run_id = r.id where r.sha = ? and j.lane not null and j.reason is null
    """
    jobs = [job for job in db.execute(sql, (sha,)) if job["event"] not in FOREIGN_EVENTS]
    vendors = {job["lane"]: job["vendor"] for job in jobs}
    with_unit_tests = {job["lane"] for job in jobs if verdict_config(job["config"], "") in HEADLINE_CONFIGS}
    by_lane = defaultdict(list)
    for execution in load_executions(db, sha, rules):
        by_lane[execution.lane].append(execution)
    lanes = {}
    for lane, executions in by_lane.items():
        imported = [execution for execution in executions if not execution.run]
        from_ci = [execution for execution in executions if execution.run]
        own = [execution for execution in from_ci if execution.run and execution.run.event not in FOREIGN_EVENTS]
        if own and (lane in with_unit_tests or any(execution.reported for execution in own)):
            lanes[lane] = _Lane(vendors.get(lane, OTHER), select(from_ci))
            _leave_out(db, imported, Reason(ReasonKind.OUTRANKED, "CI has results for this lane"))
        else:
            _store_reasons(db, select(from_ci))
            _leave_out(db, own, Reason(ReasonKind.NO_LANE, "its lane has no job of a headline config, and no result"))
            if imported:
                lanes[lane] = _Lane(IMPORT, select(imported))
    for _, selection in lanes.values():
        _store_reasons(db, selection)
    if any(vendor not in (IMPORT, OTHER) for vendor, _ in lanes.values()):
        lanes.setdefault(CUDA, _Lane(NVIDIA, select([])))
    return lanes


def _leave_out(db: sqlite3.Connection, executions: list[Execution], reason: Reason) -> None:
    _store_reasons(db, Selection({}, {execution.id: reason for execution in executions}))


def _store_reasons(db: sqlite3.Connection, selection: Selection) -> None:
    counted = selection.counted
    rows = [(execution in counted, *reason, execution) for execution, reason in selection.reasons.items()]
    db.executemany("update _executions set counted = ?, reason_kind = ?, reason = ? where id = ?", rows)


def _configs_of(
    db: sqlite3.Connection, sha: str, lane: str, lanes: dict[str, _Lane], rules: Rules
) -> list[ConfigEvidence]:
    vendor, selection = lanes[lane]
    subset = lane in rules.subset_lanes
    expected = [] if vendor in (IMPORT, OTHER) else expected_configs(db, sha, lane)
    elsewhere: dict[str, set[str]] = {}
    ignored = (OTHER,) if vendor == IMPORT else (OTHER, IMPORT)  # no import changes how CI's results are judged
    for other in (other for name, other in lanes.items() if name != lane and other.vendor not in ignored):
        for config, family in other.selection.chosen.items():
            for execution in (execution for execution in family.counted if execution.reported):
                elsewhere.setdefault(config, set()).update(execution.reported)
    expected = [config for config in expected if config == DEFAULT or not subset]
    beside_ci = vendor == IMPORT and CUDA in lanes and lanes[CUDA].vendor != IMPORT
    facts = LaneFacts(expected, subset, vendor == IMPORT, elsewhere, beside_ci)
    by_config = evidence_by_config(selection.chosen, facts)
    if vendor == OTHER:  # CPU, macOS and the like never make a commit incomplete
        for evidence in by_config:
            evidence.losses = [loss._replace(expected=False) for loss in evidence.losses]
    return by_config


def _delete_lane(db: sqlite3.Connection, sha: str, lane: str) -> None:
    ids = "select id from _sides where sha = ? and lane = ?"
    for table in (*PER_TEST_TABLES, "_other_failures", "_losses", "_tallies", "_summaries"):
        db.execute(f"delete from {table} where side_id in ({ids})", (sha, lane))
    for table in ("_sides", "_lanes"):
        db.execute(f"delete from {table} where sha = ? and lane = ?", (sha, lane))


def _write_config(
    db: sqlite3.Connection, names: Names, lists: Lists, commit: sqlite3.Row, lane: str, evidence: ConfigEvidence
) -> None:
    place = (commit["sha"], lane, evidence.config, commit["position"])
    side_id = db.execute(
        """
        insert into _sides (sha, lane, config, position, family, tie, subset, four_gpu, unchecked)
        values (?, ?, ?, ?, ?, ?, ?, ?, ?)
        """,
        (*place, evidence.family, evidence.tie, evidence.subset, evidence.four_gpu, evidence.unchecked),
    ).lastrowid
    assert side_id
    found = VerdictWriter(db, names, lists, side_id, evidence).write()
    store_losses(db, side_id, [*evidence.losses, *found])
    _store_explanations(db, names, lists, side_id, evidence)
    store_skip_lists(db, lists, side_id, evidence)
    catalog.run_script(db, "count_verdicts", side=side_id)


def store_losses(db: sqlite3.Connection, side_id: int, losses: Iterable[Loss]) -> None:
    db.executemany(
        f"insert into _losses (side_id, {', '.join(Loss._fields)}) values (?{', ?' * len(Loss._fields)})",
        [(side_id, *loss) for loss in sorted(dict.fromkeys(losses), key=lambda loss: _PRECEDENCE[loss.cause])],
    )


def _store_explanations(
    db: sqlite3.Connection, names: Names, lists: Lists, side_id: int, evidence: ConfigEvidence
) -> None:
    """Stores the files that are whole or have moved, and the classes and files that were skipped."""
    for table, files in (("_whole_files", evidence.whole_files), ("_moved_files", evidence.moved_files)):
        db.executemany(f"insert into {table} values (?, ?)", [(side_id, names.file_id(file)) for file in files])
    reasons = {(skip.test_file or "", skip.test_class): skip.message for skip in evidence.skipped_groups}
    rows = [
        (side_id, names.file_id(file), test_class, lists.outcome_id(Outcome(SKIPPED, reason or None)))
        for (file, test_class), reason in reasons.items()
    ]
    db.executemany("insert into _skipped_groups values (?, ?, ?, ?)", rows)

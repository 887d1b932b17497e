"""Write a commit's failed files and jobs, and the owners of its failures, once its verdicts are written."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence

from parity.ingest.judge.configs import ConfigEvidence
from parity.ingest.judge.gap_labels import ANY_REASON, Labeller, reason_key
from parity.ingest.judge.other_failures import Alert, other_failures
from parity.ingest.judge.signatures import signed
from parity.ingest.rules import Rules

# Most failures repeat from commit to commit, so each is named only once.
_FAILURES = """
    with sides as (select id from _sides where sha in (select value from json_each(?)))
    select n.test_file, n.test_class, n.test_name, coalesce(o.message, ''), o.cause
    from (select distinct block_id, slot, outcome_id from _alerts where side_id in sides and not flaky) a
    cross join _outcomes o on o.id = a.outcome_id
    cross join _names n on n.block_id = a.block_id and n.slot = a.slot
    union
    select coalesce(test_file, ''), '', '', coalesce(message, ''), cause from _unnamed_failures where side_id in sides
"""


def store_other_failures(db: sqlite3.Connection, sha: str, lane: str, by_config: Sequence[ConfigEvidence]) -> None:
    counted = {execution.id: execution for evidence in by_config for execution in evidence.counted}
    sql = """
        select s.config, n.test_file, n.test_class, n.test_name, not a.flaky, a.execution_id
        from _sides s cross join _alerts a on a.side_id = s.id
        cross join _names n on n.block_id = a.block_id and n.slot = a.slot
        where s.sha = ? and s.lane = ?
    """
    alerts = [Alert(*row) for row in db.execute(sql, (sha, lane))]
    sides = dict(db.execute("select config, id from _sides where sha = ? and lane = ?", (sha, lane)).fetchall())
    for failure in other_failures(list(counted.values()), alerts):
        # A distributed file may fail in a default job of a lane that has no distributed results.
        if side_id := sides.get(failure.config) or sides.get(counted[failure.execution_id].config):
            signature, cause = signed(failure.message)
            row = (side_id, *failure[1:], signature.id, cause)
            db.execute("insert into _other_failures values (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def store_failure_owners(db: sqlite3.Connection, shas: Sequence[str], rules: Rules) -> None:
    if not rules.owners:
        return
    labeller, owned = Labeller(rules), []
    for file, test_class, name, message, exception in db.execute(_FAILURES, (json.dumps(shas),)).fetchall():
        # A failure has no skip message, so its reason is the one that its name gives.
        reason = reason_key(labeller.label(file, test_class, name, None).reason or ANY_REASON)
        by_text = (labeller.owners(file, test_class, name, text) for text in {message, exception or message})
        if fitting := [rule for found in by_text if (rule := found.get(reason) or found.get(ANY_REASON))]:
            rule = min(fitting, key=rules.owners.index)
            owned.append((name, test_class, file, message, rule.assignee, rule.id))
    db.executemany("insert or replace into _failure_owners values (?, ?, ?, ?, ?, ?)", owned)

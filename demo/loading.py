"""Fill a database with the synthetic commits, through the real ingest."""

from __future__ import annotations

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from parity.core.errors import ParityError
from parity.core.progress import Progress
from parity.demo.checkout import blame_demo
from parity.demo.server import Fake
from parity.demo.story import PR, synthetic_world
from parity.ingest import database
from parity.ingest.ci.downloads import Request
from parity.ingest.ci.ingester import ingester
from parity.ingest.ci.refs import targets_of
from parity.ingest.database import reading, writing
from parity.ingest.store.restating import change_rules
from parity.ingest.workers import workers
from parity.questions.gaps.filters import State
from parity.questions.scope.lookup import Test
from parity.triage import store
from parity.triage.entries import ASSIGNEE, COMMENTS, EVERY_CONFIG, REVIEW_BY, STATE, TICKET, Edit, stamp

REPO = "example/synthetic"
_RULES = """\
[[owners]]
assignee = "linalg-team"
reason = "Linalg"

[[owners]]
assignee = "attention-team"
file = "test_transformers"

[[owners]]
assignee = "distributed-team"
file = "distributed.*"
"""


def load_demo(path: Path, progress: Progress) -> list[str]:
    """Replaces an earlier demo, and no other database. Returns the SHAs of the branch, oldest first."""
    if database.check(path):
        with reading(path) as db:
            if db.execute("select 1 from commits where title is null or title not like '[synthetic]%'").fetchone():
                raise ParityError(f"{path} holds results of your own. Give the demo another --db.")
        for suffix in ("", "-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
    world = synthetic_world()
    world.repo = REPO
    line = [commit.sha for commit in world.commits if commit.branch]
    with (
        workers() as pool,
        Fake(world) as fake,
        patch.dict(os.environ, fake.environment),
        ingester(path, REPO, Request(), progress, pool) as run,
    ):
        for refs, pr in ((line, None), ([], PR)):
            for target in targets_of(run.services, refs, pr, Request(), run.rules):
                run.ingest(target)
    blame_demo(path, line, progress)
    _add_triage(path)
    return line


def _add_triage(path: Path) -> None:
    with writing(path) as db, TemporaryDirectory() as scratch:  # the demo leaves no triage file behind
        change_rules(db, _RULES, lambda *_: None)
        with store.merged(db, Path(scratch, "triage.jsonl")) as both:
            for file, values in _triage().items():
                sql = "select distinct test_file, test_class, test_name from gaps where test_file = ?"
                for test in map(Test._make, db.execute(sql, (file,)).fetchall()):
                    for field, value in values.items():
                        both.entries.apply(Edit(test, field, EVERY_CONFIG, value), stamp())


def _triage() -> dict[str, dict[str, str]]:
    """Returns the demo's triage values, by test file."""
    today = datetime.now(UTC).date()
    return {
        "test_linalg": {STATE: State.IN_PROGRESS.value, TICKET: "DEMO-12", REVIEW_BY: str(today + timedelta(days=10))},
        "test_transformers": {
            STATE: State.BLOCKED.value,
            TICKET: "DEMO-7",
            REVIEW_BY: str(today - timedelta(days=3)),
            COMMENTS: "Waits for custom masks in the attention kernels",
        },
        "test_matmul_cuda": {
            STATE: State.WONT_FIX.value,
            ASSIGNEE: "gemm-team",
            COMMENTS: "CUTLASS runs only on NVIDIA",
        },
    }

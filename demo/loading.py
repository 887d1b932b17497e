"""Fill a database with the synthetic commits, through the real ingest, and write a checkout that has their skips."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from parity.core.errors import ParityError
from parity.core.progress import Progress
from parity.demo.nightlies import BRANCH, url_of
from parity.demo.server import Fake
from parity.demo.story import PR, synthetic_world
from parity.ingest import database
from parity.ingest.ci.downloads import Request
from parity.ingest.ci.ingester import ingester
from parity.ingest.ci.refs import targets_of
from parity.ingest.database import reading, writing
from parity.ingest.local.importer import store_import
from parity.ingest.outside.runs import address_of, read_run
from parity.ingest.store.restating import change_rules
from parity.ingest.workers import workers
from parity.queries.connection import Row, rows
from parity.queries.database import transaction
from parity.questions.gaps.filters import State
from parity.questions.scope.lookup import Test
from parity.source import blaming
from parity.source.checkout import git, opened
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
_TODAY = datetime.now(UTC).date()
_TRIAGE: dict[str, dict[str, str]] = {
    "test_linalg": {STATE: State.IN_PROGRESS.value, TICKET: "DEMO-12", REVIEW_BY: str(_TODAY + timedelta(days=10))},
    "test_transformers": {
        STATE: State.BLOCKED.value,
        TICKET: "DEMO-7",
        REVIEW_BY: str(_TODAY - timedelta(days=3)),
        COMMENTS: "Waits for custom masks in the attention kernels",
    },
    "test_matmul_cuda": {STATE: State.WONT_FIX.value, ASSIGNEE: "gemm-team", COMMENTS: "CUTLASS runs only on NVIDIA"},
}
_MARK = "SYNTHETIC"  # a file by which the folder is known to be ours
# A line that ends in "  @5" is there from the story's commit 5 on, and one that ends in "  @5-10" until commit 10.
_WHEN = re.compile(r"(.*)  @(\d+)(?:-(\d+))?")


def load_demo(path: Path, progress: Progress) -> list[str]:
    """Replaces an earlier demo, and no other database. Returns the SHAs of the branch, oldest first."""
    if database.check(path):
        with reading(path) as db:
            if db.execute("select 1 from commits where title is null or title not like '[synthetic]%'").fetchone():
                raise ParityError(f"{path} holds results of your own. Give the demo another --db.")
        for suffix in ("", "-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
    world, nightlies = synthetic_world()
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
        for label, nightly in nightlies.items():
            commit, lanes = read_run(address_of(url_of(nightly)), label, None, path, pool, progress)
            with transaction(run.db):
                store_import(run.db, commit, lanes, may_drop=False, baseline=line[-2], branch=BRANCH)
    _add_checkout(path, line, progress)
    _add_triage(path)
    return line


def _add_triage(path: Path) -> None:
    with writing(path) as db, TemporaryDirectory() as scratch:  # the demo leaves no triage file behind
        change_rules(db, _RULES, lambda *_: None)
        with store.merged(db, Path(scratch, "triage.jsonl")) as both:
            for file, values in _TRIAGE.items():
                sql = "select distinct test_file, test_class, test_name from gaps where test_file = ?"
                for test in map(Test._make, db.execute(sql, (file,)).fetchall()):
                    for field, value in values.items():
                        both.entries.apply(Edit(test, field, EVERY_CONFIG, value), stamp())


def checkout_of(path: Path) -> Path:
    return path.with_name(f"{path.stem}-checkout")


def _add_checkout(path: Path, line: Sequence[str], progress: Progress) -> None:
    """Writes the checkout beside the database, and stores the sites of every commit. `line` is the branch's SHAs."""
    folder = checkout_of(path)
    if folder.exists() and not (folder / _MARK).is_file():
        raise ParityError(f"{folder} is not the demo's checkout, so it is left alone. Give the demo another --db.")
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in _files(len(line) - 1).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    with writing(path) as db:
        commits = rows(db, "select * from commits order by pr is not null, position")
        with suppress(ParityError):  # without git, the files of the last commit stand in
            _write_history(folder, commits)
        for commit in commits:
            with opened(folder, commit["sha"]) as checkout:
                if checkout.sha or commit["sha"] == line[-1]:
                    blaming.blame(db, commit["sha"], checkout, progress)


def _files(number: int) -> dict[str, str]:
    """Returns the checkout's files as of one of the story's commits, which count from 0."""
    files = {_MARK: "`parity demo` made this folder, and may replace it. None of it is PyTorch's.\n"}
    for part in Path(__file__).with_name("checkout.txt").read_text(encoding="utf-8").split("=== ")[1:]:
        path, *lines = part.rstrip().split("\n")
        timed = ((line, _WHEN.fullmatch(line)) for line in lines)
        files[path] = "".join(
            f"{when[1] if when else line}\n"
            for line, when in timed
            if not when or int(when[2]) <= number <= int(when[3] or number)
        )
    return files


def _write_history(folder: Path, commits: Sequence[Row]) -> None:
    """The story's SHAs are made up, so git is told that each stands for a real commit."""
    stream = []
    for number, commit in enumerate(commits):
        time = int(datetime.fromisoformat(commit["committed_at"]).timestamp())
        message = f"{commit['title']} (#{commit['pr'] or 901 + number})"
        stream += [f"commit refs/heads/{commit['branch'] or 'pr'}", f"mark :{number + 1}"]
        stream += [f"committer Synthetic Author <demo@example.invalid> {time} +0000", _data(message)]
        if number > 0:
            stream.append(f"from :{number}")
        stream += [f"M 100644 inline {path}\n{_data(text)}" for path, text in _files(number).items()]
        stream += [f"reset refs/replace/{commit['sha']}", f"from :{number + 1}"]
    git(folder, "init", "--quiet")
    git(folder, "fast-import", "--quiet", input="\n".join([*stream, ""]).encode())
    git(folder, "symbolic-ref", "HEAD", f"refs/heads/{commits[0]['branch']}")
    git(folder, "reset", "--quiet")


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}"

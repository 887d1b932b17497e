"""What is stored, as it is shown after an ingest or import, or when asked."""

from __future__ import annotations

import shlex
import sqlite3
from collections.abc import Sequence
from dataclasses import replace

from parity.core import terminal
from parity.core.kinds import LossKind
from parity.core.words import CUDA, short
from parity.queries.connection import Row, rows
from parity.questions import losses, notices
from parity.questions.answers import Answer, Detailed
from parity.questions.listings import COMMIT_COLUMNS, LANE_COLUMNS
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.render.document import Document, Section, Table, csv_of
from parity.render.failures import opening
from parity.render.listings import rows_document
from parity.render.printing import print_document
from parity.render.wording import heading, lane_text

_SIGNATURES = 3  # above the list of commits


def print_stored(db: sqlite3.Connection, sha: str, lanes: Sequence[str] = (), configs: Sequence[str] = ()) -> bool:
    """Prints each lane's figures. Returns whether the commit is incomplete, for these lanes and configs."""
    found = rows(db, "select * from lanes where sha = :sha order by lane != 'cuda', lane", sha=sha)
    shown = lanes or commits.usual_lanes(db, sha)
    found = [lane for lane in found if lane["lane"] in shown]
    compared = ["gaps", "unknown", "AGREE"] if any(lane["gaps"] is not None for lane in found) else []
    table = Table.of(map(_lane_line, found), ["lane", "tests", "failed", "flaky", *compared, "evidence"])
    sides, borrowed = [Side(sha, lane["lane"]) for lane in found], commits.cuda_of(db, sha).sha != sha
    lost = notices.of_losses(loss for side in sides for loss in losses.losses_of(db, side, configs, borrowed))
    said = [*notices.unchecked_jobs(db, sha, lanes), *notices.of_commit(db, sha, lanes), *lost]
    said += notices.partial_imports(db, [Side(sha, lane) for lane in shown])
    said += [notice for side in sides for notice in notices.of_baseline(db, side, configs)]
    print_document(Document(heading(commits.commit(db, sha)), [table], notices=said))
    return bool(lost) or bool(commits.commit(db, sha)["pruned"])


def commits_document(answer: Detailed[Answer | None]) -> Document:
    table = Table.of(map(_brief, answer), ["sha", "committed", "on", "evidence", "failed", "lanes (AGREE)", "title"])
    red = answer.details
    layout = [*opening(red, red[0]["sha"], _SIGNATURES), Section("Commits", [table])] if red else [table]
    flat = (commit | lane for commit in answer for lane in commit["lanes"] or [dict.fromkeys(LANE_COLUMNS)])
    return replace(rows_document(answer, "", layout), csv=csv_of(flat, [*COMMIT_COLUMNS, *LANE_COLUMNS]))


def jobs_document(answer: Answer) -> Document:
    shown = [
        job | {"counted": bool(job["counted"]), "shard": job["shard"] and f"{job['shard']}/{job['total']}"}
        for job in answer
    ]
    return _listing(answer, shown, "lane config shard counted conclusion runner_name reason name url", "no job matches")


def losses_document(answer: Answer) -> Document:
    harmless = {"remedy": "None needed: it hides no test that CUDA ran."}
    shown = [
        loss | harmless if loss["cause"] == LossKind.ENDED_EARLY and not loss["expected"] else loss for loss in answer
    ]
    return _listing(answer, shown, "lane config cause tests job_id detail remedy", "no loss is recorded")


def incidents_document(answer: Answer) -> Document:
    return _listing(answer, answer, "lane config shard kind test_file test_name message", "no incident is recorded")


def suggest_next(db: sqlite3.Connection, sha: str, db_option: str = "", lane: str | None = None) -> None:
    commit, name = commits.commit(db, sha), shlex.quote(short(sha))
    lanes = commits.lanes_of(db, sha)
    sql = "select sha from commits where branch = ? and position < ? order by position desc limit 1"
    asked = f" --lane {lane}" if lane in commits.lanes_aside(db, sha) else ""
    steps = [f"parity report {name}{asked}"] if commits.has_cuda(db, sha) and lanes != [CUDA] else []
    if commit["kind"] == "pr" and commit["base_sha"]:
        steps.append(f"parity diff --pr {commit['pr']}")
    elif before := db.execute(sql, (commit["branch"], commit["position"])).fetchone():
        steps.append(f"parity diff {short(before[0])} {name}")
    elif commit["kind"] == "import":
        steps.append(f"parity diff OTHER@LANE {shlex.quote(f'{short(sha)}@{lanes[0]}')}")
    terminal.say("  |  ".join(f"{step}{db_option}" for step in [*steps, "parity serve"]), "next", "dim")


def _listing(answer: Answer, shown: Sequence[Row], brief: str, nothing: str) -> Document:
    """Returns a document with the answer as it is for programs, and `shown` in the `brief` columns for people."""
    document = rows_document(answer, "", [Table.of(shown, brief.split(), limit=None)], nothing)
    return replace(document, notes=[heading(answer.commit or {}), *document.notes])


def _brief(commit: Row) -> Row:
    lanes = [lane for lane in commit["lanes"] if lane["lane"] != CUDA] or commit["lanes"]
    return commit | {
        "committed": (commit["committed_at"] or "")[:16].replace("T", " "),
        "on": commit["branch"] or (f"PR {commit['pr']}" if commit["pr"] else commit["kind"]),
        "lanes (AGREE)": ", ".join(
            CUDA if lane["lane"] == CUDA else f"{lane['lane']} {lane_text(lane)}" for lane in lanes
        ),
        # A sum would count a test once for each lane.
        "failed": ", ".join(f"{lane['failed']} on {lane['lane']}" for lane in lanes if lane["failed"]) or None,
    }


def _lane_line(lane: Row) -> Row:
    return lane | {
        "gaps": None if lane["agree_pct"] is None else lane["gaps"],  # with nothing to compare, 0 would be a claim
        "AGREE": lane_text(lane),
        "evidence": "complete" if lane["complete"] else "incomplete",
    }

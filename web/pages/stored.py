"""The Data tab: the stored commits, a commit's jobs, and one job."""

from __future__ import annotations

from markupsafe import Markup

from parity.core.errors import NotFound, ParityError
from parity.core.words import CUDA, short
from parity.questions import listings, notices
from parity.questions.history import NO_BRANCH
from parity.questions.scope import commits, neighbours, scopes
from parity.render.wording import lane_text
from parity.web import cells
from parity.web.page import Context, Page, Table, saved, view


def stored_commits(page: Page) -> Context:
    branches, branch = neighbours.branches(page.db), page.get("branch", commits.default_branch(page.db))
    page.lane = page.get("lane") or None  # for the links to keep
    return {
        "branch": branch,
        "branches": page.choices("branch", branches, branch),
        "history": _commits(page, "history", branch, "", size=50) if branches or page.get("branch") else None,
        "others": _commits(page, "others", NO_BRANCH, "place: Kind, ", size=25),
    }


def _commits(page: Page, key: str, branch: str, more_columns: str, size: int) -> Table:
    """Returns a table of commits, with a column for each lane's AGREE %."""
    columns = f"sha: Commit, {more_columns}committed_at: Time (UTC), title, evidence"
    answer = listings.stored_commits(page.db, branch, page.rows_needed(key, size))
    source = saved("commits_of_a_branch", branch=None if branch == NO_BRANCH else branch)
    table = page.table_of(key, answer, columns, source, size, count=False)
    lane_columns = {f"{lane} agree": lane for lane in commits.stored_lanes(page.db) if lane != CUDA}
    table.columns |= lane_columns
    for row in table.rows:
        row["place"] = f"PR {row['pr']}" if row["pr"] else row["kind"]
        row["committed_at"] = row["committed_at"] or row["ingested_at"]
        if row["evidence"] not in ("complete", "pruned"):
            row["evidence"] = Markup("<b>{}</b>").format(row["evidence"])
        row |= dict.fromkeys(lane_columns)
        for lane in row["lanes"]:
            row[f"{lane['lane']} agree"] = cells.link(page.mount.commit(row["sha"], lane["lane"]), lane_text(lane))
    return table


def jobs(page: Page) -> Context:
    scope = page.choose(scopes.LISTING)
    filters = (bool(page.number("all", 0, most=1, least=0)), page.get("counted"), page.get("reason"))
    answer = listings.jobs(page.db, scope, *filters)
    columns = "job_id: Job, name, attempt, conclusion, seconds: Took, counted: Counts, reason: Why not, lost: Lost"
    source = saved("jobs_of_a_commit", **listings.job_filters(scope, *filters))
    table = page.table_of("jobs", answer, columns, source, size=100)
    for row in table.rows:
        row["job_id"], row["lost"] = row["id"], answer.summary["lost"][row["id"]]
        row["reason"] = None if row["counted"] else row["reason"]
    every = page.rows(view("jobs", "lane, config", sha=scope.sha))
    lane_names, config_names = (sorted({job[key] for job in every if job[key]}) for key in ("lane", "config"))
    return {
        "lanes": page.choices("lane", lane_names, page.lane, every="all"),
        "configs": page.choices("config", config_names, page.get("config"), every="all"),
        "jobs": table,
        "empty": "No job matches." if every else f"{short(scope.sha)} has no CI jobs. An import has none.",
    }


def job(page: Page) -> Context:
    if not page.get("id"):
        raise ParityError("the address names no job. Add ?id= and the job's number, or follow a link from a commit.")
    number = page.number("id", 0, most=commits.LARGEST_NUMBER)
    if not (found := page.rows(view("jobs", id=number))):
        raise NotFound(f"no job {number} in the database. Ingest its commit, or see a stored commit's jobs.")
    job, why = found[0], saved("why_did_this_job_not_count", job=number)
    sha, original = job["sha"], job["original_job_id"] or number  # a clone has its original's results
    page.arguments |= {"sha": sha} | ({"lane": job["lane"]} if job["lane"] in commits.lanes_of(page.db, sha) else {})
    page.show(sha, page.get("lane") or None)
    losses = page.rows(view("losses", sha=sha, job_id=original))
    lost = notices.of_losses(loss for loss in losses if loss["expected"] or loss["tests"])
    page.notices += notices.of_commit(page.db, sha, page.listed("lane"))
    incidents = view("incidents", sha=sha, job_id=original)
    files = page.table(saved("files_of_a_job", job=number), "test_file: File, results, seconds: Test time", "files")
    return {
        "job": job | page.rows(why)[0],
        "lost": lost,
        "source": why.source(page.mount),
        "incidents": page.table(incidents, "kind, test_file: File, test_name: Test, message, lines: Log"),
        "files": files.drawing("seconds"),
    }

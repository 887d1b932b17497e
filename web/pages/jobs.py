"""A commit's jobs, and one job."""

from __future__ import annotations

from parity.core.errors import NotFound, ParityError
from parity.core.words import short
from parity.questions import listings, notices
from parity.questions.scope import commits, scopes
from parity.web.page import Context, Page
from parity.web.tables import saved, view


def jobs(page: Page) -> Context:
    scope = page.choose(scopes.LISTING)
    filters = (bool(page.number("all", 0, most=1, least=0)), page.get("counted"), page.get("reason"))
    answer = listings.jobs(page.db, scope, *filters)
    page.notices += answer.notices
    shown = (
        job
        | {
            "job_id": job["id"],
            "reason": None if job["counted"] else job["reason"],
            "lost": answer.summary["lost"][job["id"]],
        }
        for job in answer
    )
    columns = "job_id: Job, name, attempt, conclusion, seconds: Took, counted: Counts, reason: Why not, lost: Lost"
    source = saved("jobs_of_a_commit", **listings.job_filters(scope, *filters))
    every = page.rows(view("jobs", "lane, config", sha=scope.sha))
    lane_names, config_names = (sorted({job[key] for job in every if job[key]}) for key in ("lane", "config"))
    return {
        "lanes": page.choices("lane", lane_names, page.lane, every="all"),
        "configs": page.choices("config", config_names, page.get("config"), every="all"),
        "jobs": page.table_of("jobs", shown, columns, source, size=100),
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

"""Download one run, and turn it into the jobs that the importer stores."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from functools import partial
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.progress import Progress
from parity.core.words import DEFAULT
from parity.ingest import database
from parity.ingest.judge.lanes import lane_named
from parity.ingest.local.grouping import LocalJob, jobs_of, one_job
from parity.ingest.outside.planning import Plan, Planner, TestJob, is_about_tests
from parity.ingest.parse.archives import Route
from parity.ingest.parse.last_words import THE_JOB
from parity.ingest.reading import Broken, Item, LogFile, Report, read_file
from parity.ingest.rules import read_tables, rules_of
from parity.ingest.store.listings import CommitRow
from parity.ingest.upstream.github import GitHub
from parity.ingest.upstream.http import CONNECTIONS
from parity.ingest.upstream.records import Artifact, Job
from parity.ingest.upstream.services import Services, understood
from parity.ingest.workers import Threads, Workers
from parity.queries.connection import setting

# Its host is never asked anything: every request goes to GITHUB_API_URL.
_URL = re.compile(
    r"(?:https?://)?[^/\s]+/(?P<repo>[\w-][\w.-]*/[\w.-]*\w[\w.-]*)/actions/runs/(?P<id>[0-9]{1,18})"
    r"(?:/attempts/(?P<attempt>[1-9][0-9]{0,3}))?(?:/jobs?/[0-9]+|/workflow|/usage)?/?(?:[?#].*)?",
    re.ASCII,
)
# 2.13.0a0+rocm7.14.0a20260602, 2.10.0a0+devrocm7.11.0.dev0
_VERSIONS = re.compile(r"(?P<torch>\d+\.\d[\w.]*)\+[\w.]*?rocm(?P<rocm>\d[\w.]*\w)")


class Address(NamedTuple):
    repo: str
    id: int
    attempt: int | None

    def __str__(self) -> str:
        return f"run {self.id} of {self.repo}"


class Read(NamedTuple):
    """What one artifact or log held, or why it could not be had."""

    items: Sequence[Item] = ()
    problem: str | None = None


Downloads = Mapping[Artifact | Job, Read]


def address_of(url: str) -> Address:
    if not (match := _URL.fullmatch(url.strip())):
        raise ParityError(
            "that is not the address of a run. Give one like https://github.com/OWNER/NAME/actions/runs/NUMBER"
        )
    return Address(match["repo"], int(match["id"]), int(match["attempt"]) if match["attempt"] else None)


def read_run(
    address: Address, label: str, lane: str | None, db: Path, pool: Workers, progress: Progress
) -> tuple[CommitRow, dict[str, list[LocalJob]]]:
    """Returns the run's row and each lane's jobs. Raises unless they give a verdict."""
    tables = read_tables(_own_rules(db))
    rules, repo = rules_of(tables), address.repo.lower()
    namings = [naming for naming in tables["repositories"] if naming.get("repo", repo).lower() == repo]
    services = Services(address.repo, progress.tell)
    github = services.github
    if not github.has_token:
        raise ParityError("GitHub gives a run's artifacts and logs only to a token. Set GITHUB_TOKEN, and try again.")
    try:
        with understood():
            run, title = github.run(address.id)
            if (attempt := address.attempt or run.attempt) > run.attempt:
                raise ParityError(f"{address} has no attempt {attempt}: its last is {run.attempt}. Check the address.")
            planner = Planner(rules, namings, attempt, lane and lane_named(lane, rules), progress.tell)
            plan = planner.plan(github.jobs(run.id, {})[0], github.uploads(run.id))
        _check_plan(address, plan, finished=run.status == "completed")
        got = _download(github, plan.artifacts, pool, progress, plan.loose)
        if not any(isinstance(item, Report) for read in got.values() for item in read.items):
            raise _no_junit(address, got)
        got |= _download(github, [job for job in plan.jobs if job.status == "completed"], pool, progress)
    finally:
        services.stop()
    lanes = {
        lane: _loose_jobs(plan, got) if plan.loose else [_named_job(each, got) for each in own]
        for lane, own in plan.lanes.items()
    }
    if not any(job.gives_verdicts for jobs in lanes.values() for job in jobs):
        raise _no_junit(address, got)
    versions = found.groupdict() if (found := _VERSIONS.search(title)) else {}
    row = CommitRow(label, "import", committed_at=run.created_at, title=title)
    return row._replace(torch_version=versions.get("torch"), rocm_version=versions.get("rocm")), lanes


def _own_rules(path: Path) -> str:
    if not database.check(path):
        return ""
    with database.reading(path) as db:
        return setting(db, "own_rules") or ""


def _check_plan(address: Address, plan: Plan, finished: bool) -> None:
    if not plan.artifacts:
        step = "Check that it ran tests, and uploaded their reports." if finished else "Try again when it has finished."
        raise ParityError(f"{address} has no artifact that could hold JUnit. {step}")
    if all(artifact.expired for artifact in plan.artifacts):
        raise ParityError(f"the artifacts of {address} have expired, and GitHub has deleted them. Take a newer run.")
    if "" in plan.lanes:
        raise ParityError("the table of aliases does not know this run's GPU. Name its lane with --lane.")


def _no_junit(address: Address, got: Downloads) -> ParityError:
    read = {each.name: own.problem for each, own in got.items() if isinstance(each, Artifact)}
    seen = [f"{name}: {problem or 'none in it'}" for name, problem in sorted(read.items(), key=lambda it: not it[1])]
    return ParityError(f"no JUnit result could be had from {address} ({'; '.join(seen[:3])}). Check the run.")


def _download(
    github: GitHub, wanted: Sequence[Artifact | Job], pool: Workers, progress: Progress, loose: bool = False
) -> dict[Artifact | Job, Read]:
    def fetch(each: Artifact | Job) -> Read:
        if isinstance(each, Job):
            path, route = pool.scratch / f"log-{each.id}", (f"{each.id}.log",)
            problem = github.download_log(each.id, path)
        else:
            path, route = pool.scratch / f"artifact-{int(each.location)}", (f"{each.name.removesuffix('.zip')}.zip",)
            problem = "expired" if each.expired else github.download_artifact(each.location, path)
        # Digests tell a copy of a report, where no rule says whose an artifact is.
        items = [] if problem else pool.run(partial(read_file, path, route, digests=loose))
        path.unlink(missing_ok=True)
        if items and isinstance(items[0], Broken) and items[0].route == route:
            return Read(problem=items[0].problem)
        return Read(items, problem)

    threads = Threads(max(CONNECTIONS, pool.size))
    largest_first = sorted(wanted, key=lambda each: -(getattr(each, "size", 0) or 0))
    futures = {each: threads.submit(fetch, each) for each in largest_first}
    try:
        for done, future in enumerate(as_completed(futures.values()), 1):
            future.result()
            progress.step("reading the run", done, len(futures))
    finally:
        for future in futures.values():
            future.cancel()
    return {each: futures[each].result() for each in wanted}


def _path_of(route: Route) -> str:
    return "/".join(route[1:] or route)


def _named_job(planned: TestJob, got: Downloads) -> LocalJob:
    job, artifacts = planned.job, [got[artifact] for artifact in planned.artifacts]
    uploaded = [item for read in artifacts for item in read.items]
    log = got.get(job, Read()).items
    # The job's own log holds all that the logs among its reports do, and how it ended.
    items = [item for item in uploaded if not isinstance(item, LogFile)] + [*log]
    local = one_job(job.name, planned.config, planned.shard, items, _path_of)
    problem = next((read.problem for read in artifacts if read.problem), None if artifacts else "it uploaded none")
    return _ended(local, job, problem)


def _ended(local: LocalJob, job: Job, problem: str | None) -> LocalJob:
    words = local.log and job.conclusion != "success" and local.log.last_words.get(THE_JOB)
    local.conclusion = job.conclusion
    if job.status != "completed":
        local.problem = "the job has not finished"
    else:
        local.problem = f'{problem}, and its log ends: "{words}"' if problem and words else problem
    return local


def _loose_jobs(plan: Plan, got: Downloads) -> list[LocalJob]:
    """Returns the jobs as an import of these files has them. One that ended badly with no test in its log is lost."""
    logs = {job: got.get(job, Read()).items for job in plan.jobs}
    tested = [job for job, own in logs.items() if any(isinstance(it, LogFile) and it.log.recognised for it in own)]
    uploaded = [item for artifact in plan.artifacts for item in got[artifact].items]
    items = [item for item in uploaded if not (tested and isinstance(item, LogFile))]
    jobs = jobs_of([*items, *(item for job in tested for item in logs[job])], (), None, None, "/".join)
    for artifact in plan.artifacts:
        if problem := got[artifact].problem:
            jobs.append(LocalJob(artifact.name, DEFAULT, problem=problem))
    for job, log in logs.items():
        cut_short = job.conclusion not in ("success", "failure")
        silent = job.conclusion == "failure" and job not in tested
        if (cut_short or silent) and (job in tested or is_about_tests(job.name)):
            jobs.append(_ended(one_job(job.name, DEFAULT, None, log, _path_of), job, "no artifact is known to be its"))
    return jobs

"""Turn what a user names into commits upstream."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.words import DEFAULT, HEADLINE_CONFIGS, plural, short
from parity.ingest.ci.downloads import Request
from parity.ingest.judge.evidence import FOREIGN_EVENTS, is_pr_run
from parity.ingest.judge.lanes import lane_of, special_build
from parity.ingest.parse.job_names import NORMAL, read_run
from parity.ingest.rules import Rules
from parity.ingest.store.listings import CommitRow
from parity.ingest.upstream.records import Job, PullRequest, WorkflowRun
from parity.ingest.upstream.services import Services, understood

TRUNK = "trunk.yml"
_GREEN_COMMITS_TRIED = 50
_USUAL_AMONG = 8  # a config that this many commits with the lane's main one all lack is not usual
_ONE_PAGE = 100  # runs

_LaneConfig = tuple[str, str]


class Target(NamedTuple):
    sha: str
    branch: str | None = None  # that it was found on
    pull: PullRequest | None = None
    optional: bool = False  # a PR's base, which may have no runs


def targets_of(services: Services, refs: Sequence[str], pr: int | None, request: Request, rules: Rules) -> list[Target]:
    """Returns the commits that the refs name. All are resolved first, so that a mistyped one changes nothing."""
    with understood():
        if pr:
            pull = services.github.pull_request(pr, services.main_branch)
            return [Target(pull.head_sha, pull=pull), Target(pull.base_sha, optional=True)]
        return list(
            {target.sha: target for target in (_target(services, ref, request, rules) for ref in refs)}.values()
        )


def _target(services: Services, ref: str, request: Request, rules: Rules) -> Target:
    if ref.lower() == "latest":
        return Target(_latest(services, request, rules), services.main_branch)
    sha = services.github.resolve(ref)
    return Target(sha, None if sha.startswith(ref.lower()) or ref == "HEAD" else ref)


def describe(services: Services, target: Target, runs: Sequence[WorkflowRun]) -> CommitRow:
    """Returns a commit's row. Its runs say which branch or PR it belongs to."""
    commit = services.github.commit(target.sha)
    row = CommitRow(
        commit.sha, "branch", parent_sha=commit.parent_sha, committed_at=commit.committed_at, title=commit.title
    )
    pushed = {run.branch for run in runs if run.event in ("push", "schedule") and run.branch}
    branches = sorted(branch for branch in pushed if not branch.startswith(("ciflow/", "trunk/")))
    main = services.main_branch
    if main in (*branches, target.branch) or (not target.pull and services.github.is_on(main, commit.sha)):
        branch: str | None = main
    elif target.pull:
        return row._replace(kind="pr", pr=target.pull.number, base_sha=target.pull.base_sha)
    elif not branches and any(is_pr_run(run.event, run.branch) for run in runs):
        return row._replace(kind="pr", pr=next((run.pr for run in runs if run.pr), None))
    else:
        branch = target.branch or next(iter(branches), None)
    pull = target.pull
    row = row._replace(pr=pull.number, base_sha=pull.base_sha) if pull else row
    return row._replace(branch=branch, position=commit.position if branch else None)


def _latest(services: Services, request: Request, rules: Rules) -> str:
    pushes = {"branch": services.main_branch, "event": "push"}
    green = islice(services.github.runs(TRUNK, status="success", **pushes), _GREEN_COMMITS_TRIED)
    shas = list(dict.fromkeys(run.sha for run in green))
    sha = _fullest(services, shas, request, rules) if request.lanes else next(iter(shas), None)
    sync = " ".join(["parity sync", *(f"--lane {lane}" for lane in request.lanes)])
    if not sha:
        wanted = " ".join([" on which", " and ".join(request.lanes), "finished", *request.configs]) if shas else ""
        raise ParityError(
            f"{services.repo} has no recent green trunk run on {services.main_branch}{wanted}. "
            f"Name a commit, or take the red ones too with: {sync}"
        )
    newer = takewhile(lambda run: run.sha != sha, islice(services.github.runs(TRUNK, **pushes), _ONE_PAGE))
    if red := {run.sha for run in newer if run.conclusion == "failure"}:
        passed_over = f"trunk is red on {plural(len(red), 'newer commit')}"
        services.tell(f"latest is {short(sha)}: {passed_over}. To take red ones too, run: {sync}")
    return sha


def _fullest(services: Services, shas: Sequence[str], request: Request, rules: Rules) -> str | None:
    """Returns the first commit on which the lanes have finished every config wanted, else the first with most of them.

    A lane's configs may come from several workflows, which need not meet on one commit, and some lanes never run one.
    """
    wanted = {
        (lane, config)
        for lane in request.lanes
        for config in request.configs or ([DEFAULT] if lane in rules.subset_lanes else HEADLINE_CONFIGS)
    }
    main = {(lane, config) for lane, config in wanted if config == DEFAULT}  # without it there is no headline
    irrelevant: set[str] = set()
    ranks: dict[str, tuple[bool, int, int]] = {}
    for sha in shas:
        ran, finished = (wanted & configs for configs in _finished(services, sha, request, rules, irrelevant))
        if {lane for lane, _ in ran} == set(request.lanes):
            ranks[sha] = (main <= finished, len(finished), len(ran))
        if finished == wanted or sum(has_main for has_main, *_ in ranks.values()) == _USUAL_AMONG:
            break
    return max(ranks, key=ranks.__getitem__, default=None)


def _finished(
    services: Services, sha: str, request: Request, rules: Rules, irrelevant: set[str]
) -> tuple[set[_LaneConfig], set[_LaneConfig]]:
    """Returns the lanes' configs of which some shard ran to its end, and those of which all did. None while a lane is at work.

    `irrelevant` collects the workflows that have nothing to do with these lanes, to spare listing them again.
    """
    ran: set[_LaneConfig] = set()
    finished: set[_LaneConfig] = set()
    for run in services.github.runs_of(sha):
        if run.event in FOREIGN_EVENTS or run.workflow in irrelevant:
            continue
        jobs, _ = services.github.jobs(run.id, {})
        own = [(lane, job, config) for lane, job, config in _lane_jobs(jobs, rules) if lane in request.lanes]
        if any(job.status != "completed" for _, job, _ in own):
            return set(), set()
        ended = {job.name for _, job, _ in own if job.conclusion not in ("skipped", "cancelled")}  # in any attempt
        in_run = {(lane, config) for lane, job, config in own if config and job.name in ended}
        ran |= in_run
        finished |= in_run - {(lane, config) for lane, job, config in own if job.name not in ended}
        if not own and _shows_what_its_workflow_does(run, jobs):
            irrelevant.add(run.workflow)
    return ran, finished


def _shows_what_its_workflow_does(run: WorkflowRun, jobs: Sequence[Job]) -> bool:
    """Returns whether other runs of this workflow will have the same jobs. With GPU builds or variants, they vary by the hour."""
    names = " ".join([run.workflow, *(job.name for job in jobs)]).lower()
    usual = run.conclusion == "success" and run.event != "workflow_dispatch"
    return usual and run.workflow != "trunk" and not any(word in names for word in ("rocm", "cuda", "rerun_"))


def _lane_jobs(jobs: Sequence[Job], rules: Rules) -> Iterable[tuple[str, Job, str | None]]:
    """Returns each test job that could count, with its lane and config, and the family's other jobs, which have no config."""
    for job, name in zip(jobs, read_run([job.name for job in jobs]), strict=True):
        if (name.variant == NORMAL or (name.family and not name.kind)) and not special_build(name.family or "", rules):
            yield lane_of(name.family or "", name.runner or "", name.config or "", rules).name, job, name.config

"""The state of a fake repository: its commits, runs, jobs and stored files. All of it is synthetic."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from parity.core.words import DEFAULT_REPO, RED
from parity.demo import artifacts
from parity.demo.artifacts import Cases, Slice


class Build(NamedTuple):
    family: str
    runner: str
    shards: Mapping[str, int]
    image: str = "ci/synthetic:1"
    toolkit: str = "ROCM_VERSION=7.1"

    def only(self, **shards: int) -> Build:
        return self._replace(shards=shards)


_SHARDS = {"default": 2, "distributed": 1, "inductor": 1}
CUDA = Build("linux-jammy-cuda13.2-py3.11-gcc11", "mt-l-x86aavx2-11-41-l4", _SHARDS, toolkit="CUDA_VERSION=13.2")
MI350 = Build("linux-noble-rocm-py3.11-mi350", "linux.rocm.gpu.mi350.dpx.1", _SHARDS)
MI300 = Build("linux-noble-rocm-py3.12-mi300", "linux.rocm.gpu.gfx942.1", _SHARDS)
PREVIEW = Build(
    "linux-noble-rocm-preview-py3.12-mi350", "linux.rocm.gpu.mi350.dpx.1", _SHARDS, toolkit="ROCM_VERSION=7.2"
)
NAVI31 = Build("linux-jammy-rocm-py3.11-rx7900", "linux.rocm.gpu.gfx1100", {"default": 1})


@dataclass
class Commit:
    sha: str
    title: str
    when: datetime
    parent: Commit | None = field(repr=False)
    branch: str | None  # None for a PR's head
    pr: int | None = None


@dataclass
class Run:
    id: int
    commit: Commit
    workflow: str
    event: str
    branch: str
    created: datetime
    attempt: int = 1
    jobs: list[Job] = field(default_factory=list, repr=False)
    repo: str | None = None  # if it is not the world's
    title: str | None = None  # if it is not its commit's

    @property
    def conclusion(self) -> str | None:
        endings = {job.conclusion for job in self.jobs if job.attempt == self.attempt}
        return None if None in endings else "success" if endings <= {"success", "skipped"} else "failure"

    def job(self, build: Build, config: str, shard: int = 1) -> Job:
        """Returns that shard's last execution."""
        own = f"{build.family} / test ({config}, {shard}, "
        return next(job for job in reversed(self.jobs) if job.name.startswith(own) and not job.clone)


@dataclass
class Job:
    """Set any of the files to None to lose it."""

    id: int
    run: Run
    name: str
    attempt: int
    started: datetime
    conclusion: str | None = "success"  # None while it runs
    minutes: float = 1
    runner: str = ""
    suffix: str = ""  # of its artifacts' names
    clone: bool = False
    on_s3: bytes | None = field(default=None, repr=False)
    on_github: bytes | None = field(default=None, repr=False)
    expired: bool = False
    log_on_s3: str | None = field(default=None, repr=False)
    log_on_github: str | None = field(default=None, repr=False)
    logs_artifact: bytes | None = field(default=None, repr=False)
    runner_name: str | None = None  # the machine, where `runner` is its label
    artifact: str | None = None  # its name, if that is not as PyTorch's CI gives it

    def lose_reports(self) -> None:
        self.on_s3 = self.on_github = None

    def lose_log(self) -> None:
        self.log_on_s3 = self.log_on_github = None

    def cancel(self) -> None:
        self.conclusion = "cancelled"
        self.lose_reports()
        self.lose_log()


class World:
    def __init__(self, repo: str = DEFAULT_REPO, start: datetime | None = None) -> None:
        self.repo = repo
        self.commits: list[Commit] = []
        self.runs: list[Run] = []
        self.heads: dict[int, Commit] = {}  # of each PR. Set one to force-push.
        self.clock = start or datetime.now(UTC).replace(microsecond=0) - timedelta(days=2)
        self.slice_size = 5000  # tests
        self._ids = itertools.count(120_000_000_001)

    def tip(self, branch: str = "main") -> Commit | None:
        return next((commit for commit in reversed(self.commits) if commit.branch == branch), None)

    def commit(self, title: str = "", hours: float = 1, pr: int | None = None, branch: str = "main") -> Commit:
        """Returns a commit so many hours after the last: on a branch, or as the head of a PR against it."""
        self.clock += timedelta(hours=hours)
        title = title or f"Synthetic commit {len(self.commits) + 1}"
        sha = hashlib.sha1(f"synthetic {len(self.commits)} {title}".encode()).hexdigest()
        self.commits.append(Commit(sha, title, self.clock, self.tip(branch) or self.tip(), None if pr else branch, pr))
        if pr:
            self.heads[pr] = self.commits[-1]
        return self.commits[-1]

    def run(self, commit: Commit, workflow: str = "trunk", event: str = "push", branch: str | None = None) -> Run:
        branch = branch or commit.branch or f"ciflow/{workflow}/{commit.pr}"
        created = commit.when + timedelta(seconds=1 + sum(run.commit is commit for run in self.runs))
        self.runs.append(Run(next(self._ids) - 90_000_000_000, commit, workflow, event, branch, created))
        return self.runs[-1]

    def trunk(self, cuda: Cases, mi350: Cases, commit: Commit | None = None) -> Run:
        """Returns the usual push run, by default of a new commit."""
        run = self.run(commit or self.commit())
        self.add_build(run, CUDA, cuda)
        self.add_build(run, MI350, mi350)
        return run

    def add_job(self, run: Run, name: str, conclusion: str | None = "success") -> Job:
        started = run.created + timedelta(hours=5 * (run.attempt - 1))
        run.jobs.append(Job(next(self._ids), run, name, run.attempt, started, conclusion))
        return run.jobs[-1]

    def add_build(self, run: Run, build: Build, cases: Cases, flags: str = "") -> None:
        """Adds a build job and all its shards, which take each config's files in turn. `flags` ends their names."""
        self.add_job(run, f"{build.family} / build")
        for config, total in build.shards.items():
            parts = artifacts.slices(
                {test: case for test, case in cases.items() if test.config == config}, self.slice_size
            )
            for shard in range(1, total + 1):
                self.add_shard(run, build, config, shard, parts[shard - 1 :: total], flags)

    def add_shard(self, run: Run, build: Build, config: str, shard: int, parts: list[Slice], flags: str = "") -> Job:
        total = build.shards[config]
        leaf = f"test ({config}, {shard}, {total}, {build.runner}{flags and ', '}{flags})"
        cases = [case for part in parts for case in part.cases.values()]
        red = any(case.crashes or case.status in RED for case in cases) and "rerun_disabled" not in flags
        job = self.add_job(
            run, f"{build.family} / {leaf[:97] + '...' if len(leaf) > 100 else leaf}", "failure" if red else "success"
        )
        job.runner, job.suffix = build.runner, f"test-{config}-{shard}-{total}-{build.runner}_{job.id}.zip"
        job.minutes = 8 + sum(case.seconds for case in cases) / 60
        job.on_s3 = artifacts.zipped(artifacts.reports(parts, job.started, job.id))
        job.on_github = job.on_s3 if "rocm" in build.runner else None
        job.log_on_s3 = job.log_on_github = artifacts.log(parts, job.started, build.image, build.toolkit)
        return job

    def rerun(self, run: Run, *failed: Job) -> None:
        """Start the next attempt, cloning every job but these. The caller adds their new executions."""
        names = {job.name for job in failed}
        untouched = [job for job in run.jobs if job.attempt == run.attempt and job.name not in names]
        run.attempt += 1
        for job in untouched:
            run.jobs.append(replace(job, id=next(self._ids), attempt=run.attempt, clone=True, logs_artifact=None))
            run.jobs[-1].lose_reports()
            run.jobs[-1].lose_log()

"""What the names of jobs and artifacts say."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

NORMAL, RERUN_DISABLED, MEM_LEAK = "normal", "rerun_disabled_tests", "mem_leak_check"

# test (default, 3, 8, linux.rocm.gpu.mi350.dpx.1)
# test-osdc (inductor, 1, 2, mt-l-x86aavx2-11-41-l4, rerun_disabled_tests)
# test (distributed_4gpu, 2, 2, amd-dpx-linux.rocm.gpu.gfx950.4, module:rocm, oncall:distributed, r...
_TEST_JOB = re.compile(r"(test(?:-\w+)*) \(([^,]+), ([0-9]{1,4}), ([0-9]{1,4})(?:, ?(.*?))?(\)|\.\.\.)")
# test-reports-runattempt1-test-osdc-default-1-5-mt-l-x86aavx2-29-113-l4_73385044118.zip
# logs-test-inductor-flydsl-1-1-linux.rocm.gpu.mi350.dpx.1_112000000001
# test-default-3-8_
_SHARD = re.compile(
    r"(?:(?:test-reports|test-jsons|logs|unzipped-test-reports)-(?:runattempt(\d{1,4})-)?)?"
    r"test-(?!reports-)(?:osdc-)?(.+?)-([0-9]{1,4})-([0-9]{1,4})(?:-.*)?_([0-9]{0,18})(?: ?\(\d+\))?(?:\.zip)*"
)
# test-reports-default-3-8, as the ROCm scripts name a shard's folder
_SHARD_WITHOUT_JOB = re.compile(
    r"(?:unzipped-)?test-reports-(?:runattempt(\d{1,4})-)?(?:test-(?:osdc-)?)?"
    r"([a-z].*?)-([1-9][0-9]{0,3})-([0-9]{1,4})(?:-.*?)?(?:_([0-9]{0,18}))?(?: ?\(\d+\))?(?:\.zip)*"
)
# linux-noble-rocm-py3.11-mi350 / build, linux-jammy-cuda13.2-py3.11-gcc11 / build-osdc
_BUILD = re.compile(r" / build(?:-osdc)?$")
# linux-noble-rocm-py3.11-mi350 / test, for a matrix that was never expanded
_TESTS = re.compile(r" / test(?:-osdc)?(?: \(.*)?$")
# test-reports-test-default-1-5-linux.4xlarge_73385044118.zip
_JOB_ID = re.compile(r"_([0-9]{1,18})(?:\.report)?(?:\.zip)?$")


class JobName(NamedTuple):
    family: str | None
    kind: str | None = None
    config: str | None = None
    shard: int | None = None
    total: int | None = None
    runner: str | None = None
    variant: str | None = None
    cut: bool = False


class ShardName(NamedTuple):
    config: str
    shard: int
    total: int
    job_id: int | None
    attempt: int


def read_job_name(name: str) -> JobName:
    family, _, leaf = name.rpartition(" / ")
    if not (match := _TEST_JOB.fullmatch(leaf)) or not 1 <= int(match[3]) <= int(match[4]):
        return JobName(family or None)
    kind, config, shard, total, rest, end = match.groups()
    runner, *flags = (field.strip() for field in (rest or "").split(","))
    cut = end == "..."
    variant = next((flag for flag in (RERUN_DISABLED, MEM_LEAK) if flag in flags), NORMAL)
    # A lone "m" straight after the runner is as likely to begin "module:", so the run decides.
    if variant == NORMAL and cut and flags and flags[-1] and flags != ["m"]:
        variant = next((flag for flag in (RERUN_DISABLED, MEM_LEAK) if flag.startswith(flags[-1])), NORMAL)
    return JobName(family, kind, config, int(shard), int(total), runner, variant, cut)


def read_run(names: Sequence[str]) -> list[JobName]:
    """Returns the job names of one run.

    GitHub cuts long names, which can remove the flag that marks a variant. A run has only variants or none, so a cut
    name takes after the run's whole names. If every name is cut, any flag that survived speaks for them all.
    """
    jobs = [read_job_name(name) for name in names]
    variants = {job.variant for job in jobs if job.kind and not job.cut}
    variants = variants or {job.variant for job in jobs if job.kind} - {NORMAL}
    if not variants or NORMAL in variants:
        return jobs
    implied = variants.pop() if len(variants) == 1 else RERUN_DISABLED
    return [job._replace(variant=implied) if job.cut and job.variant == NORMAL else job for job in jobs]


def is_build(name: str) -> bool:
    return bool(_BUILD.search(name))


def stands_for_tests(name: str) -> bool:
    """Returns whether this is a test job, or the one job that GitHub lists in place of a family's tests that never began."""
    return bool(_TESTS.search(name))


def looks_like_a_test_job(name: str) -> bool:
    return bool(re.match(r"test[\w-]* \(.*, \d+, \d+", name.rpartition(" / ")[2]))


@lru_cache(4096)  # asked of every folder above every report
def read_shard_name(name: str) -> ShardName | None:
    """Returns the job that a folder or archive is named for."""
    match = _SHARD.fullmatch(name) or _SHARD_WITHOUT_JOB.fullmatch(name)
    if not match or not 1 <= int(match[3]) <= int(match[4]):
        return None
    attempt, config, shard, total, job_id = match.groups()
    return ShardName(config, int(shard), int(total), int(job_id) if job_id else None, int(attempt or 0))


def artifact_job_id(name: str) -> int | None:
    return int(match[1]) if (match := _JOB_ID.search(name)) else None

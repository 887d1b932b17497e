"""Synthetic runs named as TheRock names its own, with a skip list."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta

from parity.core.words import FAILED, PASSED, RED
from parity.demo import artifacts
from parity.demo.artifacts import Case, Cases, Slice
from parity.demo.world import Job, Run, World

REPO, BRANCH = "example/synthetic-nightlies", "nightly"
_FAMILY, _RUNNER = "gfx94X-dcgpu", "linux-gfx942-1gpu-ossci-rocm"
_SHARDS = {"default": 2, "distributed": 1, "inductor": 1}
_SKIP_LIST = ("test_errors_add", "test_quick_pow_cuda_int64", "test_long_gone")
_NO_KERNEL = "RuntimeError: HIP error: invalid device function"
_NO_SOLUTION = "RuntimeError: hipBLASLt found no solution for this problem"


def nightly(
    world: World, cases: Cases, rocm: str, skip_list: Sequence[str] = (), shards: Mapping[str, int] = _SHARDS
) -> Run:
    run = world.run(world.commits[-1], "test_pytorch_wheels_full", "workflow_dispatch")
    run.repo, run.title = REPO, f"[synthetic] Test PyTorch Full ({_FAMILY}, 2.13.0+rocm{rocm}, {_RUNNER})"
    world.add_job(run, "prepare_matrix")
    kept = {test: case for test, case in cases.items() if not any(term in test.name for term in skip_list)}
    for config, total in shards.items():
        parts = artifacts.slices({test: case for test, case in kept.items() if test.config == config}, world.slice_size)
        for shard in range(1, total + 1):
            add_shard(world, run, (config, shard, total), parts[shard - 1 :: total], skip_list)
    world.add_job(run, "Test Summary")
    return run


def add_shard(
    world: World, run: Run, place: tuple[str, int, int], parts: list[Slice], skip_list: Sequence[str] = ()
) -> Job:
    config, shard, total = place
    red = any(case.status in RED for part in parts for case in part.cases.values())
    name = f"Test PyTorch Full | {_FAMILY} / {config} (shard {shard}/{total})"
    job = world.add_job(run, name, "failure" if red else "success")
    job.runner, job.artifact = _RUNNER, f"test-reports-{config}-{shard}-{total}"
    reports = artifacts.reports(parts, job.started, job.id)
    job.on_github = artifacts.zipped({path.removeprefix("test-reports/"): xml for path, xml in reports.items()})
    expression = " and ".join(f"not {term}" for term in skip_list)
    call = f"Executing: python test/run_test.py --keep-going --verbose --shard {shard} {total}"
    log = artifacts.log(parts, job.started, "synthetic/nightly", f"ROCM_PATH=/{_FAMILY}")
    if skip_list:
        call, log = f"{call} -k {expression}", log.replace("'--use-pytest'", f"'-k', '{expression}', '--use-pytest'")
    job.log_on_github = artifacts.stamped([call], job.started) + log
    return job


def url_of(run: Run) -> str:
    return f"https://github.example.invalid/{run.repo}/actions/runs/{run.id}"


def two_nightlies(world: World, suite: Cases) -> dict[str, Run]:
    """Returns them by label. The second has a newer ROCm, which fixes one fault and brings another, and one more skip."""

    def failing(word: str, message: str) -> Cases:
        passing = (test for test, case in suite.items() if word in test.name and case.status == PASSED)
        return dict.fromkeys(passing, Case(FAILED, message, 4))

    old = nightly(world, {**suite, **failing("errors_cholesky_cuda_float", _NO_KERNEL)}, "7.13.0", _SKIP_LIST)
    broken = {**failing("quick_conv2d_cuda_float", _NO_SOLUTION), **failing("numpy_ref_addmm_cuda_float", _NO_SOLUTION)}
    new = nightly(world, {**suite, **broken}, "7.14.0", [*_SKIP_LIST, "test_fake_softmax_cuda_float"])
    old.created -= timedelta(days=1)
    return {"rocm-7.13": old, "rocm-7.14": new}

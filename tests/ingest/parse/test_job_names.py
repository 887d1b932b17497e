"""The names of jobs and artifacts, and their lanes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.ingest import rules
from parity.ingest.judge.lanes import lane_of, special_build
from parity.ingest.parse.job_names import artifact_job_id, read_job_name, read_run, read_shard_name

RULES = rules.rules_of(rules.read_tables())


@pytest.mark.parametrize(
    ("name", "read"),
    [
        (
            "a / b (3.11) / test-osdc (x-y_z, 2, 14, r.1, module:rocm, unstable)",
            ("a / b (3.11)", "test-osdc", "x-y_z", 2, 14, "r.1", "normal"),
        ),
        (
            "f / test (default, 1, 1, r, mem_leak_check, unstable)",
            ("f", "test", "default", 1, 1, "r", "mem_leak_check"),
        ),
        ("f / test (default, 1, 1, r, module:rocm, r...", ("f", "test", "default", 1, 1, "r", "rerun_disabled_tests")),
        ("f / test (default, 1, 1, r, module:rocm, m...", ("f", "test", "default", 1, 1, "r", "mem_leak_check")),
        ("f / test (default, 1, 1, r, mo...", ("f", "test", "default", 1, 1, "r", "normal")),
        ("f / test (default, 1, 1, r...", ("f", "test", "default", 1, 1, "r", "normal")),
        ("f / build-and-test (default, 1, 1, r)", ("f", *[None] * 6)),
        ("f / test (default, 3, 2, r)", ("f", *[None] * 6)),
        ("Test collect_env (with_torch)", (None,) * 7),
    ],
)
def test_job_names(name, read):
    assert read_job_name(name)[:7] == read


@pytest.mark.parametrize(
    ("flags", "variant"),
    [
        ([", mem_leak_check"], "mem_leak_check"),
        ([", mem_leak_check", ", rerun_disabled_tests"], "rerun_disabled_tests"),
        (["", ", mem_leak_check"], "normal"),
        ([], "normal"),
        ([", oncall:distributed, r..."], "rerun_disabled_tests"),
    ],
)
def test_a_name_cut_before_its_flag_follows_its_run(flags, variant):
    names = [
        "f / test (default, 1, 1, r, oncall:distri...",
        "f / build",
        *(f"f / test (default, 1, 1, r{flag}{')' * ('...' not in flag)}" for flag in flags),
    ]
    assert read_run(names)[0].variant == variant


@pytest.mark.parametrize(
    ("family", "runner", "config", "lane"),
    [
        ("linux-rocm-py3.10-mi355", "linux.rocm.gpu.gfx950.1", "default", "mi350"),
        ("linux-rocm-py3.10", "amd-do-linux.rocm.gpu.gfx942.4", "default", "mi300"),
        ("linux-rocm-py3.10", "linux.rocm.gpu.mi300x.1", "default", "mi300"),
        ("linux-rocm-py3.10", "linux.rocm.gpu.gfx90a", "default", "mi200"),
        ("linux-rocm-rx7900", "linux.rocm.gpu", "default", "navi31"),
        ("linux-rocm-mi350-nightly", "linux.rocm.gpu.gfx950.1", "default", "preview"),
        ("linux-rocm-py3.13-mi450", "linux.rocm.gpu.gfx1250.1", "default", "mi450"),
        ("linux-rocm-py3.13", "linux.rocm.gpu.w7900.1", "default", "w7900"),
        ("linux-rocm6.1", "linux.rocm.gpu.2", "default", "rocm"),
        ("unit-test / inductor-test", "linux.g5.4xlarge.nvidia.gpu", "inductor", "cuda"),
        ("unit-test / inductor-test", "lf-l-x86iavx512-45-172-t4-4", "inductor", "cuda"),
        ("linux-cuda14-nightly", "mt-l-x86-8-64-z9000", "default", "cuda"),
        ("linux-cuda13", "linux.g5.4xlarge.nvidia.gpu", "nogpu_AVX512", "cpu"),
        ("linux-cuda13", "mt-l-x86iamx-8-64", "default", "cpu"),
        ("win-vs2022-cuda13", "windows.g5.4xlarge.nvidia.gpu", "default", "windows"),
        ("linux-xpu", "linux.idc.xpu", "default", "xpu"),
        ("macos-py3-arm64", "macos-m1-stable", "default", "macos"),
    ],
)
def test_lanes(family, runner, config, lane):
    assert lane_of(family, runner, config, RULES).name == lane


def test_special_builds_are_whole_words():
    families = ("cuda-debug", "cuda-slow-gradcheck-x", "cuda-debugger", "cuda-slow")
    assert [special_build(family, RULES) for family in families] == ["debug", "slow-gradcheck", None, None]


@pytest.mark.parametrize(
    ("name", "shard", "job_id"),
    [
        ("test-reports-runattempt2-test-osdc-default-1-5-mt-l-x86aavx2-29-113-l4_73.zip", ("default", 1, 5), 73),
        ("logs-test-inductor-flydsl-1-1-linux.rocm.gpu.mi350.dpx.1_11", ("inductor-flydsl", 1, 1), 11),
        ("test-distributed_4gpu-2-2_", ("distributed_4gpu", 2, 2), None),
        ("test-reports-bazel-build-and-test_94.zip", None, 94),
        ("test-run-reports-test-default-1-6-linux.rocm.gpu.gfx950.1_12.report.zip", None, 12),
        ("coredumps-test-default-1-8-linux.rocm.gpu.mi350.dpx.1", None, None),
        ("test-reports-default-3-8", ("default", 3, 8), None),
        ("test-reports-inductor-flydsl-1-1.zip", ("inductor-flydsl", 1, 1), None),
        ("test-reports-distributed_4gpu-2-2_77", ("distributed_4gpu", 2, 2), 77),
        ("test-reports-test-default-1-5-mt-l-x86iamx-8-64", ("default", 1, 5), None),
        ("test-reports-2026-10-15", None, None),
        ("test-reports-nightly-2026-10-15", None, None),
    ],
)
def test_artifact_names(name, shard, job_id):
    read = read_shard_name(name)
    assert (read and read[:3], artifact_job_id(name)) == (shard, job_id)


@given(st.sampled_from(["rerun_disabled_tests", "mem_leak_check"]), st.integers(0, 90), st.text("ab-. ()", min_size=1))
def test_a_variant_is_known_however_its_name_is_cut(variant, padding, family):
    leaf = f"test (default, 1, 2, {'r' * padding}, module:rocm, {variant})"
    names = [f"{family} / {leaf[:97] + '...' if len(leaf) > 100 else leaf}", f"f / test (default, 1, 2, r, {variant})"]
    job = read_run(names)[0]
    assert (job.family, job.shard, job.total, job.variant) == (family, 1, 2, variant)

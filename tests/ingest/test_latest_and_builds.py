"""What `ingest latest` chooses, and the failed jobs that leave a lane without tests."""

import pytest
from driver import FAIL, suite

from parity.demo.world import CUDA, MI300, MI350, NAVI31

ALL = "default distributed inductor"


def commit_with(world, configs, build=MI300):
    """Each config comes from a workflow of its own."""
    commit = world.trunk(suite(), suite()).commit
    for config in configs.split():
        world.add_build(world.run(commit, f"rocm-{config}", "schedule"), build.only(**{config: 1}), suite())
    return commit.sha


@pytest.mark.parametrize(
    ("history", "options", "chosen"),
    [
        ([ALL, "inductor"], [], 0),
        ([ALL, "default distributed", "default"], [], 0),
        (["default", "distributed inductor"], [], 0),
        (["default distributed", "default distributed", "default"], [], 1),
        ([ALL, *["default"] * 8], [], 8),
        ([ALL, "inductor", "default"], ["--config", "inductor"], 1),
    ],
)
def test_latest_wants_the_lanes_usual_configs(parity, world, history, options, chosen):
    shas = [commit_with(world, configs) for configs in history]
    parity.run("ingest", "latest", "--lane", "mi300", *options, status=0 if chosen == 0 and ALL in history else (0, 3))
    assert parity.rows("select sha from commits") == [(shas[chosen],)]


def test_a_subset_lane_needs_only_default(parity, world):
    shas = [commit_with(world, configs, NAVI31) for configs in (ALL, "default")]
    parity.run("ingest", "latest", "--lane", "navi31")
    assert parity.rows("select sha from commits") == [(shas[1],)]


def test_a_config_with_a_cancelled_shard_has_not_finished(parity, world):
    whole = commit_with(world, ALL)
    run = world.run(world.trunk(suite(), suite()).commit, "rocm-mi300", "schedule")
    world.add_build(run, MI300, suite())
    run.job(MI300, "default", 2).cancel()
    parity.run("ingest", "latest", "--lane", "mi300")
    assert parity.rows("select sha from commits") == [(whole,)]


def test_a_red_trunk_points_to_sync(parity, world):
    world.trunk(suite(), suite(a1=FAIL))
    assert "parity sync --lane mi350" in parity.run("ingest", "latest", "--lane", "mi350", status=1).stderr
    world.trunk(suite(), suite())
    assert "parity sync" not in parity.run("ingest").stderr
    world.trunk(suite(), suite(a1=FAIL))
    err = parity.run("ingest").stderr
    assert "red on 1 newer commit" in err
    assert "parity sync" in err


@pytest.mark.parametrize("step", ["resolve-image", "a-step-of-next-year"])
def test_any_failed_job_that_holds_up_a_familys_tests_is_named_as_a_build_is(parity, world, step):
    run = world.run(world.commit())
    world.add_build(run, CUDA, suite())
    world.add_job(run, f"{CUDA.family} / upload-stats", "failure")  # its tests ran
    world.add_job(run, "manywheel-py3_11-rocm7_1-upload / upload", "failure")  # it has none
    world.add_job(run, f"{MI350.family} / build")
    job = world.add_job(run, f"{MI350.family} / {step}", "failure")
    skipped = world.add_job(run, f"{MI350.family} / test", "skipped")
    assert str(job.id) in parity.run("ingest", run.commit.sha).stderr
    failed = "select id, build_lane, reason from jobs where reason_kind = 'failed_build'"
    assert parity.rows(failed) == [(job.id, "mi350", f"a build's {step} job that failed, so its tests did not run")]
    world.rerun(run, job, skipped)
    world.add_build(run, MI350, suite())
    parity.run("ingest", run.commit.sha)
    assert parity.rows(failed) == []


def test_a_lane_whose_image_is_still_being_resolved_is_awaited(parity, world):
    run = world.run(world.commit())
    world.add_build(run, CUDA, suite())
    world.add_job(run, f"{MI350.family} / build")
    job = world.add_job(run, f"{MI350.family} / resolve-image", None)
    parity.run("ingest", run.commit.sha, status=(0, 3))
    assert parity.rows("select id, build_lane from jobs where reason_kind = 'unfinished_build'") == [(job.id, "mi350")]

"""A red commit that `latest` passes over still shows, and stops a gate."""

import pytest
from driver import FAIL, suite

from parity.demo.world import MI350


@pytest.fixture
def trunk(world):
    """Two green commits, then one that fails a test and has no results for a shard, whose job is returned."""
    world.trunk(suite(), suite())
    world.trunk(suite(), suite())
    job = world.trunk(suite(), suite(a1=FAIL)).job(MI350, "default", 2)
    job.cancel()
    return job


def ingest(parity, world):
    shas = [commit.sha for commit in world.commits]
    parity.run("ingest", *shas, status=3)
    return shas


def test_a_gate_does_not_pass_on_a_stale_latest(parity, world, trunk):
    first, second, red = ingest(parity, world)
    for lanes in ([], ["--lane", "mi350"]):
        assert (
            f"parity failures {red[:9]}"
            in parity.run("diff", first, "latest", *lanes, "--fail-on", "regressed", status=3).stderr
        )
    parity.run("diff", first, second, "--fail-on", "regressed")
    parity.run("diff", first, "latest")


def test_a_gate_does_not_wait_for_a_commit_that_still_runs(parity, world, trunk):
    trunk.conclusion = None
    first, *_ = ingest(parity, world)
    parity.run("diff", first, "latest", "--fail-on", "regressed")

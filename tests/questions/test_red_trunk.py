"""A red commit that `latest` passes over still shows, and stops a gate."""

import pytest
from driver import FAIL, PASS, suite

from parity.demo.world import MI300, MI350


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


def test_every_summary_opens_with_the_newest_commits_signatures(parity, world, trunk):
    first, second, red = ingest(parity, world)
    signatures = parity.json("failures", status=3)["signatures"]
    for command in (["report"], ["digest", "--since", first], ["diff", first, "latest"]):
        assert parity.json(*command)["signatures"] == signatures
        out = parity.run(*command).stdout
        assert f"Failures on {red[:9]}" in out
        assert FAIL.message in out
    assert FAIL.message in parity.run("commits").stdout
    assert FAIL.message not in parity.run("report", second).stdout


def test_the_index_page_opens_with_the_newest_commits_signatures(parity, world, trunk):
    *_, red = ingest(parity, world)
    parity.run("sync", "--since", "9999d", "--reports", "reports", status=(0, 3))
    assert f"Failures on {red[:9]}" in (parity.folder / "reports/index.html").read_text(encoding="utf-8")


def test_why_says_since_when_a_test_fails(parity, world, trunk):
    _, second, red = ingest(parity, world)
    row = parity.json("why", "test_a1", red, "--lane", "mi350", status=3)[0]
    assert (row["since_sha"], row["last_passed_sha"]) == (red, second)
    assert row["compare_url"].endswith(f"/compare/{second}...{red}")


def test_a_list_that_is_cut_keeps_each_cause(parity, world):
    many = {f"a{number}": FAIL for number in range(70)}
    world.trunk(suite(**dict.fromkeys(many, PASS)), suite(**dict.fromkeys(many, PASS)))
    rare = FAIL._replace(message="RuntimeError: rare")
    world.trunk(suite(**dict.fromkeys(many, PASS)), suite(**many, i2=rare))
    shas = [commit.sha for commit in world.commits]
    parity.run("ingest", *shas)
    assert "test_i2" in parity.run("report").stdout.partition("FAILED TESTS")[2]
    assert "test_i2" in parity.run("diff", *shas).stdout.partition("regressed (71)")[2]


@pytest.fixture
def red_everywhere(parity, world):
    """A commit on which one test fails on CUDA and on two ROCm lanes."""
    run = world.trunk(suite(a1=FAIL), suite(a1=FAIL))
    world.add_build(run, MI300, suite(a1=FAIL))
    parity.run("ingest", run.commit.sha)


def test_the_order_in_which_lanes_are_typed_changes_no_signature(parity, red_everywhere):
    for lanes in (["cuda", "mi350", "mi300"], ["mi300", "mi350", "cuda"]):
        options = [word for lane in lanes for word in ("--lane", lane)]
        (found,) = parity.json("failures", *options)["signatures"]
        assert found["lanes"] == ["mi300", "mi350", "cuda"]
        assert parity.json("report", *options)["signatures"] == [found]


def test_the_list_of_commits_does_not_add_up_the_lanes_failures(parity, red_everywhere):
    assert "| 1 on mi300, 1 on mi350 |" in parity.run("commits", "--format", "markdown").stdout

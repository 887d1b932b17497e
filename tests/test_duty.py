"""From a red trunk to the cause, in a terminal."""

from driver import suite

from parity.demo.artifacts import Case

BLAS = Case("FAILED", "RuntimeError: hipBLAS is not supported")


def test_the_range_is_whole_and_why_does_not_hide_a_newer_failure(parity, world):
    world.trunk(suite(), suite())
    red = world.trunk(suite(), suite(a1=BLAS))
    next(job for job in red.jobs if "mi350" in job.name and "(inductor" in job.name).lose_reports()
    good, bad = (commit.sha for commit in world.commits)
    parity.run("ingest", good, bad, status=3)

    (row,) = (row for row in parity.json("failures", status=3)["signatures"] if row["tests"])
    out = parity.run("failures", status=3).stdout
    assert row["compare_url"] in out.split() and f"job {row['job_id']}" in out
    warning = f"fails on mi350 default on the newer {bad[:9]}"
    assert warning in parity.run("why", "test_a1").stderr
    assert "on the newer" not in parity.run("why", "test_a1", good).stderr
    assert "on the newer" not in parity.run("why", "test_a2").stderr


def test_a_pruned_commit_shows_no_part_of_its_failures(parity, world):
    red = world.trunk(suite(), suite(a1=BLAS))
    job = next(job for job in red.jobs if "mi350" in job.name and "(inductor" in job.name)
    job.lose_reports()
    job.conclusion = "failure"
    world.trunk(suite(), suite())
    old, new = (commit.sha for commit in world.commits)
    parity.run("ingest", old, new, status=3)
    sql = "select test_name from failures where sha = ? order by 1"
    assert parity.rows(sql, old) == [(None,), ("test_a1",)]

    parity.run("prune", "--older-than", "1d", "--yes")
    assert parity.rows(sql, old) == []
    assert "was pruned" in parity.run("failures", old, status=1).stderr

"""`parity failures`, and the ages in its view."""

import random

import pytest
from driver import PASS, suite

from parity.demo.artifacts import Case
from parity.demo.world import MI350

BLAS, ECC = Case("FAILED", "RuntimeError: hipBLAS is not supported"), Case("FAILED", "OSError: an ECC error")
NEW, SHARED = Case("FAILED", "ValueError: a new fault"), Case("FAILED", "KeyError: 'everywhere'")


def listed(parity, *options, status=0):
    return {row["message"]: row for row in parity.json("failures", *options, status=status)["signatures"]}


@pytest.mark.parametrize("seed", range(3))
def test_ages_are_right_in_whatever_order_commits_arrive(parity, world, seed):
    # a1 hands BLAS on to a2, which b1 joins. b2 fails throughout, for another cause at first.
    days = [{"b2": ECC}, {"a1": BLAS, "b2": ECC}, None, {"a2": BLAS, "b2": ECC}, {"a2": BLAS, "b1": BLAS, "b2": NEW}]
    for own in days:
        run = world.trunk(suite(), suite(**own or {}))
        for job in (job for job in run.jobs if own is None and "mi350" in job.name):
            job.lose_reports()
    shas = [commit.sha for commit in world.commits]
    for sha in random.Random(seed).sample(shas, len(shas)):
        parity.run("ingest", sha, status=3 if sha == shas[2] else 0)

    sql = "select test_name, since_sha, last_passed_sha from failures where sha = ? order by 1"
    expected = [("test_a2", shas[3], shas[1]), ("test_b1", shas[4], shas[3]), ("test_b2", shas[0], None)]
    assert parity.rows(sql, shas[4]) == expected
    ages = [(key, row["since_sha"], row["last_good_sha"], row["is_new"]) for key, row in listed(parity).items()]
    assert ages == [(NEW.message, shas[4], shas[3], 1), (BLAS.message, shas[1], shas[0], 0)]
    assert listed(parity)[BLAS.message]["compare_url"].endswith(f"/compare/{shas[0]}...{shas[1]}")
    assert "1 joined on this commit" in parity.run("failures").stdout
    assert listed(parity, shas[3])[ECC.message]["since_at_least"] == 1
    new = parity.json("failures", "--new-since", shas[3])["failures"]
    assert [row["test_name"] for row in new] == ["test_b2", "test_b1"]


@pytest.mark.parametrize("seed", range(4))
def test_a_signatures_age_is_its_unbroken_run_on_any_test(parity, world, seed):
    dice = random.Random(seed)
    days = [{name: dice.choice([BLAS, ECC, PASS, PASS]) for name in ("a1", "b1", "i1")} for _ in range(9)]
    shas = [world.trunk(suite(), suite(**own)).commit.sha for own in days]
    parity.run("ingest", *dice.sample(shas, len(shas)))
    for day, sha in enumerate(shas):
        expected = {}
        for cause in {*days[day].values()} - {PASS}:
            good = max((each for each in range(day) if cause not in days[each].values()), default=-1)
            expected[cause.message] = shas[good + 1], shas[good] if good >= 0 else None
        assert {key: (row["since_sha"], row["last_good_sha"]) for key, row in listed(parity, sha).items()} == expected


def test_a_failed_job_that_comes_back_is_marked(parity, world):
    def came_back(times_out):
        run = world.trunk(suite(), suite())
        run.job(MI350, "inductor", 1).conclusion = "timed_out" if times_out else "success"
        parity.run("ingest", run.commit.sha, status=(0, 3))
        return {row["signature"]: row["came_back"] for row in listed(parity, status=(0, 3)).values()}

    (signature,) = came_back(True)
    parity.run("triage", "set", "--signature", signature, "--ticket", "T-1", status=(0, 3))
    assert [came_back(each) for each in (True, False, True)] == [{signature: 0}, {}, {signature: 1}]


def test_the_default_commit_has_finished_though_it_is_unsound(parity, world):
    world.trunk(suite(), suite())
    red = world.trunk(suite(a1=SHARED, a2=SHARED), suite(a1=SHARED, a2=SHARED, b1=BLAS))
    next(job for job in red.jobs if "mi350" in job.name and "(inductor" in job.name).lose_reports()
    running = next(job for job in world.trunk(suite(), suite()).jobs if "mi350" in job.name and "(default" in job.name)
    running.lose_reports()
    running.status, running.conclusion = "in_progress", None
    parity.run("ingest", *(commit.sha for commit in world.commits), status=3)

    found = listed(parity, status=3)
    counts = [(key, row["sha"], row["tests"], row["rocm_only"], row["cuda_failed"]) for key, row in found.items()]
    assert counts == [(BLAS.message, red.commit.sha, 1, 1, 0), (SHARED.message, red.commit.sha, 2, 0, 2)]
    one = parity.run("failures", "--signature", found[SHARED.message]["signature"][:5], status=3).stdout
    assert "test_a2" in one and "test_b1" not in one and "CUDA fails too" in one
    assert list(listed(parity, "--file", "test_b", status=3)) == [BLAS.message]
    assert "does not apply" in parity.run("failures", "--where", "dtype=int8", status=2).stderr
    assert "has the signature" in parity.run("failures", "--signature", "zz", status=1).stderr

"""What is said beside an answer. The command prints the same sentences that Python gets."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from driver import FAIL, PASS, SKIP, Id, suite

import parity as api
from parity.demo.world import CUDA, MI300, MI350

OTHER = {Id("inductor", "inductor.test_j", "TestIt", "test_j1"): PASS}


def said(answer):
    return {str(notice.kind): notice for notice in answer.notices}


def ingested(parity, *runs, status=0):
    parity.run("ingest", *(run.commit.sha for run in runs), status=status)
    return api.connect(parity.db, warn=False)


def test_latest_says_why_it_is_not_the_newest(parity, world):
    old, new = (world.trunk(suite(), suite(a1=SKIP)) for _ in range(2))
    for run in (old, new):
        world.add_build(run, MI300, suite())
    new.job(MI300, "default", 2).cancel()
    warehouse = ingested(parity, old, new, status=3)

    own = warehouse.gaps(lane="mi350")
    assert (own.commit["sha"], own.notices) == (new.commit.sha, [])
    every = warehouse.gaps()
    notice = said(every)["passed_over"]
    assert (every.commit["sha"], notice.sha, every.complete) == (old.commit.sha, new.commit.sha, True)
    assert "mi300 default, shard 2/2 was cancelled" in notice.text
    for command in ("gaps", "fixes", "unskip", "report", "slow", "losses", "jobs"):
        assert notice.text in parity.run(command).stderr
    assert warehouse.flaky().commit["sha"] == new.commit.sha
    assert warehouse.gaps(old.commit.sha[:7]).notices == []


def test_a_lane_that_did_not_run_is_named(parity, world):
    old, new = (world.trunk(suite(), suite()) for _ in range(2))
    world.add_build(old, MI300, suite())
    warehouse = ingested(parity, old, new)
    assert "no results for mi300" in said(warehouse.slow())["absent_lane"].text
    assert said(warehouse.slow(lane="gfx942"))["newer"].sha == new.commit.sha
    with pytest.raises(api.Unanswerable):
        warehouse.slow(new.commit.sha, lane="mi300")
    with pytest.raises(api.NotFound):
        warehouse.slow(new.commit.sha, lane="mi3000")
    assert "different_commits" in said(warehouse.diff("latest@mi300", "main@mi350"))
    assert "with itself" in said(warehouse.diff("latest", "main", lane="mi350"))["warning"].text
    together = warehouse.diff("latest@mi300", "latest@mi350")
    assert (together.summary["sha_a"], together.summary["sha_b"]) == (old.commit.sha,) * 2
    assert list(said(together)) == ["newer"]
    assert "different_commits" not in said(warehouse.diff(f"{old.commit.sha}@mi300", f"{old.commit.sha}@mi350"))


def test_a_failed_build_is_given_as_the_cause(parity, world):
    good, broken = world.trunk(suite(), suite()), world.run(world.commit())
    world.add_build(broken, CUDA, suite())
    job = world.add_job(broken, f"{MI350.family} / build", "failure")
    cause = f"The build {MI350.family} failed on {broken.commit.sha[:9]} (job {job.id})"
    parity.run("ingest", good.commit.sha)
    assert cause in parity.run("ingest", broken.commit.sha).stderr
    for words in (("gaps", broken.commit.sha), ("why", "a1", broken.commit.sha, "--lane", "mi350")):
        assert cause in parity.run(*words, status=1).stderr
    for words in (("slow",), ("diff", good.commit.sha, broken.commit.sha), ("losses", broken.commit.sha)):
        assert cause in parity.run(*words).stderr
    world.add_build(good, MI300, suite())
    parity.run("ingest", good.commit.sha)
    assert cause not in parity.run("slow", "--lane", "mi300").stderr  # which is not why mi300 is absent
    assert job.id in [row["id"] for row in parity.json("jobs", broken.commit.sha)]


def test_an_unfinished_ingest_makes_an_answer_incomplete(parity, world):
    run = world.trunk(suite(), suite())
    warehouse = ingested(parity, run)
    with closing(sqlite3.connect(parity.db)) as db, db:
        db.execute("update _commits set ingested_at = null")  # as a kill leaves it
    answer = warehouse.why("test_a1")
    assert not answer.complete
    assert said(answer)["unfinished_ingest"].text in parity.run("why", "test_a1", status=3).stderr
    assert "under way" in parity.run("why", "test_a1", run.commit.sha, "--lane", "mi300", status=1).stderr
    assert "ingest unfinished" in parity.run("commits").stdout


@pytest.mark.parametrize(
    "on_cuda", [suite(), suite(i1=None, i2=None) | OTHER], ids=["cuda ran more", "both ran the same"]
)
def test_what_a_pr_left_out_is_said(parity, world, on_cuda):
    world.trunk(suite(), suite())
    head = world.trunk(on_cuda, suite(a1=SKIP, i1=None, i2=None) | OTHER, world.commit(pr=7)).commit
    parity.run("ingest", "--pr", 7)
    warehouse = api.connect(parity.db, warn=False)
    for answer in (*(warehouse.gaps(name) for name in ("7", "#7", "pr/7")), warehouse.diff(pr=7, lane="mi350")):
        assert (answer.commit["sha"], answer.complete) == (head.sha, True)
        assert "a PR run" in said(answer)["unknown_tests"].text


def test_a_loss_on_cuda_is_said_of_the_configs_that_it_touches(parity, world):
    runs = [world.trunk(suite(), suite(i1=own)) for own in (PASS, SKIP)]
    runs[1].job(CUDA, "inductor").cancel()
    warehouse = ingested(parity, *runs, status=3)
    a, b = (run.commit.sha[:8] for run in runs)
    hidden = warehouse.query("new_gaps", sha_a=a, sha_b=b, lane_a="mi350")
    assert hidden == [] and said(hidden)["loss"].lane == "cuda"
    assert warehouse.gaps(b, config="default").complete
    assert not warehouse.gaps(b, config="inductor").complete


def test_a_saved_query_gives_the_cause_of_no_rows(parity, world):
    world.clock = datetime(2024, 1, 2, tzinfo=UTC)
    pruned, kept = (world.trunk(suite(), suite(a1=SKIP)) for _ in range(2))
    world.add_build(pruned, MI300, suite())
    pruned.job(MI300, "default").cancel()  # or it would be the one kept for its week
    warehouse = ingested(parity, pruned, kept, status=3)
    parity.run("prune", "--older-than", "30d", "--yes")
    assert "pruned" in said(warehouse.query("gaps_of_a_commit", sha=pruned.commit.sha[:7]))
    assert "did not run" in warehouse.query("gaps_of_a_commit", sha=kept.commit.sha, lane="mi300").notices[0].text
    with pytest.raises(api.NotFound, match="The configs are"):
        warehouse.query("gaps_of_a_commit", config="slow")


def test_why_and_losses_say_which_job_ended_where(parity, world):
    run = world.trunk(suite() | {Id("default", "test_z", "TestIt", "test_z1"): PASS}, suite(a1=FAIL))
    job = run.job(MI350, "default", 1)
    warehouse = ingested(parity, run, status=3)
    (row,) = warehouse.why("test_z1", lane="mi350")
    assert (row["status"], row["cause"], row["job_id"]) == ("UNKNOWN", "ended_early", job.id)
    for text in (parity.run("why", "test_z1", status=3).stdout, parity.run("losses").stdout):
        assert f"shard 1/2 (job {job.id}) failed and ended after test_a" in text


def test_a_diff_is_incomplete_only_when_a_red_job_hides_a_test(parity, world):
    later = {Id("default", "test_z", "TestIt", "test_z1"): PASS}
    base = world.trunk(suite(), suite() | later)  # CUDA never runs it, so no commit is incomplete for it
    world.trunk(suite(), suite(a1=FAIL), world.commit(pr=7))
    red = world.trunk(suite(), suite(a1=FAIL))
    warehouse = ingested(parity, base, red)
    parity.run("ingest", "--pr", 7)
    hidden = warehouse.diff(base.commit.sha, red.commit.sha)
    assert not hidden.complete and said(hidden)["loss"].job_id == red.job(MI350, "default").id
    assert warehouse.diff(red.commit.sha + "@cuda", red.commit.sha + "@mi350").complete
    assert not warehouse.report(red.commit.sha, lane="mi350", against=base.commit.sha).complete
    unpicked = warehouse.diff(pr=7)
    assert unpicked.complete and unpicked.summary["counts"]["unknown"] == 1


def test_a_log_that_shows_no_test_run_gets_a_warning(parity, world):
    run = world.trunk(suite(), suite())
    job = run.job(MI350, "inductor")
    job.log_on_s3 = job.log_on_github = "2026-01-01T00:00:00.0000000Z Some other runner's words\n" * 5000
    assert f"nothing in the log of job {job.id} shows" in parity.run("ingest", run.commit.sha).stderr


def test_latest_is_sound_when_only_a_release_branch_is_stored(parity, world):
    sound, lossy = (world.trunk(suite(), suite(), world.commit(branch="release/2.9")) for _ in range(2))
    lossy.job(MI350, "default").cancel()
    parity.run("sync", "--branch", "release/2.9", status=3)
    warehouse = api.connect(parity.db, warn=False)
    assert warehouse.slow().commit["sha"] == sound.commit.sha
    assert [row["branch"] for row in warehouse.commits()] == ["release/2.9"] * 2


def test_no_lane_shows_a_flattering_figure(parity, world):
    unsound, empty = (world.trunk(suite(), suite(a1=SKIP)) for _ in range(2))
    unsound.job(MI350, "default").cancel()
    for job in empty.jobs:
        if job.name.startswith(f"{MI350.family} / test"):
            job.cancel()
    printed = parity.run("ingest", unsound.commit.sha, empty.commit.sha, status=3).stdout
    for text in (printed, parity.run("commits").stdout):
        assert "75.00% to 100.00%" in text and "no results" in text
        assert text.count("100.00%") == 1

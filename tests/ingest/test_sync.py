"""`parity sync`."""

import subprocess
from datetime import timedelta

import pytest
from driver import SKIP, suite

from parity.demo.server import Reply
from parity.demo.world import MI300, MI350


def due(parity, *arguments):
    return [tuple(line.split("  ")) for line in parity.run("sync", "--dry-run", *arguments).stdout.splitlines()]


def test_pushes_and_scheduled_runs_are_found_newest_first(parity, world):
    world.clock -= timedelta(days=5)
    world.trunk(suite(), suite())
    world.clock += timedelta(days=5)
    pushed, scheduled = world.trunk(suite(), suite()).commit, world.commit()
    world.add_build(world.run(scheduled, "rocm-mi300", "schedule"), MI300, suite())
    world.trunk(suite(), suite(), world.commit(pr=3))

    assert due(parity) == [(scheduled.sha, "new"), (pushed.sha, "new")]
    assert not parity.db.exists()
    parity.run("sync", status=3)  # CUDA never ran on the scheduled one
    assert parity.rows("select sha, complete from commits order by position") == [(pushed.sha, 1), (scheduled.sha, 0)]


def test_unfinished_commits_and_late_lanes_are_revisited(parity, world):
    settled, late, running = (world.trunk(suite(), suite(a1=SKIP)) for _ in range(3))
    running.job(MI350, "default").conclusion = None
    parity.run("sync")
    running.job(MI350, "default").conclusion = "success"
    world.add_build(world.run(late.commit, "rocm-mi300", "schedule"), MI300, suite())

    assert due(parity) == [(running.commit.sha, "unfinished"), (late.commit.sha, "a new run")]
    parity.run("sync")
    assert due(parity) == []
    assert parity.rows("select count(*), min(complete) from lanes") == [(7, 1)]
    assert parity.rows("select distinct since_sha from gaps") == [(settled.commit.sha,)]


def test_one_bad_commit_does_not_stop_the_rest(parity, fake, world):
    good, refused, garbled = (world.trunk(suite(), suite()) for _ in range(3))
    bad = {f"/runs/{refused.id}/jobs": Reply(403), f"/runs/{garbled.id}/jobs": Reply(200, b'{"jobs": [{}]}')}
    fake.meddle = lambda request, reply: bad.get(request.path.partition("/actions")[2], reply)
    err = parity.run("sync", status=3).stderr
    assert all(f"{run.commit.sha[:9]} was not ingested" in err for run in (refused, garbled))
    assert parity.rows("select sha from commits where complete") == [(good.commit.sha,)]
    fake.meddle = lambda request, reply: reply
    parity.run("sync")
    assert parity.rows("select count(*) from commits where complete") == [(3,)]


@pytest.mark.slow
def test_more_runs_than_one_search_gives(parity, world):
    oldest = world.commit()
    world.add_build(world.run(oldest, "rocm-mi300", "schedule"), MI300, suite())
    for _ in range(11):
        commit = world.commit()
        for _ in range(100):
            world.run(commit, "housekeeping", "schedule")
    assert (oldest.sha, "new") in due(parity)


def test_a_bad_length_of_time_is_a_usage_error(parity):
    assert "3d" in parity.run("sync", "--since", "yesterday", status=2).stderr


def test_a_commit_stored_for_fewer_lanes_or_configs_is_filled_in(parity, world):
    sha = world.trunk(suite(), suite(a1=SKIP)).commit.sha
    parity.run("ingest", sha, "--config", "inductor")
    assert due(parity, "--config", "inductor", "--lane", "mi350") == []
    assert due(parity) == [(sha, "stored in part")]
    parity.run("sync")
    assert parity.by_name("gaps") == {"test_a1": "SKIPPED"}
    assert (due(parity), due(parity, "--lane", "all")) == ([], [(sha, "stored in part")])


def test_a_late_lane_is_not_forgotten_when_its_ingest_is_cut_short(parity, fake, world):
    trunk = world.trunk(suite(), suite())
    parity.run("sync")
    world.add_build(world.run(trunk.commit, "rocm-mi300", "schedule"), MI300, suite(a1=SKIP))
    fake.meddle = lambda request, reply: Reply(403) if request.path.endswith(f"/{trunk.id}/jobs") else reply
    parity.run("sync", status=1)
    fake.meddle = lambda request, reply: reply
    parity.run("sync")
    assert parity.by_name("gaps", "lane") == {"test_a1": "mi300"}


def test_a_running_commit_with_no_report_yet_does_not_affect_the_status(parity, world):
    for job in world.trunk(suite(), suite()).jobs:
        job.conclusion = None if "cuda" in job.name else "success"
        job.lose_reports()
    parity.run("sync")


def test_a_bot_that_still_runs_does_not_excuse_a_loss(parity, world):
    run = world.trunk(suite(), suite())
    run.job(MI350, "default").cancel()
    world.add_job(world.run(run.commit, "upload-stats", "workflow_run"), "upload", None)
    parity.run("sync", status=3)


def test_a_commit_that_github_cannot_find_does_not_stop_the_rest(parity, fake, world):
    good, gone = (world.trunk(suite(), suite()).commit.sha for _ in range(2))
    fake.meddle = lambda request, reply: Reply(404) if request.query.get("sha") == gone else reply
    parity.run("sync", status=3)
    assert parity.rows("select sha from commits") == [(good,)]


def test_sync_keeps_sites_current_and_waits_for_a_commit_that_the_checkout_lacks(parity, world):
    def git(*words):
        command = ["git", "-c", "user.name=Synthetic", "-c", "user.email=synthetic@example.invalid", *words]
        return subprocess.check_output(command, cwd=parity.folder / "pytorch", text=True).strip()

    source = [
        "from torch.testing._internal.common_utils import TestCase, skipIfRocm",
        "class TestIt(TestCase):",
        "    @skipIfRocm",
        "    def test_a1(self): ...",
    ]
    parity.write("pytorch/test/test_a.py", "\n".join(source))
    for words in (("init", "-q"), ("add", "."), ("commit", "-qm", "Skip a test")):
        git(*words)
    known, unknown = (world.trunk(suite(), suite(a1=SKIP)).commit for _ in range(2))
    known.sha = git("rev-parse", "HEAD")

    assert "not a folder" in parity.run("sync", "--source", "absent", status=1).stderr
    assert not parity.db.exists()
    assert unknown.sha[:9] in parity.run("sync", "--source", "pytorch").stderr
    assert parity.rows("select sha, site from gap_sites") == [(known.sha, "test/test_a.py:3")]


def outage(parity, world):
    """Stores a commit of ten days ago, and returns the SHAs of three later ones, oldest first."""
    world.clock -= timedelta(days=10)
    parity.run("ingest", world.trunk(suite(), suite()).commit.sha)
    shas = []
    for days in (2, 3, 5):
        world.clock += timedelta(days=days)
        shas.append(world.trunk(suite(), suite()).commit.sha)
    return shas


def test_after_an_outage_sync_goes_back_to_the_newest_stored_commit(parity, world):
    shas = outage(parity, world)
    assert due(parity) == [(sha, "new") for sha in shas]
    assert "for 2 commits of main" in parity.run("sync").stderr
    assert parity.rows("select count(*) from commits where complete") == [(4,)]
    assert "Going back" not in parity.run("sync").stderr


def test_a_hole_that_since_leaves_is_named_with_the_command_that_fills_it(parity, world):
    outage(parity, world)
    said = " ".join(parity.run("sync", "--since", "3d").stderr.split())
    assert "a hole in the history: 2 commits of main" in said
    assert parity.rows("select count(*) from commits") == [(2,)]
    parity.run(*said.partition("options: parity ")[2].split()[:5])
    assert parity.rows("select count(*) from commits where complete") == [(4,)]

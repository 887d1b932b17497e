"""`parity sync --reports`: one report for each commit, once its lanes are in."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from driver import SKIP, Id, suite

from parity.demo.world import CUDA, MI300, MI350, PREVIEW


def commit_aged(world, hours):
    """A trunk run of a commit that landed so many hours ago."""
    world.clock = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=hours)
    return world.trunk(suite(), suite(a1=SKIP), world.commit(hours=0))


def schedule(world, commit, build=MI300):
    run = world.run(commit, f"scheduled-{build.family}", "schedule")
    world.add_build(run, build, suite())
    return run


def sync(parity, *options):
    return parity.run("sync", "--reports", "reports", *options, status=(0, 3)).stderr


def lanes_in(parity, run):
    """None when the commit has no report."""
    path = parity.folder / "reports" / run.commit.sha / "summary.csv"
    return path.read_text(encoding="utf-8").splitlines()[0].split(",")[1:] if path.exists() else None


def test_a_report_waits_for_a_scheduled_lane_to_reach_its_commit(parity, world):
    first, second, third = (commit_aged(world, hours) for hours in (5, 4, 3))
    schedule(world, first.commit)
    said = sync(parity)
    assert [lanes_in(parity, run) for run in (first, second, third)] == [["mi300", "mi350"], None, None]
    assert "held back, as mi300 has not reached it" in said
    schedule(world, third.commit)
    sync(parity)
    assert [lanes_in(parity, run) for run in (second, third)] == [["mi350"], ["mi300", "mi350"]]
    assert "mi300 did not run" in (parity.folder / "reports" / second.commit.sha / "summary.md").read_text()


@pytest.mark.slow
def test_the_wait_is_bounded_and_a_late_lane_rewrites_the_report(parity, world):
    schedule(world, commit_aged(world, 20).commit)
    old, recent = commit_aged(world, 7), commit_aged(world, 3)
    sync(parity)
    assert (lanes_in(parity, old), lanes_in(parity, recent)) == (["mi350"], None)
    sync(parity, "--max-wait", "2h", "--since", "90m")  # though it has left the window
    assert lanes_in(parity, recent) == ["mi350"]
    assert "wrote" not in sync(parity, "--max-wait", "2h")
    schedule(world, recent.commit)
    assert sync(parity).count("rewrote") == 1
    assert lanes_in(parity, recent) == ["mi300", "mi350"]
    assert len(list((parity.folder / "reports").glob("*/summary.md"))) == 3


@pytest.mark.parametrize(
    ("build", "hours", "options"), [(PREVIEW, 5, ()), (MI300, 50, ()), (MI300, 5, ("--lane", "mi350"))]
)
def test_preview_dormant_and_unasked_lanes_never_hold_it(parity, world, build, hours, options):
    schedule(world, commit_aged(world, hours).commit, build)
    run = commit_aged(world, 1)
    sync(parity, *options)
    assert lanes_in(parity, run) == ["mi350"]


def test_a_running_preview_is_left_out_until_it_finishes(parity, world):
    run = commit_aged(world, 1)
    job = schedule(world, run.commit, PREVIEW).job(PREVIEW, "default")
    job.conclusion = None
    sync(parity)
    assert lanes_in(parity, run) == ["mi350"]
    job.conclusion = "success"
    sync(parity)
    assert lanes_in(parity, run) == ["mi350", "preview"]


@pytest.mark.parametrize("build", [CUDA, MI350])
def test_a_running_lane_holds_it_past_the_wait_but_other_jobs_do_not(parity, world, build):
    run = commit_aged(world, 9)
    world.add_job(run, "macos-py3-arm64 / build", conclusion=None)
    run.job(build, "inductor").conclusion = None
    assert "has not finished" in sync(parity)
    assert lanes_in(parity, run) is None
    run.job(build, "inductor").conclusion = "success"
    sync(parity)
    assert lanes_in(parity, run) == ["mi350"]


def test_a_lane_that_is_still_building_holds_it(parity, world):
    usual = schedule(world, commit_aged(world, 20).commit)
    run = commit_aged(world, 9)
    world.add_job(world.run(run.commit, usual.workflow, "schedule"), f"{MI300.family} / build", conclusion=None)
    assert "mi300 has not finished" in sync(parity)
    assert lanes_in(parity, run) is None


def test_a_config_that_cuda_did_not_run_is_named_and_not_waited_for(parity, world):
    run = world.run(world.commit(hours=40))
    world.add_build(run, CUDA.only(default=2, distributed=1), suite())
    world.add_build(run, MI350, suite())
    slow = world.run(run.commit, "slow")
    world.add_build(slow, MI350.only(slow=1), {Id("slow", "test_s", "TestIt", "test_s1"): SKIP})
    slow.job(MI350, "slow").conclusion = None
    sync(parity)
    text = (parity.folder / "reports" / run.commit.sha / "summary.md").read_text()
    assert "not compared, as cuda has no results for it: inductor." in text


def test_the_index_page_is_the_digest_with_a_link_to_each_report(parity, world):
    runs = [commit_aged(world, hours) for hours in (5, 4)]
    assert "index.html" in sync(parity)
    page = (parity.folder / "reports/index.html").read_text(encoding="utf-8")
    assert "<svg" in page and "87.50%" in page
    assert re.findall(r'href="(\w+)/report.html"', page) == [run.commit.sha for run in reversed(runs)]
    assert "index.html" not in sync(parity)
    parity.run("triage", "set", "*test_a1", "--assignee", "the-linalg-team")
    sync(parity)
    assert "the-linalg-team" in (parity.folder / "reports/index.html").read_text(encoding="utf-8")


def test_options(parity, world):
    run = commit_aged(world, 1)
    sync(parity, "--dry-run")
    assert not (parity.folder / "reports").exists()
    sync(parity)
    folder = parity.folder / "reports" / run.commit.sha
    assert {path.name for path in folder.glob("[!.]*")} == {"summary.md", "summary.csv", "report.html"}
    sync(parity, "--all-tests")
    assert (folder / "all_tests_status_mi350.csv").exists()
    parity.run("sync", "--reports", "reports", "--max-wait", "soon", status=2)
    parity.run("sync", "--all-tests", status=2)
    parity.run("sync", "--reports", folder / "summary.md", status=1)

"""`parity ingest RUN_URL`, against a second repository on the fake GitHub."""

import re
from pathlib import Path

import pytest
from driver import FAIL, SKIP, case, junit, statuses, suite

from parity.demo import artifacts, nightlies
from parity.demo.nightlies import nightly, url_of
from parity.demo.server import API, BLOBS
from parity.demo.world import CUDA, MI300


@pytest.fixture
def base(parity, world):
    sha = world.trunk(suite(), suite()).commit.sha
    parity.run("ingest", sha)
    return sha


def shard(run, words):
    return next(job for job in run.jobs if words in job.name)


def test_a_nightly_has_its_lane_versions_and_gaps_and_the_token_stays_with_the_api(parity, fake, world, base):
    run = nightly(world, suite(a1=SKIP, d1=FAIL), "7.14.0a20260602")
    url = f"{fake.url(BLOBS)}/{run.repo}/actions/runs/{run.id}/job/7?pr=1"
    fake.requests.clear()
    parity.run("ingest", url, "--as", "rock", "--baseline", base, "--branch", "nightly")
    assert statuses(parity, "mi300") == {"test_a1": "SKIPPED", "test_d1": "FAILED"}
    stored = parity.rows("select torch_version, rocm_version, branch from _commits where sha = 'rock'")
    assert stored == [("2.13.0", "7.14.0a20260602", "nightly")]
    assert {each.service for each in fake.requests if "authorization" in each.headers or run.repo in each.path} == {API}


@pytest.mark.parametrize("fate", ["expired", "uploaded none", "no GPU here", "was cancelled", "not finished"])
def test_a_shard_without_reports_is_lost_evidence(parity, world, base, fate):
    run = nightly(world, suite(), "7.14.0")
    job = shard(run, "default (shard 2/2)")
    if fate == "expired":
        job.expired = True
    else:
        job.lose_reports()
        job.conclusion = {"uploaded none": "success", "no GPU here": "failure", "was cancelled": "cancelled"}.get(fate)
    if fate == "no GPU here":
        job.log_on_github = artifacts.stamped([fate, "##[error]Process completed with exit code 1."], job.started)
    done = parity.run("ingest", url_of(run), "--as", "rock", "--baseline", base, status=3)
    assert fate in " ".join((done.stdout + done.stderr).split())
    assert statuses(parity, "mi300") == {"test_b1": "UNKNOWN", "test_b2": "UNKNOWN"}


def test_the_last_attempt_counts_unless_the_url_names_another(parity, world, base):
    run = nightly(world, suite(a1=FAIL), "7.14.0")
    world.rerun(run, shard(run, "default (shard 1/2)"))
    again = {test: case for test, case in suite().items() if test.file == "test_a"}
    nightlies.add_shard(world, run, ("default", 1, 2), artifacts.slices(again, 100))
    for label, end, status in (("last", "", "PASSED"), ("first", "/attempts/1", "FAILED")):
        parity.run("ingest", url_of(run) + end, "--as", label, "--baseline", base)
        assert parity.by_name("verdicts", sha=label)["test_a1"] == status
    assert "no attempt 3" in parity.run("ingest", f"{url_of(run)}/attempts/3", "--as", "x", status=1).stderr


def test_a_fork_with_pytorchs_names_brings_its_own_lanes(parity, world):
    run = world.run(world.commit())
    run.repo = "example/fork"
    world.add_build(run, MI300, suite(b1=SKIP))
    world.add_build(run, CUDA, suite())
    for job in run.jobs:
        job.on_github = job.on_s3
    parity.run("ingest", url_of(run), "--as", "release")
    assert statuses(parity, "mi300") == {"test_b1": "SKIPPED"}


def test_unknown_names_are_read_as_one_folder_until_a_rule_names_them(parity, world, base):
    run = world.run(world.commits[-1], "unit")
    run.repo = "example/torchrun"
    job = world.add_job(run, "unit tests on big")
    files = {f"per_rank/junit_report_test_moe.rank{n}.xml": junit(case("test_m", file="test_moe.py")) for n in (0, 1)}
    job.artifact, job.on_github = "output-big", artifacts.zipped(files | {"status_test_moe.rc": "0"})
    job.log_on_github = artifacts.stamped(["done"], job.started)
    assert "--lane" in parity.run("ingest", url_of(run), "--as", "m", status=1).stderr
    parity.run("ingest", url_of(run), "--as", "m", "--lane", "gpu")
    assert parity.by_name("verdicts", sha="m", lane="gpu") == {"test_m": "PASSED"}

    rule = '[[repositories]]\njob = "{config} tests on {family}"\nartifact = "output-{family}"\n'
    parity.run("rules", "load", parity.write("bad.toml", rule.replace("t-{family}", "t-{shard}")), status=1)
    parity.run("rules", "load", parity.write("rules.toml", rule))
    parity.run("ingest", url_of(run), "--as", "n", "--lane", "gpu")
    assert parity.by_name("verdicts", "config", sha="n") == {"test_m": "unit"}


def test_what_cannot_be_stored_is_said_before_any_download(parity, fake, world, base):
    run, empty, old = (nightly(world, suite(), "7.14.0") for _ in range(3))
    for job in empty.jobs:
        job.lose_reports()
    for job in old.jobs:
        job.expired = True
    fake.requests.clear()
    for words, *arguments in (
        ("not the address of a run", "https://example.invalid/a/b/pull/1"),
        ("cannot find run", url_of(run) + "9"),
        ("no artifact that could hold JUnit", url_of(empty)),
        ("expired", url_of(old)),
        ("nowhere", url_of(run), "--baseline", "nowhere"),
    ):
        assert words in " ".join(parity.run("ingest", *arguments, "--as", "x", status=1).stderr.split())
    del parity.env["GITHUB_TOKEN"]
    assert "GITHUB_TOKEN" in parity.run("ingest", url_of(run), "--as", "x", status=1).stderr
    assert not [each for each in fake.requests if each.service == BLOBS]
    assert parity.rows("select sha from commits") == [(base,)]


def test_the_page_on_qualifying_runs_on_the_demo_and_gives_its_figures(demo):
    page = (Path(__file__).parents[2] / "docs/qualifying.md").read_text(encoding="utf-8")
    commands = re.search(r"(?s)```sh\n(.*?)```", page)[1].splitlines()[2:]  # the fixture stands for the first two
    said = " ".join(word for line in commands for word in demo.run(*line.split()[1:]).stdout.split())
    for words in ("2 newly_skipped, 3 fixed", "new RuntimeError: hipBLASLt", "11 6 1 test_errors_add", "94.91%"):
        assert words in said

"""Runs from outside trunk change none of the team's figures, and can be removed. The reports are synthetic."""

import re

import pytest
from browsing import browsing
from driver import SKIP, case, junit, suite

from parity.demo.world import CUDA, MI350

SKIPPED, FAILURE = '<skipped message="not here"/>', '<failure message="boom"/>'
QUESTIONS = ("gaps", "gaps --by assignee", "gaps --untested", "failures", "unskip", "report")


def store(parity, sha, lane, *options, folder="", status=0, **bodies):
    """Imports some tests of test_a, under the class that the fake's CI gives them."""
    found = parity.rows("select test_class from verdicts where test_file = 'test_a'") if parity.db.exists() else []
    cases = (case(f"test_{name}", body, found[0][0] if found else "TestIt") for name, body in bodies.items())
    parity.write(f"{sha}{lane}/{folder}python-pytest/test_a/r.xml", junit(*cases))
    return parity.run("import", f"{sha}{lane}", "--sha", sha, "--lane", lane, *options, status=status)


@pytest.fixture
def sha(parity, world):
    world.trunk(suite(a3=SKIP), suite(a1=SKIP, a3=SKIP))
    parity.run("ingest", "latest")
    return parity.rows("select sha from commits")[0][0]


def figures(parity):
    said = [parity.run(*question.split(), "--format", "csv").stdout for question in QUESTIONS]
    return [
        *"".join(said).splitlines(),
        parity.json("digest"),
        parity.rows("select sha, complete from commits where kind != 'import'"),
    ]


def test_an_import_that_broke_off_changes_no_answer_of_the_teams(parity, sha):
    before = figures(parity)
    parity.write(f"{sha}mine/python-pytest/test_b/r.xml", "<testsuite><testcase")
    store(parity, sha, "mine", a1="", a3="", a2=FAILURE, status=3)
    store(parity, "night", "mi350", "--baseline", sha, "--branch", "nightly", a1=SKIPPED, status=(0, 3))
    assert figures(parity) == before
    assert "1 personal run, not counted here: mine" in parity.run("gaps").stderr
    assert "test_a2" in parity.run("failures", "--lane", "mine", status=(0, 3)).stdout


@pytest.mark.parametrize("folder", ["", "test-reports-default-1-2/"])
def test_a_partial_run_is_compared_on_what_it_ran(parity, sha, folder):
    said = store(parity, sha, "mine", folder=folder, a2=SKIPPED).stderr
    assert "only the 1 test that it ran is compared" in said
    assert parity.by_name("parity", lane="mine") == {"test_a2": "SKIPPED"}
    assert parity.rows("select personal, partial, gaps, cuda_total from lanes where lane = 'mine'") == [(1, 1, 1, 1)]
    assert "test_a2" in parity.run("gaps", f"{sha}@mine").stdout


def test_a_whole_set_of_shards_shows_what_it_missed(parity, sha):
    store(parity, sha, "mine", folder="test-reports-default-1-1/", a1="", a2="")
    assert parity.by_name("gaps", lane="mine") == {"test_b1": "MISSED", "test_b2": "MISSED"}


def test_dated_imports_and_those_that_are_alone_are_the_teams(parity, world):
    store(parity, "loose", "mine", a1="")
    store(parity, "d" * 40, "old", "--date", "2020-01-01", a1="")
    personal = "select lane from lanes where personal"
    assert parity.rows(personal) == []
    world.trunk(suite(), suite())
    parity.run("ingest", "latest")
    assert parity.rows(personal) == [("mine",)]


def test_an_import_is_removed_only_when_confirmed(parity, sha):
    before = parity.rows("select * from lanes"), parity.rows("select count(*) from results")
    store(parity, sha, "mine", a1=SKIPPED)
    assert "1 result in default" in parity.run("prune", "--import", f"{sha}@mine", "--dry-run").stdout
    parity.run("prune", "--import", f"{sha}@mine", input="n\n", status=1)
    assert "from CI" in parity.run("prune", "--import", f"{sha}@mi350", "--yes", status=1).stderr
    parity.run("prune", "--import", sha, "--yes", status=2)
    assert parity.by_name("gaps", lane="mine")
    parity.run("prune", "--import", f"{sha}@mine", input="y\n")
    assert (parity.rows("select * from lanes"), parity.rows("select count(*) from results")) == before
    parity.run("doctor", "--offline", "--all")


def test_a_baseline_stays_until_its_runs_are_removed(parity):
    store(parity, "base", "cuda", a1="")
    store(parity, "night", "mine", "--baseline", "base", "--branch", "nightly", a1=SKIPPED)
    assert "baseline of night" in parity.run("prune", "--import", "base@cuda", "--yes", status=1).stderr
    for name in ("night@mine", "base@cuda"):
        parity.run("prune", "--import", name, "--yes")
    for table in ("_commits", "_executions", "_chunks", "_usuals", "_lists", "_sides", "_gaps", "_gap_starts"):
        assert parity.rows(f"select * from {table}") == []


def test_the_home_page_has_a_card_for_a_personal_run_only_when_asked(parity, sha):
    store(parity, sha, "mine", a2=SKIPPED)
    store(parity, "night", "rock", "--baseline", sha, "--branch", "nightly", a1=SKIPPED)
    with browsing(parity.db) as site:
        home = site.page("home")
        assert re.findall(r'id="card-(\w+)"', home.html) == ["mi350"]
        assert "1 personal run" in home.text
        assert 'id="card-mine"' in site.page("home?lane=mine").html
        assert "partial run" in site.page("gaps?lane=mine").text


def test_an_import_under_a_lane_of_the_teams_stays_out_of_its_history(parity, world, sha):
    run = world.run(world.commit())
    world.add_build(run, CUDA, suite())
    parity.run("ingest", run.commit.sha, status=(0, 3))
    store(parity, run.commit.sha, "mi350", a1="")
    last = world.trunk(suite(), suite(a1=SKIP)).commit.sha
    assert {gap["sha"] for gap in parity.json("gaps", "--lane", "mi350")} == {sha}
    parity.run("ingest", last)
    assert parity.by_name("gaps", "since_sha", sha=last) == {"test_a1": sha}


def test_a_personal_runs_flakes_show_only_when_asked(parity, sha):
    store(parity, sha, "mine", a1='<flakyFailure message="once"/>')
    assert parity.json("flaky") == []
    assert [row["test_name"] for row in parity.json("flaky", "--lane", "mine")] == ["test_a1"]


def test_a_commit_from_ci_takes_no_imported_cuda(parity, world):
    run = world.run(world.commit())
    world.add_build(run, MI350, suite(a1=SKIP))
    parity.run("ingest", run.commit.sha, status=(0, 3))
    before = parity.rows("select * from lanes")
    assert "another label" in " ".join(store(parity, run.commit.sha, "cuda", a1="", status=1).stderr.split())
    assert parity.rows("select * from lanes") == before

"""A run whose baseline is a commit from CI: its pages and commands, the baseline's losses, and pruning."""

from importlib.util import find_spec

from browsing import browsing
from driver import case, junit, suite

from parity.demo.world import CUDA
from parity.web.routes import PAGES


def load(parity, label, baseline, status=0):
    cases = [case("test_a1", '<skipped message="no"/>', file="test_a.py"), case("test_b1", file="test_b.py")]
    parity.write("run/r.xml", junit(*cases))
    options = ("--sha", label, "--lane", "gpu", "--baseline", baseline, "--branch", "rock")
    return parity.run("import", "run", *options, status=status)


def test_every_page_and_command_works_and_names_the_baseline(parity, world):
    world.trunk(suite(), suite())
    sha = world.commits[0].sha
    parity.run("ingest", sha)
    load(parity, "n1", "latest")
    load(parity, "n2", "latest")
    for command in ("gaps", "fixes", "report"):
        done = parity.run(command, "rock")
        assert f"baseline, {sha[:9]}" in " ".join((done.stdout + done.stderr).split())
    for command in ("failures", "slow", "unskip"):
        parity.run(command, "rock")
    parity.run("diff", "n1", "n2", "--fail-on", "new_gap")
    parity.run("export", "n2", "--format", "parquet" if find_spec("pyarrow") else "csv", "--out", "rows")
    with browsing(parity.db) as site:
        for name in PAGES.keys() - {"test", "job", "shards", "home"}:
            site.get(f"/parity/-/{name}?sha=n2")
        assert f"baseline {sha[:9]}" in site.get("/parity/-/commit?sha=n2").text
        assert "test_a1" in site.get("/parity/-/gaps?sha=n2").text
        assert " at n1, " in site.get("/?sha=rock").text  # a point of the trend


def test_the_baselines_losses_are_the_runs_and_the_run_changes_none(parity, world):
    world.trunk(suite(), suite()).job(CUDA, "default", 2).cancel()
    sha = world.commits[0].sha
    parity.run("ingest", sha, status=3)
    before = parity.rows("select * from losses where sha = ?", sha)
    load(parity, "n1", sha, status=3)
    assert parity.rows("select tests from losses where sha = ? and config = 'default'", sha) == [(2,)]
    for command in ("gaps", "report"):
        done = parity.run(command, "n1", status=3)
        said = " ".join((done.stdout + done.stderr).split())
        assert f"{sha[:9]} cuda default is incomplete" in said
        assert "1 test is UNKNOWN" in said
        assert "2 tests are UNKNOWN" not in said
    assert parity.by_name("parity", "cuda_status", sha="n1") == {"test_a1": "PASSED", "test_b1": "UNKNOWN"}
    assert parity.rows("select * from losses where sha = ?", sha) == before


def test_a_baseline_is_never_pruned_and_a_pruned_commit_is_no_baseline(parity, world):
    for _ in range(4):
        world.trunk(suite(), suite())
    shas = [commit.sha for commit in world.commits]
    parity.run("ingest", *shas)
    load(parity, "n1", shas[1])
    parity.run("prune", "--older-than", "1d", "--yes")
    pruned = [sha for (sha,) in parity.rows("select sha from commits where pruned")]
    assert pruned
    assert shas[1] not in pruned
    assert "was pruned" in load(parity, "n2", pruned[0], status=1).stderr
    assert not parity.rows("select 1 from commits where sha = 'n2'")

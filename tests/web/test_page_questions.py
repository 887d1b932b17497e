"""What the pages about commits, jobs, tests and times show, beside their commands."""

from urllib.parse import urlencode

import pytest
from browsing import browsing
from driver import PASS, SKIP, case, junit, suite

from parity.core.words import short
from parity.demo.artifacts import Case
from parity.demo.server import Fake
from parity.demo.world import MI300, MI350, World

FLAKY = Case(flaky=True)


def ingested(parity, world):
    shas = [commit.sha for commit in world.commits]
    with Fake(world) as fake:
        parity.env |= fake.environment
        parity.run("ingest", *shas, status=(0, 3))
    return shas


def test_commits_have_the_same_evidence_everywhere(lossy):
    rows, page = lossy.parity.json("commits"), lossy.page("commits")
    shown = page.column("history", "Commit", "Evidence") + page.column("others", "Commit", "Evidence")
    assert dict(shown) == {short(row["sha"]): row["evidence"] for row in rows}
    assert dict(shown)[short(lossy.first)] == "complete" and dict(shown)[short(lossy.cancelled)] == "incomplete"


def test_a_commit_that_lost_only_a_file_is_sound_on_its_page_too(parity):
    world = World()
    world.trunk(suite(), suite(a1=Case(crashes=True)))
    ingested(parity, world)
    assert " sound " in parity.run("commits").stdout
    with browsing(parity.db) as site:
        assert site.page("commits").column("history", "Evidence") == ["sound"]


@pytest.mark.parametrize(("words", "more", "count"), [([], "", 12), (["--all"], "&all=1", 15)])
def test_the_same_jobs_are_listed(lossy, words, more, count):
    rows, page = lossy.parity.json("jobs", lossy.newest, *words), lossy.page(f"jobs?sha={lossy.newest}{more}")
    assert page.column("jobs", "Name") == [row["name"] for row in rows] and len(rows) == count
    assert [row["job_id"] for row in lossy.site.get(page.section("jobs").link("JSON")).json()] == [
        row["id"] for row in rows
    ]


def test_the_flakiest_test_is_first_whatever_its_lane(parity):
    world = World()
    for each in (FLAKY, PASS):
        run = world.trunk(suite(), suite(b1=FLAKY))
        world.add_build(world.run(run.commit, "rocm-mi300"), MI300, suite(**{f"a{n}": each for n in range(30)}))
    ingested(parity, world)
    with browsing(parity.db) as site:
        assert site.page("flaky").column("flaky_tests", "Test", "Lane", "Flakes")[0] == ("test_b1", "mi350", "2")
    assert parity.json("flaky")[0]["test_name"] == "test_b1"


def test_slow_and_shards_take_the_slowest_rank_and_add_up_backends(parity):
    for rank, seconds in enumerate(("5", "50")):
        parity.write(f"in/junit_report_x.rank{rank}.xml", junit(case("test_x", time=seconds, file="test_x.py")))
    for backend in ("dist-nccl-init-env", "dist-nccl-init-file", "dist-gloo-init-env", "dist-gloo-init-file"):
        parity.write(f"in/{backend}/test_spawn/r.xml", junit(case("test_y", time="10")))
    parity.run("import", "in", "--sha", "box", "--lane", "mi350")
    times = [("test_x", 50), ("test_spawn", 40)]
    for rows in (parity.json("slow", "--slowest"), parity.json("shards")["heaviest_files"]):
        assert [(row["test_file"], row["seconds"]) for row in rows] == times


def test_a_history_holds_the_chosen_commit_and_outlives_its_test(parity):
    world = World()
    for each in (PASS, SKIP, SKIP, None, None, None, None):
        world.trunk(suite(a3=each and PASS), suite(a3=each))
    shas = ingested(parity, world)

    def commits_around(sha):
        rows = parity.json("history", "test_a3", sha, "--all", "--last", 3, "--lane", "mi350")
        return [(shas.index(row["sha"]), row["status"]) for row in rows]

    assert commits_around(shas[1]) == [(0, "PASSED"), (1, "SKIPPED"), (2, "SKIPPED")]
    assert commits_around(shas[6]) == [(1, "SKIPPED"), (2, "SKIPPED"), (3, "MISSED")]
    with browsing(parity.db) as site:
        old, new = (site.page(f"test?file=test_a&class=TestIt&name=test_a3&commits=3&sha={shas[n]}") for n in (1, 6))
    assert ("mi350", "PASSED", short(shas[0])) in old.column("stretches", "Lane", "Status", "From")
    assert ("mi350", "MISSED", short(shas[3])) in new.column("stretches", "Lane", "Status", "From")
    assert f"around {short(shas[2])}, where it last ran" in new.text


@pytest.mark.parametrize(
    "line",
    [
        "____ TestIt.test_b2 ____",
        "____TestIt.test_b2____",
        "2026-01-02T03:04:05.678Z TestIt.test_b2",
        "03:04:05:TestIt.test_b2",
        "[rank0] slow today: <TestIt.test_b2> took 5s",
        "running test_b2...ok",
    ],
)
def test_search_takes_any_line_that_holds_a_name(lossy, line):
    assert [row["test_name"] for row in lossy.parity.json("tests", line)] == ["test_b2"]
    assert lossy.page(f"search?{urlencode({'q': line})}").column("find_tests", "Test") == ["test_b2"]


def test_older_never_compares_a_commit_with_itself_or_backwards(lossy):
    page, seen = lossy.page(f"compare?a={lossy.cuda_lost}&b={lossy.newest}&lane=mi350"), []
    for _ in range(2):
        page = lossy.page(page.link("← Older"))
        seen.append([page.text.partition(f"{side}, on mi350 ")[2].split()[0] for side in ("Before", "After")])
    assert seen == [[short(lossy.first), short(after)] for after in (lossy.cuda_lost, lossy.cancelled)]


def test_shards_opens_on_the_config_that_is_close_to_its_limit(parity):
    world = World()
    world.trunk(suite(), suite()).job(MI350, "inductor").minutes = 263
    ingested(parity, world)
    assert parity.json("shards")["config"] == "inductor"
    assert "inductor took 263 of the 270 minutes" in parity.run("shards", "--config", "default").stderr
    with browsing(parity.db) as site:
        page = site.page("shards")
    assert "Actual: mi350 inductor" in page.text and "took 263 of the 270 minutes" in page.notices

"""Our own pages say what the views say."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from browsing import browsing
from driver import FAIL, PASS, SKIP, Parity, case, junit, suite

from parity.demo.artifacts import Case
from parity.demo.artifacts import Test as Id
from parity.demo.server import Fake
from parity.demo.world import CUDA, MI350, World
from parity.ingest.database import writing
from parity.web.routes import PAGES

PLAIN = [name for name in PAGES if name not in ("test", "job")]  # that need no argument


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Three commits. The second loses the shard of test_b; the third closes one gap, opens two, and fails a test."""
    parity, world = Parity(tmp_path_factory.mktemp("story")), World()
    world.trunk(suite(), suite(a1=SKIP, b1=SKIP))
    world.trunk(suite(), suite(a1=SKIP, b1=SKIP)).job(MI350, "default", 2).cancel()
    world.trunk(suite(a3=PASS), suite(a3=SKIP, b1=SKIP, b2=None, d1=FAIL, i1=Case(flaky=True, seconds=90)))
    shas = [commit.sha for commit in world.commits]
    with Fake(world) as fake:
        parity.env |= fake.environment
        parity.run("ingest", *shas, status=3)
    with browsing(parity.db) as site:
        site.shas = [sha[:9] for sha in shas]
        yield site


def crawl(site, starts, each=2):
    """Follow links, to a few addresses of each shape. Returns the paths seen."""
    waiting, seen = list(starts), {}
    for url in waiting:
        parts = urlsplit(url)
        own = seen.setdefault(
            (parts.path, *sorted(parse_qs(parts.query).keys() & {"by", "cause", "sql", "lane"})), set()
        )
        if len(own) < each and url not in own and url.startswith("/"):
            own.add(url)
            if parts.path == "/" or "/-/" in parts.path:
                waiting += [link.partition("#")[0] for _, link in site.page(url).links]
            else:
                site.get(url)
    return {shape[0] for shape in seen}


def test_a_signature_leads_from_home_to_its_tests_and_their_download(story):
    home = story.page("/")
    page = story.page(home.link("1 test"))
    assert page.column("tests", "Test", "On CUDA") == [("test_d1", "PASSED")]
    assert "test_d1" in story.get(page.section("tests").link("CSV")).text
    assert "title=DISABLED+test_d1+" in page.link("Draft the issue that disables 1 test on ROCm")
    assert "No failure matches" in story.page("failures?text=nothing").text
    assert story.page(page.link("test_d1")).column("why_a_test", "Failing since")[0] == story.shas[-1][:9]


def test_a_signatures_lanes_and_files_are_lists_in_json(story):
    (row,) = story.get("/parity/-/failures.json").json()
    assert row["lanes"] == ["mi350"]
    assert row["files"] == [story.get(f"/parity/-/failures.json?signature={row['signature']}").json()[0]["test_file"]]


def test_home_shows_the_newest_commit_against_the_last_sound_one(story):
    page = story.page("/")
    assert "66.67% agree ▼ down 8.33 points in 2 hours 3 gaps in 9 CUDA tests 1 failed" in page.text
    assert f"Since {story.shas[0]}" in page.section("new_gaps").text
    assert page.column("new_gaps", "Test", "Status", "Cause") == [
        ("test_a3", "SKIPPED", "born skipped"),
        ("test_b2", "MISSED", "stopped running"),
    ]
    assert page.column("failures", "Failed") == ["1 test"]
    assert page.column("configs", "Lane", "Config", "AGREE", "Gaps")[0] == ("mi350", "default", "40.00%", "3")
    assert page.section("trend").html.count('class="sign unsound"') == 1


def test_the_ledger_adds_up_and_drills_down(story):
    page = story.page("compare")
    assert page.column("ledger", "Cause", "Gaps", "AGREE") == [
        ("Before", "2", "75.000%"),
        ("born skipped", "+1", "−11.111"),
        ("stopped running", "+1", "−11.111"),
        ("enabled", "−1", "+11.111"),
        ("CUDA’s tests", "", "+2.778"),
        ("After", "3", "66.667%"),
    ]
    assert page.column("changes", "Test", "Change") == [
        ("test_d1", "regressed"),
        ("test_b2", "removed"),
        ("test_a1", "unskipped"),
        ("test_a3", "added"),
    ]
    assert story.page(page.link("removed 1")).column("changes", "Test") == ["test_b2"]
    enabled = story.page(page.link("enabled"))
    assert enabled.column("cause_tests", "Test", "Before", "After") == [("test_a1", "SKIPPED", "PASSED")]
    assert enabled.column("by_file", "File", "Gaps") == [("test_a", "-1")]


def test_two_lanes_of_one_commit_compare(story):
    page = story.page(f"compare?b={story.shas[0]}")  # nothing is earlier
    assert "Before, on cuda" in page.text
    assert page.column("changes", "Test", "cuda", "mi350") == [(t, "PASSED", "SKIPPED") for t in ("test_a1", "test_b1")]


def test_lost_evidence_is_never_a_gap_a_removal_or_a_pass(story):
    first, lost, _ = story.shas
    for name in ("commit", "gaps", "fix-first", "unskip", "absent", "slow", "shards"):
        assert "shard 2/2 was cancelled" in story.page(f"{name}?sha={lost}").text, name
    assert "62.50% to 87.50% agree 1 gap in 8 CUDA tests, with 2 unknown" in story.page(f"commit?sha={lost}").text
    assert story.page(f"gaps?sha={lost}").column("gaps", "Test") == ["test_a1"]
    absent = story.page(f"absent?sha={lost}")
    assert absent.table("missed") == []
    assert absent.column("unknown", "Test", "Status") == [("test_b1", "UNKNOWN"), ("test_b2", "UNKNOWN")]
    compared = story.page(f"compare?a={first}&b={lost}")
    assert compared.column("changes", "Change") == ["unknown", "unknown"]
    assert compared.column("ledger", "Cause") == ["Before", "evidence lost", "After"]


def test_a_tests_page_tells_its_history(story):
    page = story.page(story.page("search?q=TestIt.test_b2").link("test_b2"))
    assert re.findall(r'class="tile (\w+)"', page.html) == ["passed", "unknown", "missed", *["passed"] * 3]
    assert page.column("why_a_test", "Lane", "Status") == [("mi350", "MISSED"), ("cuda", "PASSED")]
    assert "its class ran, without this test" in page.section("why_a_test").text
    assert re.search(rf"Since {story.shas[2]} 20\S+ \S+ Last passed {story.shas[0]}", page.text)
    job = story.page(page.link(page.column("why_a_test", "Job")[1]))
    assert "This job counts" in job.text
    assert job.column("files", "File", "Results") == [("test_b", "2")]


def test_the_answers(story):
    assert story.page("fix-first?by=file").column("fix_first", "File", "Gaps", "AGREE points") == [
        ("test_b", "2", "22.222"),
        ("test_a", "1", "11.111"),
    ]
    assert story.page("absent").column("missed", "File", "Why", "Tests") == [("test_b", "test not generated", "1")]
    assert story.page("flaky").column("flaky_tests", "Test", "Flakes", "Runs") == [("test_i1", "1", "3")]
    slow = story.page("slow")
    assert slow.column("slowed", "File") == slow.column("against_cuda", "File") == ["inductor.test_i"]


def test_gaps_outside_the_headline_are_said_to_be(parity, world):
    slow = {Id("slow", "test_s", "TestIt", "test_s1"): PASS}
    run = world.trunk(suite(), suite(a1=SKIP))
    world.add_build(run, CUDA.only(slow=1), slow)
    world.add_build(run, MI350.only(slow=1), dict.fromkeys(slow, SKIP))
    parity.run("ingest", run.commit.sha)
    with browsing(parity.db) as site:
        page = site.page(site.page("/").link("1 gap"))
        assert page.column("gaps", "Test") == ["test_a1", "test_s1"]
        assert "This includes slow, which the headline leaves out." in page.text


def test_unskip_gives_evidence_and_a_command(site):
    row = next(row for row in site.page("unskip").table("unskip_candidates") if "quick_addmm" in row["Test"])
    assert row["Passes on"].startswith("mi300 at ")
    assert f"test/test_matmul_cuda.py::TestMatmulCudaCUDA::{row['Test']}" in row["Try it"]


def test_shards_are_drawn_as_the_command_gives_them(demo, site):
    answer, page = (
        demo.json("shards", "--lane", "mi350", "--count", 2),
        site.page("shards?config=default&count=2&limit=105"),
    )
    for key, times in (
        ("actual", [s["wall_seconds"] for s in answer["shards"]]),
        ("planned", [s["seconds"] for s in answer["plan"]]),
    ):
        assert re.findall(r"([\d.]+) min\b", page.section(key).text) == [f"{seconds / 60:.1f}" for seconds in times]
    assert (
        page.section("actual").text.count("⚠") == sum(s["wall_seconds"] >= 0.9 * 105 * 60 for s in answer["shards"]) > 0
    )


def test_the_shards_page_takes_the_overhead_that_it_advises(site):
    def minutes(page):
        return [float(text) for text in re.findall(r"([\d.]+) min\b", page.section("planned").text)]

    bare = site.page("shards")
    advised = int(re.search(r"set the overhead to (\d+)\.", bare.text)[1])
    page = site.page(f"shards?overhead={advised}")
    assert "too short" not in page.text
    assert len(minutes(page)) == 3
    assert minutes(page) == pytest.approx([each + advised for each in minutes(bare)])


@pytest.mark.parametrize(("key", "options"), [("planned", ("--count", 2)), ("counts", ("--counts", "1-6"))])
def test_a_shard_plan_downloads_as_the_command_prints_it(demo, site, key, options):
    section = site.page("shards?count=2&limit=105&overhead=7").section(key)
    asked = ("--lane", "mi350", "--limit", 105, "--overhead", 7, *options)
    printed = demo.run("shards", *asked, "--format", "csv").stdout.splitlines()
    assert len(printed) > 5
    assert site.get(section.link("CSV")).text.splitlines() == printed
    rows = site.get(section.link("JSON")).json()
    assert [",".join(rows[0]), len(rows)] == [printed[0], len(printed) - 1]


def test_paging_and_downloads_give_the_same_rows(site):
    first = site.page("gaps")
    second = site.page(first.link("Next →"))
    shown = first.column("gaps", "Test") + second.column("gaps", "Test")
    assert shown == [row["test_name"] for row in site.get(first.link("JSON")).json()]
    assert f"51 to {len(shown)} of {len(shown)}" in second.text
    assert "There are no more rows." in site.page("gaps?gaps_page=9").text


@pytest.mark.slow
def test_every_link_leads_somewhere(site):
    assert crawl(site, ["/"]) >= {f"/parity/-/{name}" for name in PAGES if name != "home"}


@pytest.mark.slow
def test_every_page_opens_for_troubled_commits_and_a_pull_request(site, demo_db):
    with closing(sqlite3.connect(demo_db)) as db:
        shas = [sha for (sha,) in db.execute("select sha from commits where not complete or kind = 'pr'")]
    assert len(shas) >= 3
    for sha in shas:
        for name in PLAIN:
            site.page(f"{name}?sha={sha}")


def test_one_imported_lane_claims_no_parity(parity):
    parity.write(
        "r.xml", junit(case("test_ok", file="test_x.py"), case("test_no", "<failure>boom</failure>", file="test_x.py"))
    )
    parity.run("import", "r.xml", "--sha", "nightly/7 & co", "--lane", "xpu")
    with browsing(parity.db) as site:
        page = site.page("/")
        assert "2 tests No AGREE %: nothing to compare with CUDA 1 failed" in page.text
        assert "boom" in page.section("failures").text
        assert "no lane that can be compared with cuda" in site.page("gaps").text
        for name in PLAIN:
            site.page(name)
        assert "boom" in site.page(site.page(page.link("boom")).link("test_no")).text


def test_an_empty_database_says_how_to_fill_it(parity):
    with writing(parity.db):
        pass
    with browsing(parity.db) as site:
        for name in PAGES:
            assert "parity ingest" in site.page(name).text
        site.get("/parity/commit_diff")


def test_the_docs_list_every_page():
    text = (Path(__file__).parents[2] / "docs" / "browser.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`/parity/-/([\w-]+)`", text)) == set(PAGES)

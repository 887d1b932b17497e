"""Pages that once gave a wrong answer, or an empty one that read as good news."""

import re
import shutil
import socket
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import pytest
from browsing import browsing
from driver import SKIP, Parity, case, junit, suite

from parity.core.words import short
from parity.demo.world import MI350
from parity.web.routes import PAGES


def test_home_and_the_report_give_one_move_with_its_period(demo_db, site):
    points, period = re.search(r"▲ up ([\d.]+) points in (\d+ days)", site.page("/").card("mi350").text).groups()
    printed = " ".join(Parity(demo_db.parent).run("report", "--lane", "mi350").stdout.split())
    assert re.search(rf"up {points} .*?{period}", printed)
    ledger = site.page(site.page("/").card("mi350").link(f"▲ up {points} points in {period}")).column("ledger", "AGREE")
    assert float(ledger[-1].rstrip("%")) - float(ledger[0].rstrip("%")) == pytest.approx(float(points), abs=0.006)


@pytest.mark.parametrize("shape", ["_stream=on", "_shape=array", "_shape=objects"])
def test_json_keeps_two_columns_of_one_name(site, shape):
    sql = "select 'FAILED' as status, 'PASSED' as status"
    answer = site.get(f"/parity.json?{urlencode({'sql': sql})}&{shape}").json()
    assert (answer["rows"] if "objects" in shape else answer) == [{"status": "FAILED", "status_2": "PASSED"}]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("file", "test/test_ops.py"),
        ("reason", "linalg"),
        ("status", "skipped"),
        ("message", "CUTLASS"),
        ("file", "test_m*"),
    ],
)
def test_a_filter_of_gaps_gives_the_commands_rows(demo_db, site, name, value):
    rows = Parity(demo_db.parent).json("gaps", "--lane", "mi350", f"--{name}", value)
    assert site.every_row(f"gaps?{name}={value}", "gaps", "Test") == [row["test_name"] for row in rows] != []


def test_gaps_takes_a_short_since(lossy):
    assert lossy.page(f"gaps?since={lossy.newest[:7]}").column("gaps", "Test") == ["test_a2", "test_b2"]


def test_a_filter_that_matches_nothing_says_why(site):
    assert re.search(r'none has the reason "linalgg".*Linalg', site.page("gaps?reason=linalgg").notices)


def test_an_unknown_argument_is_named(site):
    assert "no argument colour, so that was not applied" in site.page("gaps?colour=red").notices
    assert "gaps has no column colour" in site.page("/parity/gaps?colour=red", 400).text
    assert "new_gaps has no parameter colour" in site.page("/parity/new_gaps?colour=red", 400).text
    assert "lane__near is not a filter" in site.page("/parity/gaps?lane__near=mi350", 400).text


@pytest.mark.parametrize("lane", ["mi355", "MI350"])
def test_a_lanes_alias_works_everywhere(lossy, lane):
    def rows(url):
        return lossy.site.get(f"/parity/{url}&_shape=array").json()

    for url in ("gaps.json?sha=latest&lane={}", "jobs.json?lane__in={},cuda", "fix_first.json?sha=latest&lane={}"):
        assert rows(url.format(lane)) == rows(url.format("mi350")) != []
    assert lossy.page(f"jobs?lane={lane}").table("jobs") == lossy.page("jobs?lane=mi350").table("jobs") != []
    assert "no stored commit has a lane tpu" in lossy.page("/parity/gaps?lane=tpu", 404).text


def test_slow_files_takes_a_short_before(lossy):
    url = "/parity/slow_files.json?_shape=array&sha=latest&lane=mi350&ratio=0&seconds=0&before="
    assert lossy.site.get(url + lossy.first[:7]).json() == lossy.site.get(url + lossy.first).json() != []


def test_new_gaps_takes_blank_lanes_and_commits(lossy):
    rows = lossy.site.get(f"/parity/new_gaps.json?_shape=array&sha_a={lossy.first}&sha_b=main&lane_a=&lane_b=").json()
    assert [(row["lane"], row["test_name"]) for row in rows] == [("mi350", "test_a2"), ("mi350", "test_b2")]
    assert "test_a2" in lossy.page("/parity/new_gaps?sha_a=&lane_a=mi350&sha_b=").text


def test_a_view_says_that_its_commit_was_pruned(parity, lossy):
    shutil.copy(lossy.parity.db, parity.db)
    parity.run("prune", "--older-than", "1d", "--yes")
    with browsing(parity.db) as site:
        assert "was pruned" in site.page(f"/parity/gaps?sha={lossy.cancelled}").text
        for url in ("gaps.json?", "gaps.json?_shape=array&", "gaps_of_a_commit.json?_stream=on&", "verdicts.csv?"):
            assert "was pruned" in site.get(f"/parity/{url}sha={lossy.cancelled}", 404).text
        assert site.get(f"/parity/parity_summary.json?sha={lossy.cancelled}").json()["rows"]
        assert "No stored result is a failure" not in site.page(f"commit?sha={lossy.cancelled}").text
        for name in ("commit", "gaps", "fix-first", "unskip", "absent", "untested", "slow", "shards", "compare"):
            assert "was pruned" in site.page(f"{name}?sha={lossy.cancelled}").text, name


def test_a_view_that_opens_at_latest_says_that_newer_commits_exist(lossy):
    assert f"The newest is {short(lossy.newest)}" in lossy.page("/parity/verdicts").text


def test_a_view_says_which_lane_its_commit_lacks(lossy):
    assert "navi31 did not run on" in lossy.page(f"/parity/gaps?sha={lossy.newest}&lane=navi31").text
    asked = f"sha={lossy.no_build}&lane=mi350&_shape=array"
    assert "build" in lossy.site.get(f"/parity/gaps.json?{asked}", 404).json()["error"]
    assert lossy.site.get(f"/parity/lanes.json?{asked}").json() == []


@pytest.mark.parametrize("name", ["gaps", "gaps?lane=mi350", "compare", "compare?lane=mi350"])
def test_another_lanes_loss_does_not_hold_a_lane_back(lossy, name):
    assert lossy.newest[:12] in lossy.page(name).link("Permanent link")


@pytest.mark.parametrize("name", ["shards?lane=mi300", "search?q=a1", "home", "jobs", "/parity/gaps?sha=latest"])
def test_a_page_says_why_latest_is_not_the_newest_commit(lossy, name):
    page = lossy.page(name)
    assert f"{short(lossy.newest)} lost evidence: on mi300 default, shard 2/2 was cancelled" in page.text


def test_the_commit_that_latest_passed_over_is_a_click_away(lossy):
    page = lossy.page(lossy.page("shards?lane=mi300").link(f"Open {short(lossy.newest)}."))
    assert "2/2 lost" in page.section("actual").text


def test_compare_notices_a_config_that_cuda_lost(lossy):
    page = lossy.page(f"compare?a={lossy.first}&b={lossy.cuda_lost}&config=inductor")
    assert "cuda inductor is incomplete" in page.notices
    assert "UNKNOWN" in page.notices


@pytest.mark.parametrize("name", ["gaps", "fix-first", "unskip"])
def test_a_prs_unknown_tests_are_noticed(lossy, name):
    assert "2 tests are UNKNOWN" in lossy.page(f"{name}?sha=77").notices


def test_a_cancelled_shard_is_not_counted_as_there(lossy):
    page = lossy.page(f"commit?sha={lossy.cancelled}")
    assert page.column("used", "Lane", "Config", "Shards")[0] == ("mi350", "default", "1 of 2")
    job = lossy.page(page.link("1 of 2"))
    assert "(default, 2, 2" in job.text
    assert re.search(r"lost results .* shard 2/2 was cancelled\. 2 tests are UNKNOWN", job.section("job").text)


def test_an_unfinished_ingest_is_given_as_the_cause(parity, world):
    run = world.trunk(suite(), suite(a1=SKIP))
    world.add_build(world.run(run.commit, "rocm-mi300", "schedule"), MI350._replace(family="linux-rocm-mi300"), suite())
    parity.run("ingest", run.commit.sha, "--lane", "mi350")
    with closing(sqlite3.connect(parity.db)) as db, db:
        db.execute("update _commits set ingested_at = null")  # as an ingest leaves it until its last step
    with browsing(parity.db) as site:
        for name in ("home", "commit", "jobs", "gaps", "gaps?lane=mi300&sha=main", "/parity/verdicts"):
            assert "is under way, or was cut short" in site.page(name).text, name
            assert "no ingest asked" not in site.page(name).text, name
        assert "ingest unfinished" in site.page("commits").text


@pytest.mark.slow
def test_every_page_gives_the_cause_after_a_first_ingest_is_killed(parity, world):
    sha = world.trunk(suite(), suite(a1=SKIP)).commit.sha
    with socket.create_server(("127.0.0.1", 0)) as bucket:  # which never answers
        parity.env["PARITY_ARTIFACTS_URL"] = parity.env["PARITY_LOGS_URL"] = (
            f"http://127.0.0.1:{bucket.getsockname()[1]}"
        )
        bucket.settimeout(120)
        with parity.start("ingest", sha) as ingest, bucket.accept()[0]:
            ingest.kill()
    with browsing(parity.db) as site:
        for name in PAGES.keys() - {"commits", "job", "test"}:
            assert "is under way, or was cut short" in site.page(f"{name}?q=a").text, name


@pytest.mark.parametrize(
    "name", ["commit", "jobs", "gaps", "gaps?lane=mi350", "compare?lane=mi350", "shards?lane=mi350"]
)
def test_a_failed_build_is_given_as_the_cause(lossy, name):
    page = lossy.page(f"{name}{'&' if '?' in name else '?'}sha={lossy.no_build}")
    assert re.search(r"mi350.{0,80} build .{0,80}failed|build .{0,80}mi350.{0,80} failed", page.text), page.text[:900]


def test_computed_columns_can_be_filtered(lossy, site):
    long = site.get("/parity/reports.json?sha=latest&test_seconds__gt=600.5&_shape=array").json()
    assert long
    assert all(row["test_seconds"] > 600.5 for row in long)
    facet = lossy.site.get("/parity/diff_absences.json?_facet=all_lost").json()["facet_results"]["all_lost"]["results"]
    assert len(facet) == 2
    for value in facet:
        assert (
            len(lossy.site.get(value["toggle_url"].removeprefix("http://localhost")).json()["rows"]) == value["count"]
        )


def test_flaky_covers_every_import(parity):
    for night, name in enumerate(("test_one", "test_two", None)):
        cases = (
            case(each, "<rerun>no</rerun>" * (each == name), file="test_x.py") for each in ("test_one", "test_two")
        )
        parity.run("import", parity.write(f"{night}.xml", junit(*cases)), "--sha", f"night-{night}", "--lane", "gpu")
    with browsing(parity.db) as site:
        assert site.page("flaky").column("flaky_tests", "Test", "Runs") == [("test_one", "3"), ("test_two", "3")]


def test_a_test_that_is_flaky_in_two_configs_names_each(lossy):
    rows = lossy.page("flaky?lane=mi350").column("flaky_tests", "Test", "Config")
    assert sorted(rows) == [("test_twice", "default"), ("test_twice", "inductor")]


def test_an_unsound_lane_shows_its_range_alone(lossy):
    page = lossy.page(f"commit?sha={lossy.cancelled}")
    assert page.card("mi350").text.startswith("mi350 incomplete 70.00% to 90.00% agree 1 gap")
    assert page.column("configs", "AGREE")[0] == "40.00% to 80.00%"
    assert "70.00% to 90.00%" in lossy.page("commits").text
    assert lossy.page(f"compare?b={lossy.cancelled}").column("ledger", "AGREE")[1:] == ["", "70.00% to 90.00%"]
    for name in ("home", "commit"):
        assert not re.search(r"(?<!to )90\.00%", lossy.page(f"{name}?sha={lossy.cancelled}").card("mi350").text)


def test_a_lane_with_no_results_has_no_agree(parity, world):
    run = world.trunk(suite(), suite())
    for config, shard in [("default", 1), ("default", 2), ("distributed", 1), ("inductor", 1)]:
        run.job(MI350, config, shard).cancel()
    parity.run("ingest", run.commit.sha, status=3)
    with browsing(parity.db) as site:
        assert site.page("/").card("mi350").text == "mi350 incomplete No results"
        for name in ("home", "commit", "commits"):
            assert "100.00%" not in site.page(name).text


def test_a_move_and_the_chart_compare_the_same_configs(parity, world):
    first, second = (world.trunk(suite(), suite(i1=SKIP)).commit.sha for _ in range(2))
    parity.run("ingest", first)
    parity.run("ingest", second, "--config", "inductor")
    with browsing(parity.db) as site:
        page = site.page("/")
    assert "50.00% agree Covers inductor only unchanged in 60 minutes (inductor)" in page.card("mi350").text
    assert page.section("trend").html.count('class="sign other"') == 1


def test_a_gap_on_the_first_stored_commit_is_at_least_that_old(lossy):
    assert (
        f"at least {lossy.runs['first'].commit.when:%Y-%m-%d}" in lossy.page("gaps?text=test_b1").section("gaps").text
    )
    assert "at least" not in lossy.page("gaps?text=test_a2").section("gaps").text
    assert "At least since" in lossy.page("test?file=test_b&class=TestIt&name=test_b1&lane=mi350").text


def test_see_them_lists_the_tests_that_a_prs_diff_counts(demo_db, site):
    with closing(sqlite3.connect(demo_db)) as db:
        (pr,) = db.execute("select pr from commits where kind = 'pr'").fetchone()
    page = site.page(f"compare?pr={pr}")
    counted = int(re.search(r"([\d,]+) tests are UNKNOWN", page.notices)[1].replace(",", ""))
    assert len(site.every_row(page.link("See them."), "changes", "Test")) == counted > 0
    assert site.page(site.page(f"commit?sha=%23{pr}").link("See them.")).column("changes", "Test")


def test_the_fixes_and_unskip_pages_take_their_commands_filters(demo_db, site):
    parity = Parity(demo_db.parent)
    file = parity.json("unskip", "--lane", "mi350")[0]["test_file"]
    candidates = parity.json("unskip", "--lane", "mi350", "--file", file)
    downloaded = site.get(f"/parity/-/unskip.json?lane=mi350&file={file}").json()
    assert [row["test_name"] for row in downloaded] == [row["test_name"] for row in candidates]
    gaps = parity.json("gaps", "--lane", "mi350", "--file", file)
    assert sum(map(int, site.every_row(f"fix-first?file={file}", "fix_first", "Gaps"))) == len(gaps) > 0

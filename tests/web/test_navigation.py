"""Getting from one page to another, and back from a slip."""

from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from browsing import browsing
from driver import SKIP, suite

from parity.core.words import short
from parity.web.charts import chart_of


def arguments(url):
    return {key: value for key, (value,) in parse_qs(urlsplit(url).query).items()}


def test_latest_stays_live_and_a_permanent_link_does_not(parity, world):
    first = world.trunk(suite(), suite(a1=SKIP)).commit.sha
    parity.run("ingest", first)
    with browsing(parity.db) as site:
        live = site.page("gaps").link("default")
        permanent = site.page(live).link("Permanent link")
        assert arguments(permanent) == {"sha": first[:12], "lane": "mi350", "config": "default"}
        parity.run("ingest", world.trunk(suite(), suite(b1=SKIP)).commit.sha)
        assert site.page(live).column("gaps", "Test") == ["test_b1"]
        page = site.page(permanent)
        assert page.column("gaps", "Test") == ["test_a1"]
        assert "1 newer commit with mi350 is stored" in page.notices
        assert site.page(page.link("Go to latest.")).column("gaps", "Test") == ["test_b1"]


def test_a_lane_chip_leaves_home_live(lossy):
    assert "/?lane=mi350#lanes" in [url for _, url in lossy.page("/").links]


def test_the_navigation_and_the_search_box_keep_the_commit_and_lane(lossy):
    here = {"sha": lossy.first[:12], "lane": "mi300"}
    for start in ("/parity/-/gaps", "/parity/verdicts"):
        page = lossy.page(f"{start}?{urlencode(here)}")
        assert page.form('role="search"')[1] == here
        for label in ("Report", "Gaps", "Health", "Data"):
            assert arguments(page.link(label)) == here
    assert arguments(lossy.page(page.link("Diff")).link("Gaps")) == here
    assert arguments(lossy.page(page.link("Commits")).link("Gaps")) == here


@pytest.mark.parametrize(
    ("tab", "labels"),
    [
        ("Gaps", ["Gaps", "Fixes", "Unskip", "Missed", "Untested"]),
        ("Health", ["Flaky", "Slow", "Shards"]),
        ("Data", ["Commits", "Jobs", "SQL"]),
    ],
)
def test_each_page_of_a_tab_links_to_the_others(lossy, tab, labels):
    here = {"sha": lossy.first[:12], "lane": "mi300"}
    page = lossy.page(lossy.page(f"commit?{urlencode(here)}").link(tab))
    for label in labels:
        assert arguments(page.link(label)) == here
        page = lossy.page(page.link(label))
        assert f'aria-current="true">{tab}<' in page.html
        assert f'aria-current="page">{label}<' in page.html


def test_a_search_from_a_page_about_one_lane_stays_on_its_commit(lossy):
    action, kept = lossy.page("gaps").form('role="search"')
    assert short(lossy.newest) in lossy.page(f"{action}?{urlencode(kept)}&q=b2").text.partition("Older")[0]


def test_a_pages_address_with_csv_gives_its_rows(lossy):
    assert [row["test_name"] for row in lossy.site.get("/parity/-/gaps.json?file=test_b").json()] == [
        "test_b1",
        "test_b2",
    ]
    assert "no argument fiel" in lossy.site.get("/parity/-/gaps.json?fiel=test_b", 400).text


def test_older_and_newer_keep_the_lane_and_the_filters(lossy):
    newer = lossy.page(f"gaps?sha={lossy.first}&lane=mi300&file=test_a").link("Newer →")
    assert arguments(newer) == {"sha": lossy.newest[:12], "lane": "mi300", "file": "test_a"}
    assert arguments(lossy.page(newer).link("← Older"))["sha"] == lossy.first[:12]


def test_a_lane_that_did_not_run_stays_in_reach(lossy):
    for url in ("gaps", f"gaps?sha={lossy.newest}", "shards", "slow", f"commit?sha={lossy.newest}"):
        assert lossy.first[:12] in lossy.page(lossy.page(url).link("navi31")).link("Permanent link"), url
    assert f"Last at {short(lossy.first)}" in lossy.page("/?lane=mi350&commits=1").card("navi31").text


def test_compare_has_a_lane_for_each_side(lossy):
    page = lossy.page(f"compare?b={lossy.first}&lane_a=mi300&lane=mi350")
    assert page.column("changes", "Change", "mi300", "mi350") == [("skipped only on mi350", "PASSED", "SKIPPED")]
    assert "different commits" not in page.notices
    assert "different commits" in lossy.page("compare?b=main&lane_a=navi31&lane=mi350").notices
    assert lossy.first[:12] in lossy.page("compare?lane_a=navi31&lane=mi350").link("Permanent link")
    assert "No earlier commit has navi31" in lossy.page("compare?lane=navi31").notices


@pytest.mark.parametrize("asked", ["b=77", "b=%2377", "pr=77"])
def test_compare_takes_a_prs_number(lossy, asked):
    pinned = arguments(lossy.page(f"compare?{asked}").link("Permanent link"))
    assert pinned == {"a": lossy.newest[:12], "b": lossy.pr[:12], "lane": "mi350"}


@pytest.mark.parametrize(
    "line",
    [
        "test_ops.py::TestCommonCUDA::test_out_abs_cuda_float32 FAILED [0.1s] [ 12%]",
        "FAILED CONSISTENTLY: test/test_ops.py::TestCommonCUDA::test_out_abs_cuda_float32",
        "'/var/lib/pytorch/test/test_ops.py::TestCommonCUDA::test_out_abs_cuda_float32'",
        "PYTORCH_TEST_WITH_ROCM=1 python test/test_ops.py TestCommonCUDA.test_out_abs_cuda_float32",
    ],
)
def test_search_takes_a_line_of_a_log(site, line):
    assert site.page(f"search?{urlencode({'q': line})}").column("find_tests", "Test")[0] == "test_out_abs_cuda_float32"


def test_search_for_a_file_has_a_next_page(site):
    first = site.page("search?q=test/test_ops.py")
    second = site.page(first.link("Next →")).column("find_tests", "Test")
    assert len(second) == 25
    assert site.get(first.link("JSON")).json()[25]["test_name"] == second[0]


def test_a_tests_page_shows_prs_and_imports(lossy):
    page = lossy.page("test?file=test/test_a.py&class=TestIt&name=test_a1")
    rows = page.column("others", "Kind", "Lane", "Status")
    assert rows == [("import", "mi350", "FAILED"), ("PR 77", "mi350", "SKIPPED"), ("PR 77", "cuda", "PASSED")]


def test_filters_combine_and_cells_add_them(site):
    page = site.page("gaps?text=complex64")
    page = site.page(page.section("gaps").link("Linalg"))
    page = site.page(page.section("gaps").link("test_linalg"))
    names = page.column("gaps", "Test")
    assert names
    assert all(name.startswith("test_errors_") and name.endswith("complex64") for name in names)
    assert arguments(page.link("reason: Linalg ✕")) == {"text": "complex64", "file": "test_linalg"}
    assert page.form("Filter")[1] == {"text": "complex64", "file": "test_linalg", "reason": "Linalg", "assignee": ""}


@pytest.mark.parametrize(
    "url",
    [
        *(
            f"gaps?by={by}"
            for by in ("site", "template", "message", "assignee", "state", "issue", "since", "config,file")
        ),
        *(f"fix-first?by={by}" for by in ("site", "message", "reason", "dtype")),
    ],
)
def test_a_group_leads_to_exactly_its_gaps(site, url):
    key = "gaps" if url.startswith("gaps") else "fix_first"
    page = site.page(url)
    section = page.section(key)
    counts = [(label, link) for label, link in section.links if label.isdecimal() and "/gaps?" in link]
    assert [label for label, _ in counts] == page.column(key, "Gaps") != []
    for count, link in counts[:1] + counts[-2:]:
        assert site.page(link).section("gaps").text.startswith(f"Gaps on mi350 {count} "), link


def test_untested_tests_are_listed_and_grouped(site):
    page = site.page("untested?by=file")
    kind, file, count = page.column("untested", "Kind", "File", "Tests")[-1]
    assert kind == "skipped everywhere"
    tests = site.page(page.section("untested").links[-1][1])
    assert tests.section("untested").text.startswith(f"Untested {count} ")
    assert f"file: {file}" in tests.text


def test_sites_have_permalinks_and_rank_what_to_fix(site):
    fixes = site.page("fix-first")
    label, permalink = fixes.section("fix_first").links[3]
    assert permalink.endswith("/{}#L{}".format(*label.split(":")))
    gaps = site.page(f"gaps?site={label}")
    assert permalink == gaps.section("gaps").link("↗")
    assert site.page(gaps.link(gaps.column("gaps", "Test")[0])).link(label) == permalink


def test_clones_are_one_row(lossy):
    page = lossy.page(f"commit?sha={lossy.first}")
    (clones,) = [row for row in page.table("left_out") if "clone" in row["Reason"]]
    assert len(lossy.page(page.section("left_out").link(clones["Jobs"])).table("jobs")) == int(clones["Jobs"]) > 5


def test_commits_lists_a_release_branch_when_there_is_no_other(parity, world):
    commit = world.commit(branch="release/2.13")
    world.trunk(suite(), suite(a1=SKIP), commit)
    parity.run("ingest", "release/2.13")
    with browsing(parity.db) as site:
        assert site.page("commits").column("history", "Commit", "mi350") == [(short(commit.sha), "87.50%")]
        assert "AGREE % on release/2.13" in site.page("/").text


def point(place, lane, agree_pct, sound=1):
    at = {"sha": str(place), "committed_at": f"2026-01-0{place + 1}T00:00:00Z"}
    figures = dict.fromkeys(("agree_pct", "agree_min_pct", "agree_max_pct"), agree_pct)
    return at | figures | {"lane": lane, "sound": sound, "configs": "default"}


def test_the_chart_joins_only_sound_commits():
    chart = chart_of(
        [point(0, "mi350", 96.0), point(1, "mi350", 100.0, 0), point(2, "mi350", None, 0), point(3, "mi350", 97.0)]
    )
    assert [(a[:2], b[:2]) for a, b in chart.series[0].segments] == [((12.5, 100), (87.5, 0))]
    assert [each.row["sha"] for each in chart.series[0].unsound] == ["1", "2"]


def test_a_small_import_does_not_flatten_the_chart():
    rows = [point(0, "mi350", 96.0), point(1, "mi350", 97.0), point(1, "mi300", 95.0), point(1, "desk", 1.5)]
    chart = chart_of(rows, "mi350")
    assert (chart.levels[0].label, chart.levels[-1].label) == ("95.0%", "97.0%")
    assert [series.lane for series in chart.series if series.off_scale] == ["desk"]
    assert [series.lane for series in chart_of(rows, "desk").series if not series.off_scale] == ["desk"]


def test_slow_lists_the_slowest_files(demo, site):
    sql = """
        select test_file from reports
        where sha = (select sha from commits where branch = 'main' and complete order by position desc) and lane = 'mi350' and counted
        group by test_file order by sum(test_seconds) desc
    """
    assert site.page("slow").column("slowest", "File") == [file for (file,) in demo.rows(sql)]


@pytest.mark.parametrize(
    ("url", "status", "message"),
    [
        ("commit?sha=fffffff", 404, "no commit fffffff in the database. Run: parity ingest fffffff"),
        ("gaps?sha=latest&lane=tpu", 404, "no stored commit has a lane tpu. The lanes are: "),
        ("gaps?config=slow", 404, "Its configs are: default, distributed, inductor."),
        ("gaps?gaps_page=-1", 400, "Give a whole number"),
        ("gaps?state=sleepy&reason=Linalg", 400, "is not a state"),
        ("fix-first?by=colour", 404, "Choose one of: "),
        ("compare?a=latest~7d&change=worse", 400, "Choose one of: regressed,"),
        ("shards?count=0", 400, "from 1 to 1,000"),
        ("test?name=<b>", 404, "no test <b> in the database"),
        ("job?id=1", 404, "no job 1 in the database"),
        ("/parity/gaps?sha=latest&_sort=nope", 400, "gaps has no column nope"),
        ("/parity/gaps?sha=latest&_sort=lane&_sort_desc=lane", 400, "at the same time"),
        ("/parity/gaps?sha=latest&_next=x", 400, "cannot use an argument"),
        ("/parity/gaps?sha=latest&_size=-1", 400, "_size must be"),
        ("/parity/gaps?sha=latest&_where=nope", 400, "no such column: nope"),
        ("/parity/gaps?lane__in=[mi", 400, "cannot use an argument"),
        ("/parity/gaps.csv?lane__in=[mi", 400, "not valid JSON"),
        ("/parity/new_gaps?sha_a=nope&sha_b=latest", 404, "no commit nope"),
    ],
)
def test_a_bad_address_says_what_to_do_and_keeps_what_was_asked(site, url, status, message):
    page = site.page(url, status)
    assert message in page.text
    assert page.form('id="asked"')[1] == arguments(url)


@pytest.mark.parametrize(
    ("url", "status", "message"),
    [
        ("/parity.csv", 400, "a CSV needs a query"),
        ("/parity/-/nothing", 404, "There is nothing at /parity/-/nothing."),
        ("/parity/-/home.csv", 404, "There is nothing at"),
        ("/parity/commits.jsono?_sort=nope", 400, "Cannot sort table by nope"),
        ("/parity/nothing", 404, "There is nothing at"),
        ("/parity/-/shards.csv?table=units", 400, "Choose one of: plan, counts."),
    ],
)
def test_an_address_with_no_page_is_no_fault_of_the_server(site, url, status, message):
    assert message in site.page(url, status).text


@pytest.mark.parametrize(
    ("path", "sql", "message"),
    [
        ("/parity", "with recursive n as (select 1 union all select 1 from n) select count(*) from n", "took too long"),
        ("/parity", "delete from tests", "must be a SELECT"),
        ("/parity.csv", "select nope from tests", "no such column: nope"),
    ],
)
def test_an_error_keeps_the_sql(site, path, sql, message):
    page = site.page(f"{path}?{urlencode({'sql': sql, '_timelimit': 30})}", 400)
    assert message in page.text
    assert f">{sql}</textarea>" in page.html

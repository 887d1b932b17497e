"""`parity digest`: its figures, its lists, and its Markdown and HTML."""

import re
import shutil
from datetime import timedelta

import pytest
from driver import FAIL, PASS, SKIP, Case, Id, case, junit, suite

from parity.demo.world import CUDA, MI300, MI350

GPUS = Case("SKIPPED", "Need at least 4 CUDA devices")


def stored(parity, *runs):
    parity.run("ingest", *(run.commit.sha for run in runs), status=(0, 3))
    return [run.commit.sha for run in runs]


def history(world, *days_and_suites):
    """A commit for each: the days since the one before it, and ROCm's results."""
    world.clock -= timedelta(days=60)
    return [world.trunk(suite(), rocm, world.commit(hours=24 * days)) for days, rocm in days_and_suites]


def lanes(parity, *args, status=0):
    return {lane["lane"]: lane for lane in parity.json("digest", *args, status=status)["lanes"]}


def imported(parity, label, cuda, rocm):
    for lane, cases in (("cuda", cuda), ("mi350", rocm)):
        parity.run("import", parity.write("r.xml", junit(*cases)), "--sha", label, "--lane", lane)


def test_opened_and_closed_gaps_are_never_netted_and_come_in_groups(parity, world):
    weeks = (0, suite()), (1, suite(a1=SKIP, b1=SKIP)), (3, suite(i1=SKIP)), (5, suite(b1=SKIP, d1=GPUS, d2=GPUS))
    first, week_ago, _, _ = stored(parity, *history(world, *weeks))
    digest = parity.json("digest")
    (lane,) = digest["lanes"]
    assert [lane[key] for key in ("since_sha", "gaps", "opened", "closed")] == [week_ago, 3, 2, 1]
    assert lane["move"] == parity.json("report")["lanes"][0]["move"] and lane["move"]["points"] == -12.5
    assert [point["agree_pct"] for point in lane["trend"]] == [100, 75, 87.5, 62.5]
    assert [(each["label"], each["tests"]) for each in digest["opened_groups"]] == [("Greater than 4 GPU", 2)]
    assert [each["causes"] for each in digest["closed_groups"]] == [{"enabled": 1}]
    for since in (first[:8], "9d", "30d"):  # the last is longer than what is stored
        assert [lanes(parity, "--since", since)["mi350"][key] for key in ("opened", "closed")] == [3, 0]
    text = parity.run("digest").stdout
    assert "down 12.50 points in 8 days" in text and "test_d1" not in text


def test_a_gap_behind_lost_evidence_is_neither_closed_nor_opened(parity, world):
    runs = history(world, *[(8, suite(b1=SKIP))] * 3)
    runs[1].job(MI350, "default", 2).cancel()
    _, lossy, last = stored(parity, *runs)
    lane = lanes(parity, lossy, status=3)["mi350"]
    assert (lane["closed"], lane["move"], lane["causes"]) == (0, None, [{"cause": "evidence_lost", "count": -1}])
    assert lossy not in [point["sha"] for point in lane["trend"]]
    for format in ("markdown", "html"):
        text = parity.run("digest", lossy, "--format", format, status=3).stdout
        assert "75.00% to 100.00%" in text and "shard 2/2" in text and "incomplete" in text
    assert lanes(parity, last, "--since", lossy, status=3)["mi350"]["opened"] == 0
    assert "The earlier commit is incomplete" in parity.run("digest", last, "--since", lossy, status=3).stdout
    lane = lanes(parity, last)["mi350"]
    assert (lane["commits"], lane["unsound_commits"]) == (2, 1)


def test_what_is_not_known_is_not_zero(parity, world):
    first, empty = history(world, (0, suite(a1=SKIP)), (8, suite()))
    for config, shard in (("default", 1), ("default", 2), ("distributed", 1), ("inductor", 1)):
        empty.job(MI350, config, shard).cancel()
    stored(parity, first, empty)
    assert [lanes(parity, first.commit.sha)["mi350"][key] for key in ("gaps", "opened", "closed")] == [1, None, None]
    assert "No earlier commit" in parity.run("digest", first.commit.sha).stdout
    lane = lanes(parity, empty.commit.sha, status=3)["mi350"]
    assert {lane[key] for key in ("agree_pct", "gaps", "actionable_gaps", "opened", "closed", "failed")} == {None}
    assert "| mi350 | no results |" in parity.run("digest", empty.commit.sha, status=3).stdout


def test_only_the_configs_that_both_commits_have_are_compared(parity, world):
    whole, part = history(world, (0, suite(a1=SKIP, i1=SKIP)), (8, suite(a1=SKIP, i1=SKIP)))
    stored(parity, whole)
    parity.run("ingest", part.commit.sha, "--config", "inductor")
    lane = lanes(parity, part.commit.sha)["mi350"]
    assert (lane["move"]["points"], lane["closed"], lane["move"]["configs"]) == (0, 0, ["inductor"])
    assert [point["agree_pct"] for point in lane["trend"]] == [50, 50]


def test_a_lane_that_runs_less_often_comes_from_its_own_commits(parity, world):
    runs = history(world, (0, suite()), (1, suite()), (7, suite()), (1, suite()))
    for run, results in ((runs[0], suite()), (runs[2], suite(a1=SKIP))):
        world.add_build(world.run(run.commit, "rocm-mi300", "schedule"), MI300, results)
    shas = stored(parity, *runs)
    for since in ("7d", shas[1]):
        lane = lanes(parity, "--since", since)["mi300"]
        assert (lane["since_sha"], lane["sha"], lane["opened"]) == (shas[0], shas[2], 1)
    assert list(lanes(parity, shas[3])) == list(lanes(parity, "--since", "2h")) == ["mi350"]
    assert "mi300 did not run" in parity.run("digest", shas[3]).stdout


def test_failures_are_listed_only_if_cuda_is_known_not_to_share_them(parity, world):
    before = world.trunk(suite(), suite(a1=FAIL))
    after = world.trunk(suite(b1=FAIL), suite(a1=FAIL, a2=FAIL, b1=FAIL, d1=FAIL))
    after.job(CUDA, "distributed").cancel()
    _, sha = stored(parity, before, after)
    failures = parity.json("digest", sha, status=3)["failures"]
    assert [(failure["test_name"], failure["new"]) for failure in failures] == [("test_a2", True), ("test_a1", False)]
    text = parity.run("digest", sha, status=3).stdout
    assert "1 failure that CUDA has too" in text and "1 failure for which CUDA has no result" in text


def test_owners_states_and_overdue_reviews(parity, world):
    old, _ = stored(parity, *history(world, (0, suite(i1=SKIP)), (8, suite(a1=SKIP, a2=SKIP, b1=SKIP))))
    parity.run("triage", "set", "*test_i1", "--commit", old, "--assignee", "done")
    parity.run("triage", "set", "*test_a1", "--assignee", "team", "--state", "wont_fix", "--review-by", "2999-01-01")
    late = ("--state", "blocked", "--ticket", "T-1", "--review-by", "2001-02-03")
    parity.run("triage", "set", "*test_a2", "--assignee", "team", *late)
    digest = parity.json("digest")
    assert (digest["lanes"][0]["gaps"], digest["lanes"][0]["actionable_gaps"]) == (3, 2)
    assert [
        [owner[key] for key in ("assignee", "tests", "opened", "closed", "overdue")] for owner in digest["owners"]
    ] == [
        ["team", 2, 2, 0, 1],
        ["done", 0, 0, 1, 0],
        [None, 1, 1, 0, 0],
    ]
    assert digest["owners"][0]["states"] == {"open": 0, "in_progress": 0, "blocked": 1, "wont_fix": 1}
    assert [(each["ticket"], each["tests"]) for each in digest["overdue"]] == [("T-1", 1)]
    text = parity.run("digest").stdout
    assert all(part in text for part in ("#### team", "#### No assignee", "due 3 Feb 2001", "1 review overdue"))


def test_the_digest_agrees_with_report_explain_and_gaps(demo):
    digest = demo.json("digest", status=(0, 3))
    for lane in digest["lanes"]:
        (reported,) = demo.json("report", lane["sha"], "--lane", lane["lane"])["lanes"]
        same = ("agree_pct", "gaps", "actionable_gaps", "failed", "move")
        assert [lane[key] for key in same] == [reported[key] for key in same]
    lane = lanes(demo)["mi350"]
    ledger = demo.json("explain", lane["since_sha"], lane["sha"], "--lane", "mi350")
    assert ledger["opening"] + lane["opened"] - lane["closed"] == lane["gaps"]
    assert lane["opened"] == len(demo.json("gaps", lane["sha"], "--lane", "mi350", "--new-since", lane["since_sha"]))
    sites = {site for (site,) in demo.rows("select site from gap_sites where sha = ?", lane["sha"])}
    assert any(group["label"] in sites for group in digest["opened_groups"] if group["by"] == "site")
    assert sum(group["lanes"].get("mi350", 0) for group in digest["opened_groups"]) == lane["opened"]


def test_a_bad_period_or_commit_is_refused(parity, world):
    old, new = stored(parity, *history(world, (0, suite()), (8, suite())))
    assert "such as 7d" in parity.run("digest", "--since", "last week", status=1).stderr
    assert "not older" in parity.run("digest", old, "--since", new, status=1).stderr
    assert "not older" in parity.run("digest", new, "--since", new, status=1).stderr
    assert "has the lanes: mi350, cuda" in parity.run("digest", "--lane", "cuda", status=1).stderr
    parity.run("digest", "--format", "csv", status=2)


def test_a_pruned_start_keeps_its_move(parity, world):
    old, *_ = stored(parity, *history(world, (0, suite(a1=SKIP)), (0, suite()), (55, suite())))
    parity.run("prune", "--older-than", "20d", "--yes")
    done = parity.run("digest", "--since", old)
    assert "up 12.50 points" in done.stdout and "pruned" in done.stderr
    assert lanes(parity, "--since", old)["mi350"]["closed"] is None


def test_text_stays_text_and_the_page_needs_no_other_file(parity):
    odd = "<img src=x> | [a](b) @someone #12 \u202e"
    escaped = odd.replace("<", "&lt;")
    passing = [case("test_1"), case(odd)]
    imported(parity, "old", passing, passing)
    rocm = [case("test_1", f'<skipped message="{escaped}"/>'), case(odd, f'<failure message="{escaped}"/>')]
    imported(parity, "new", passing, rocm)
    parity.run("triage", "set", "*test_1", "--commit", "new", "--assignee", "<img src=y> @team", "--ticket", "[t](u)")
    text, page = (
        parity.run("digest", "new", "--since", "old", "--format", each).stdout for each in ("markdown", "html")
    )
    assert not any(markup in text for markup in ("<img", "[a](b)", "[t](u)", "@someone", "@team", "#12", "\u202e"))
    assert "&lt;img src=y&gt; @team" in page and "<svg" in page
    assert not re.search("<(img|script|link|style)|\u202e", page)


@pytest.mark.parametrize(("format", "most"), [("markdown", 65_536), ("html", 102_000)])
@pytest.mark.slow
def test_a_long_digest_is_shortened_and_keeps_every_owner(parity, format, most):
    names = [f"test_{number}" for number in range(600)]
    skips = [case(name, f'<skipped message="{"é" * 300}"/>') for name in names]
    imported(parity, "old", map(case, names), map(case, names))
    imported(parity, "new", map(case, names), skips)
    rows = (f"TestIt,TestIt,{name},owner{number % 120}x,{name}{'é' * 250}" for number, name in enumerate(names))
    parity.run(
        "triage",
        "import",
        parity.write("s.csv", "\n".join(["test_file,test_class,test_name,assignee,skip_reason", *rows])),
    )
    text = parity.run("digest", "new", "--since", "old", "--format", format).stdout
    assert len(text.encode()) < most and re.search(r"… and 59\d more", text)
    assert all(f"owner{number}x" in text for number in range(120))
    assert len(parity.json("digest", "new", "--since", "old")["opened_groups"]) == 600


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_fits_a_phone_and_reads_without_its_charts(demo):
    playwright = pytest.importorskip("playwright.sync_api")
    demo.run("triage", "set", "*float32", "--assignee", "x" * 200)
    html, requests = demo.run("digest", "--format", "html").stdout, []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route("**/*", lambda route: (requests.append(route.request.url), route.abort()))
        page.set_viewport_size({"width": 360, "height": 740})
        page.set_content(html)
        assert page.evaluate("document.documentElement.scrollWidth") == 360 and requests == []
        figure = f"{lanes(demo)['mi350']['agree_pct']:.2f}%"
        assert page.get_by_text(figure, exact=True).first.bounding_box()["y"] < 740
        assert page.locator("svg").first.bounding_box()["width"] > 100 and "▁" not in page.inner_text("body")
        page.set_content(re.sub(r"</?(svg|desc|rect|polyline|circle)\b[^>]*>", "", html))  # as a mail client may
        assert "▁" in page.inner_text("body")


def test_with_no_cuda_results_there_is_no_count_of_gaps(parity, world):
    run = world.trunk(suite(), suite(a1=SKIP))
    for config, shard in (("default", 1), ("default", 2), ("distributed", 1), ("inductor", 1)):
        run.job(CUDA, config, shard).cancel()
    stored(parity, run)
    assert lanes(parity, status=3)["mi350"]["gaps"] is None
    for command in ("digest", "report"):
        text = parity.run(command, "--format", "markdown", status=3).stdout
        assert re.search(r"mi350 \| nothing to compare with \|[^0-9]+n/a", text)


def test_gaps_outside_the_headline_are_named_and_not_counted(parity, world):
    run, slow = world.run(world.commit()), Id("slow", "test_s", "TestIt", "test_s1")
    for build, result in ((CUDA, PASS), (MI350, SKIP)):
        world.add_build(run, build.only(default=2, distributed=1, inductor=1, slow=1), suite() | {slow: result})
    stored(parity, run)
    assert lanes(parity)["mi350"]["gaps"] == 0
    assert "1 gap in configs outside the headline" in parity.run("digest").stdout


def test_the_first_screen_names_owners_and_messages_and_says_when_it_is_stale(parity, world):
    odd = Case("SKIPPED", "nobody knows why")
    _, sha = stored(parity, *history(world, (0, suite()), (8, suite(a1=odd, a2=odd))))
    parity.run("triage", "set", "*test_a?", "--assignee", "linalg", "--reason", "Misc")
    top = parity.run("digest").stdout.partition("###")[0]
    assert re.search(r"stale: its commit is \d+ days old", top) and "parity sync" in top
    assert '("nobody knows why"), assigned to linalg' in top and "Most gaps are assigned to linalg" in top
    assert "Misc" not in parity.run("digest").stdout
    assert parity.json("digest", sha)["stale"] is None

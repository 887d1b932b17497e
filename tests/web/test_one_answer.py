"""Ask a command and a page the same question, and get the same commit, rows and warnings, or the same refusal."""

import json
from urllib.parse import urlencode

import pytest
from browsing import Page
from driver import Parity

from parity.words import short

# The command, the page and its table, and which JSON key each heading shows.
QUESTIONS = [
    ("gaps", "gaps", "gaps", {"Test": "test_name", "Config": "config", "Status": "status"}),
    ("gaps --by file", "gaps?by=file", "gaps", {"File": "test_file", "Gaps": "gaps"}),
    ("gaps --untested", "untested", "untested", {"Test": "test_name", "Config": "config"}),
    ("fixes --by file", "fix-first?by=file", "fix_first", {"File": "label", "Gaps": "tests"}),
    ("fixes", "fix-first", "fix_first", {"Gaps": "tests", "Example": "example"}),
    ("unskip", "unskip", "unskip_candidates", {"Test": "test_name", "Passes on": "evidence"}),
    ("flaky", "flaky", "flaky_tests", {"Test": "test_name", "Config": "config", "Flakes": "flakes", "Runs": "runs"}),
    ("slow", "slow", "against_cuda", {"File": "test_file", "Config": "config", "Results": "results"}),
]
LOSSY = [("latest", "MI355"), ("latest", "mi300"), ("cancelled", "mi350"), ("no_build", "mi350"), ("77", "mi350")]
MORE_LOSSY = [("latest", "navi31"), ("main", "mi300"), ("cuda_lost", "mi350"), ("first", "tpu"), ("latest~1h", "mi350")]


def said(stderr, prefix):
    return [" ".join(line.removeprefix(prefix).split()) for line in stderr.splitlines() if line.startswith(prefix)]


def same_answer(parity, site, words, url, key, columns, rows_in=lambda answer: answer):
    run = parity.run(*words, "--format", "json", status=(0, 1, 3))
    if run.returncode == 1:
        (error,) = said(run.stderr, "error: ")
        assert error in Page(site.get(url, (200, 400, 404)).text).text, url
        return
    page, rows = site.page(url), rows_in(json.loads(run.stdout))
    assert site.every_row(url, key, *columns, page=page) == [
        tuple(str(row[name]) for name in columns.values()) for row in rows
    ], url
    for warning in said(run.stderr, "warning: "):
        assert warning in page.notices, url
    assert ("Some evidence was lost" in page.notices) == (run.returncode == 3) or words[0] in ("diff", "slow"), url
    assert all(short(row["sha"]) in page.text for row in rows if "sha" in row), url


def ask(parity, site, question, commit, lane):
    command, page, key, columns = question
    url = f"/parity/-/{page}{'&' if '?' in page else '?'}{urlencode({'sha': commit, 'lane': lane})}"
    same_answer(parity, site, [*command.split(), commit, "--lane", lane], url, key, columns)


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question[0])
@pytest.mark.parametrize("places", [LOSSY, pytest.param(MORE_LOSSY, marks=pytest.mark.slow)], ids=["some", "more"])
def test_over_commits_that_lost_evidence(lossy, question, places):
    for commit, lane in places:
        ask(lossy.parity, lossy.site, question, lossy.shas.get(commit, commit), lane)


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question[0])
def test_over_the_demo(demo_db, site, question):
    ask(Parity(demo_db.parent), site, question, "latest", "gfx942")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("first@mi350", "latest@mi350"),
        ("first@mi350", "cancelled@mi350"),
        ("cuda_lost@cuda", "cuda_lost@mi350"),
        ("latest@mi300", "latest@mi350"),
        ("newest@mi350", "77@mi350"),
        ("first@mi350", "no_build@mi350"),
    ],
)
def test_a_diff(lossy, a, b):
    a, b = (f"{lossy.shas.get(commit, commit)}@{lane}" for commit, lane in (name.split("@") for name in (a, b)))
    columns = {"Test": "test_name", "Change": "change", "Before": "status_a", "After": "status_b"}
    if (lane_a := a.partition("@")[2]) != (lane_b := b.partition("@")[2]):  # which are not worded as a change in time
        columns = {"Test": "test_name", lane_a: "status_a", lane_b: "status_b"}
    url = f"/parity/-/compare?a={a}&b={b}"
    same_answer(lossy.parity, lossy.site, ["diff", a, b], url, "changes", columns, lambda answer: answer["changes"])


@pytest.mark.parametrize("commit", ["latest", "cancelled", "cuda_lost", "newest", "pr"])
def test_a_headline(lossy, commit):
    commit = lossy.shas.get(commit, commit)
    page, printed = lossy.page(f"commit?sha={commit}"), lossy.parity.run("report", commit, status=(0, 3))
    stored = next(row for row in lossy.parity.json("commits") if row["sha"] in page.text)
    assert short(stored["sha"]) in printed.stdout
    for lane in (lane for lane in stored["lanes"] if lane["lane"] != "cuda"):
        figure = (
            page.card(lane["lane"]).text.partition(" agree")[0].removeprefix(lane["lane"]).replace("incomplete", "")
        )
        assert figure.strip() in printed.stdout
        assert (" to " in figure) == (not lane["sound"] or lane["agree_max_pct"] - lane["agree_min_pct"] > 10)
    for warning in said(printed.stderr, "warning: "):
        assert warning in page.notices


def test_a_test(lossy):
    for commit in (lossy.cancelled, lossy.newest, lossy.pr):
        rows = lossy.parity.json("why", "test_b::TestIt::test_b2", commit, status=(0, 3))
        page = lossy.page(f"test?file=test_b&class=TestIt&name=test_b2&sha={commit}")
        assert page.column("why_a_test", "Lane", "Status") == [(row["lane"], row["status"]) for row in rows]


def test_a_tables_download_has_its_rows(lossy):
    for _, name, key, columns in QUESTIONS:
        url = f"{name}{'&' if '?' in name else '?'}lane=mi355"
        section, shown = lossy.page(url).section(key), lossy.site.every_row(url, key, *columns)
        rows = lossy.site.get(section.link("JSON")).json()
        assert shown == [tuple(str(row[column]) for column in columns.values()) for row in rows], url

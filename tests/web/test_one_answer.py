"""Ask a command and a page the same question, and get the same commit, rows and warnings, or the same refusal.

The first tests find every question by themselves, among the Python methods, the commands and the pages.
The rest check that a page's tables show the rows of its answer.
"""

import inspect
import json
from itertools import chain
from unittest import mock
from urllib.parse import urlencode

import pytest
from browsing import Page
from driver import Parity, built_app, built_command

from parity import Answer, Warehouse, connect
from parity.core.words import short
from parity.queries.connection import snapshot
from parity.questions.scope.neighbours import diff_base, timing_base
from parity.web.routes import PAGES

READS_A_FILE = {"reconcile", "blame"}  # which their own tests make
METHODS = [name for name in vars(Warehouse) if name[0] != "_" and name not in ("close", "query", *READS_A_FILE)]
COMMANDS = built_command(built_app("")).commands
# The exceptions. Any other method, page, or command with --format must have its partners.
OTHER_COMMANDS = {"untested": ["gaps", "--untested"]}
NO_METHOD = {"export", "doctor"}  # they read or write other files
NO_PAGE = {"test_times", "digest"}  # they are files to pass on
SHOWN_IN_PARTS = {"losses", "incidents", "report"}  # on the pages of a commit and of its jobs
NO_QUESTION = {"home", "commit", "job", "absent"}  # they put saved queries together
TEST = ("test_b", "TestIt", "test_b2")


def arguments_of(method, lossy):
    """Returns a method's arguments, chosen by their names. A test is asked about on every lane, as its page does."""
    known = {"commit": lossy.newest, "a": lossy.first, "b": lossy.newest, "lane": "mi350", "every_commit": True}
    known |= {"test": "::".join(TEST), "text": "test_b"}
    names = inspect.signature(getattr(Warehouse, method)).parameters
    return {name: known[name] for name in names if name in known and not (name == "lane" and "test" in names)}


def words_of(method, given, folder):
    words = [*OTHER_COMMANDS.get(method, [method.replace("_", "-")])]
    options = {each.name: each.opts[0] for each in COMMANDS[words[0]].params if each.opts[0].startswith("--")}
    for name, value in (given | ({"format": "json"} if "format" in options else {"out": folder})).items():
        if name in options:
            words += [options[name]] if value is True else [options[name], value]
        elif name in given:
            words.append(value)
    return words


@pytest.fixture(scope="module")
def page_answers(lossy):
    """The answers that each page worked out, when asked what `arguments_of` asks."""
    known = {"sha": lossy.newest, "lane": "mi350", "a": lossy.first, "b": lossy.newest, "q": "test_b"}
    known["id"] = lossy.runs["newest"].jobs[1].id
    test = dict(zip(("file", "class", "name"), TEST, strict=True))
    found = {}
    for name, route in PAGES.items():
        given = known | (test if "name" in route.known else {})  # elsewhere, `file` and `class` are filters
        with mock.patch.object(Answer, "__init__", autospec=True, side_effect=Answer.__init__) as made:
            lossy.page(f"{name}?{urlencode({key: given[key] for key in route.known if key in given})}")
        found[name] = [call.args[0] for call in made.call_args_list]
    return found


@pytest.fixture(scope="module")
def python_answers(lossy):
    warehouse = connect(lossy.parity.db, warn=False)
    return {method: getattr(warehouse, method)(**arguments_of(method, lossy)) for method in METHODS}


def test_every_query_command_has_a_method():
    queries = {name for name, command in COMMANDS.items() if any("--format" in each.opts for each in command.params)}
    assert {name.replace("-", "_") for name in queries} - NO_METHOD <= {*METHODS, *READS_A_FILE}


@pytest.mark.parametrize("method", METHODS)
def test_a_command_prints_what_its_method_returns(lossy, python_answers, method, tmp_path):
    answer, words = python_answers[method], words_of(method, arguments_of(method, lossy), tmp_path)
    with mock.patch.object(Warehouse, method, autospec=True, side_effect=getattr(Warehouse, method)) as called:
        run = lossy.parity.run(*words, status=0 if answer.complete else 3)
    assert called.call_count == 1
    if "--format" in words:
        printed = json.loads(run.stdout)
        assert json.loads(json.dumps(answer)) in ([printed] if isinstance(printed, list) else printed.values())
    for notice in answer.notices:
        assert not notice.is_warning or notice.text in " ".join(run.stderr.split())


@pytest.mark.parametrize("method", sorted(set(METHODS) - NO_PAGE - SHOWN_IN_PARTS))
def test_a_page_works_out_what_a_method_returns(python_answers, page_answers, method):
    answer = python_answers[method]

    def plain(rows):  # a page adds keys of its own
        return [repr([row[column] for column in answer.columns]) for row in rows]

    pages = [[each for each in answers if each.columns == answer.columns] for answers in page_answers.values()]
    assert any(pages), f"no page asks {method}"
    shown = [[plain(each) for each in answers] for answers in pages]
    assert any(plain(answer) in parts or sorted(plain(answer)) == sorted(chain(*parts)) for parts in shown if parts)


def test_every_page_asks_a_question_that_python_can(python_answers, page_answers):
    columns = [answer.columns for answer in python_answers.values()]
    alone = {name for name, answers in page_answers.items() if not any(each.columns in columns for each in answers)}
    assert alone <= NO_QUESTION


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


def test_a_page_with_no_base_gets_the_scopes_default(lossy):
    with snapshot(lossy.parity.db) as db:
        assert diff_base(db, lossy.cancelled, "mi350", "", "") == (f"{lossy.first}@mi350", None)
        base, warning = diff_base(db, lossy.first, "mi350", "", "")
        earlier = timing_base(db, lossy.newest, ["mi350"])
    assert base == f"{lossy.first}@cuda"
    assert warning in lossy.page(f"compare?b={lossy.first}&lane=mi350").notices
    assert short(earlier) in lossy.page(f"slow?sha={lossy.newest}&lane=mi350").section("slowed").text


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

"""`parity diff`, `parity commits`, and how commits are named."""

import csv
import io
import re
from itertools import product

import pytest
from driver import FAIL, PASS, SKIP, Id, case, junit, suite

from parity import connect
from parity.demo.artifacts import Case
from parity.demo.world import CUDA, MI300, MI350

CASES = {"P": PASS, "S": SKIP, "X": Case("XFAILED"), "F": FAIL, "E": Case("ERROR", "boom"), "M": None}
CHANGES = {
    "removed": "PM SM XM FM EM",
    "regressed": "PF PE SF SE XF XE MF ME",
    "added": "MP MS MX",
    "newly_skipped": "PS XS FS ES",
    "fixed": "FP EP",
    "unskipped": "SP",
    "changed": "PX SX XP FX EX FE EF",
}


@pytest.fixture
def pair(parity, world):
    runs = world.trunk(suite(), suite(b1=SKIP)), world.trunk(suite(a3=PASS), suite(a1=FAIL, a3=SKIP))
    parity.run("ingest", *(run.commit.sha for run in runs))
    return [run.commit.sha for run in runs]


def test_every_pair_of_statuses(parity, world):
    def cases(side):
        return suite(**{f"a_{a}{b}": CASES[(a, b)[side]] for a, b in product(CASES, CASES)})

    a, b = (world.trunk(suite(), cases(side)).commit.sha for side in (0, 1))
    parity.run("ingest", a, b)
    right = {f"test_a_{letters}": change for change, pairs in CHANGES.items() for letters in pairs.split()}
    assert parity.by_name("commit_diff", "change", sha_a=a, sha_b=b) == right
    assert {row["test_name"]: row["change"] for row in parity.json("diff", a, b)["changes"]} == right
    assert parity.by_name("commit_diff", "change", sha_a=b, sha_b=a)["test_a_PM"] == "added"


def test_counts_come_first_then_regressions_with_their_messages(parity, pair):
    out = parity.run("diff", pair[0][:7], pair[1][:7].upper()).stdout
    places = [out.index(text) for text in (pair[0][:9], "1 regressed")]
    places += [out.rindex(text) for text in ("test_a1", FAIL.message, "test_b1", "test_a3")]
    assert places == sorted(places)


def test_lanes_and_configs(parity, pair):
    def names(*arguments):
        return [(row["lane_b"], row["test_name"]) for row in parity.json("diff", *arguments)["changes"]]

    assert names(*pair, "--lane", "cuda") == [("cuda", "test_a3")]
    assert names(*pair, "--config", "inductor") == []
    assert names(f"{pair[0]}@cuda", f"{pair[0]}@gfx950") == [("mi350", "test_b1")]
    assert names(f"{pair[0]}@cuda", pair[1]) == [("cuda", "test_a3")]
    assert "Its lanes are: mi350, cuda" in parity.run("diff", *pair, "--lane", "mi300", status=1).stderr
    assert "default, distributed, inductor" in parity.run("diff", *pair, "--config", "defualt", status=1).stderr


def test_gates(parity, pair):
    for gate, status in (("regressed", 4), ("new_gap", 4), ("unskipped", 4), ("removed", 0), ("wrong", 2)):
        parity.run("diff", *pair, "--fail-on", gate, status=status)


def test_a_gate_outranks_incompleteness_and_lost_evidence_trips_none(parity, world):
    before, after = world.trunk(suite(), suite(b1=SKIP)), world.trunk(suite(), suite(a1=FAIL, b1=SKIP))
    before.job(MI350, "default", 2).cancel()
    shas = before.commit.sha, after.commit.sha
    parity.run("ingest", *shas, status=3)
    assert "shard 2/2" in parity.run("diff", *shas, "--fail-on", "new_gap", "--fail-on", "added", status=3).stderr
    parity.run("diff", *shas, "--fail-on", "regressed", status=4)
    parity.run("diff", *shas, "--config", "inductor")


def test_a_pr_is_compared_with_its_nearest_sound_ancestor(parity, world):
    sound, base = world.trunk(suite(), suite(a2=FAIL)), world.trunk(suite(), suite())
    base.job(MI350, "default").cancel()
    picked = {"b1": None, "b2": None}
    head = world.run(world.commit(pr=9))
    world.add_build(head, CUDA.only(default=1, distributed=1, inductor=1), suite(i1=FAIL, **picked))
    world.add_build(head, MI350.only(default=1, distributed=1, inductor=1), suite(a1=FAIL, a2=FAIL, i1=FAIL, **picked))
    newer = world.trunk(suite(), suite())
    parity.run("ingest", sound.commit.sha, newer.commit.sha)
    parity.run("ingest", "--pr", 9, status=3)

    diff = parity.json("diff", "--pr", 9, "--fail-on", "regressed", status=4)
    assert (diff["sha_a"], diff["sha_b"]) == (sound.commit.sha, head.commit.sha)
    assert diff["suite_share_pct"] == {"mi350": 75, "cuda": 75}
    assert diff["counts"]["removed"] == 0
    shared = {row["test_name"]: (row["fails_on_cuda"], row["fails_on_base"]) for row in diff["failures"]}
    assert shared == {"test_a1": (False, False), "test_a2": (False, True), "test_i1": (True, False)}
    parity.run("diff", "--pr", 9, "--fail-on", "new_gap")


def test_a_pr_leads_with_its_failures_and_what_tripped_the_gate(parity, world):
    world.trunk(suite(), suite(a2=FAIL))
    head, picked = world.run(world.commit(pr=9)), {"b1": None, "b2": None}
    world.add_build(head, CUDA.only(default=1, distributed=1, inductor=1), suite(a1=FAIL, i3=PASS, **picked))
    rocm = suite(a1=FAIL, a2=FAIL, i1=FAIL, i3=SKIP, **picked)
    world.add_build(head, MI350.only(default=1, distributed=1, inductor=1), rocm)
    parity.run("ingest", "--pr", 9)
    for format in ("table", "markdown"):
        out = parity.run("diff", "--pr", 9, "--fail-on", "new_gap", "--format", format, status=4).stdout
        assert "by signature" in out.partition("regressed (")[0]
        out = out.partition("regressed (")[2]
        places = [out.index(text) for text in ("test_i1", "test_a1", "test_a2", "new_gap (1)", "added (", "test_b1")]
        assert places == sorted(places) and out.count("test_i3") == 2  # once for each lane
    parity.run("diff", "--pr", "9" * 21, status=2)


def test_a_test_that_is_newly_xfailed_trips_its_own_gate(parity, world):
    xfail = CASES["X"]
    a, b = (world.trunk(suite(), rocm).commit.sha for rocm in (suite(b1=SKIP), suite(a1=xfail, b1=xfail)))
    parity.run("ingest", a, b)
    done = parity.run("diff", a, b, "--fail-on", "newly_xfailed", status=4)
    assert "1 newly_xfailed, 1 changed" in done.stdout and "newly_xfailed: 1 test" in done.stderr
    parity.run("diff", b, a, "--fail-on", "newly_xfailed")
    assert parity.json("diff", a, b)["counts"]["changed"] == 2


def test_a_diff_of_two_lanes_does_not_speak_of_time(parity, world):
    run = world.trunk(suite(b1=SKIP, b2=FAIL, i2=None), suite(a1=SKIP, a2=FAIL, i1=None))
    parity.run("ingest", run.commit.sha)
    for format in ("table", "markdown"):
        out = parity.run("diff", "latest@cuda", "latest@mi350", "--format", format).stdout
        assert not re.search("newly|regressed|fixed|unskipped|added|removed|before|after|→", out)
        assert "skipped only on mi350 (1)" in out and "missing on cuda (1)" in out
    assert parity.json("diff", "latest@cuda", "latest@mi350")["counts"]["newly_skipped"] == 1


def test_a_pr_never_passes_without_rocm_evidence(parity, world):
    world.trunk(suite(), suite())
    world.add_build(world.run(world.commit(pr=9)), CUDA, suite())
    parity.run("ingest", "--pr", 9)
    assert "only cuda" in parity.run("diff", "--pr", 9, "--fail-on", "regressed", status=3).stderr
    parity.run("diff", "--pr", 9, "--fail-on", "regressed", "--lane", "cuda")
    assert "parity ingest --pr 8" in parity.run("diff", "--pr", 8, status=1).stderr


def test_latest_is_the_newest_sound_commit(parity, world):
    old, _, sound, lossy = (world.trunk(suite(), suite(), world.commit(hours=hours)) for hours in (1, 1, 23, 1))
    lossy.job(MI350, "default").cancel()
    parity.run("sync", status=3)
    diff = parity.json("diff", "latest~1d", "latest")
    assert (diff["sha_a"], diff["sha_b"]) == (old.commit.sha, sound.commit.sha)
    assert parity.json("diff", "latest@cuda", "main@cuda")["sha_a"] == lossy.commit.sha
    assert "The lanes are: cuda, mi350" in parity.run("gaps", "--lane", "mi35", status=1).stderr
    assert "older" in parity.run("diff", "latest~7d", "latest", status=1).stderr


def test_names_that_match_no_commit_or_two(parity):
    report = parity.write("r.xml", junit(case("test_a")))
    for label in ("ab" + "1" * 38, "ab" + "2" * 38):
        parity.run("import", report, "--sha", label, "--lane", "mine")
    assert "could be" in parity.run("diff", "ab", "ab1", status=1).stderr
    assert "parity ingest abc" in parity.run("diff", "abc", "ab1", status=1).stderr
    parity.run("diff", "ab1", status=2)


def test_queries_need_a_database_and_make_none(parity):
    assert "parity ingest" in parity.run("diff", "a", "b", status=1).stderr
    assert list(parity.folder.iterdir()) == []


def test_upstream_text_stays_text(parity, world):
    message = "=HYPERLINK(1) <img src=x> | [a](b) \x9b31m @someone"
    odd = {Id("default", "test_a", "TestIt", "-test*x*"): Case("FAILED", message)}
    shas = [world.trunk(suite(), rocm, world.commit("\x1b[2J<b>")).commit.sha for rocm in (suite(), suite() | odd)]
    parity.run("ingest", *shas)

    (row,) = csv.DictReader(io.StringIO(parity.run("diff", *shas, "--format", "csv").stdout))
    assert (row["test_name"], row["message_b"]) == ("'-test*x*", f"'{message}")
    assert parity.json("diff", *shas)["changes"][0]["message_b"] == message
    markdown = parity.run("diff", *shas, "--format", "markdown").stdout
    assert not any(markup in markdown for markup in ("<img", "<b>", "[a](b)", "*x*", "> | ", "@someone"))
    assert not {"\x1b", "\x9b"} & set(parity.run("diff", *shas).stdout + parity.run("commits").stdout)


def test_commits_lists_lanes_completeness_and_agreement(parity, pair):
    newest, oldest = parity.json("commits")
    assert (oldest["sha"], oldest["complete"]) == (pair[0], 1)
    assert [(lane["lane"], lane["agree_pct"]) for lane in oldest["lanes"]] == [("mi350", 87.5), ("cuda", None)]
    assert newest["sha"] == pair[1]
    assert "mi350 87.50%" in parity.run("commits").stdout
    assert len(parity.run("commits", "--format", "csv").stdout.splitlines()) == 5


def test_a_lane_that_one_side_lacks_is_named(parity, world):
    a, b = (world.trunk(suite(), suite()).commit for _ in range(2))
    world.add_build(world.run(b, "rocm-mi300", "schedule"), MI300, suite(a1=FAIL))
    parity.run("ingest", a.sha, b.sha)
    assert "only one side has the lane: mi300" in parity.run("diff", a.sha, b.sha).stdout


def test_commits_gives_the_range_alone_for_an_unsound_lane(parity, world):
    run = world.trunk(suite(), suite())
    run.job(MI350, "inductor").cancel()
    parity.run("ingest", run.commit.sha, status=3)
    assert "mi350 75.00% to 100.00%" in parity.run("commits").stdout


def test_a_long_diff_counts_every_change_and_shows_each_cause(parity, world):
    tests = [Id("default", "test_a", "TestIt", f"test_n{number:03}") for number in range(200)]
    before = suite() | dict.fromkeys(tests, PASS)
    after = before | dict.fromkeys(tests[:100], SKIP) | dict.fromkeys(tests[100:], Case("FAILED", "OSError: common"))
    after[tests[-1]] = Case("FAILED", "KeyError: rare")
    a, b = (world.trunk(before, rocm).commit.sha for rocm in (before, after))
    parity.run("ingest", a, b)
    text = parity.run("diff", a, b).stdout
    assert "100 regressed, 100 newly_skipped" in text and "regressed (100)" in text
    assert re.findall(r"and (\d+) more tests", text) == ["40", "85"]
    assert re.search(r"test_n199 +PASSED → FAILED +KeyError: rare", text)
    whole, sample = (connect(parity.db).diff(a, b, top=top) for top in (None, 2))
    assert sample.summary["counts"] == whole.summary["counts"]
    assert sample == [whole[place] for place in (0, 1, 99, 100, 101)]

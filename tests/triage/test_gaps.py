import csv
import io

import pytest
from driver import PASS, SKIP, Id, suite

from parity.core.errors import ParityError
from parity.demo.artifacts import Case
from parity.demo.world import MI300, MI350
from parity.ingest.database import reading
from parity.questions.gaps import gaps
from parity.questions.gaps.filters import Filter
from parity.questions.gaps.gaps import GROUPINGS, filter_of, grouped
from parity.questions.scope.scopes import GAPS, choose

FP8 = Case("SKIPPED", "FP8 is only supported on H100+")


def two_commits(world):
    world.trunk(suite(), suite(a1=SKIP, i1=FP8))
    run = world.trunk(suite(), suite(a1=SKIP, a2=FP8, b1=None, i1=FP8))
    world.add_build(run, MI300, suite(a1=SKIP))


@pytest.fixture
def shas(ingested):
    return ingested(two_commits)


def names(parity, *options, status=0):
    return " ".join(row["test_name"].removeprefix("test_") for row in parity.json("gaps", *options, status=status))


def test_filters(parity, shas):
    parity.run("triage", "set", "test_a2", "--assignee", "Team-A")
    assert names(parity) == "a1 a1 a2 b1 i1"
    assert names(parity, f"{shas[1]}@gfx942") == "a1"
    for options, expected in {
        ("--config", "inductor"): "i1",
        ("--config", "inductor", "--config", "default"): "a1 a2 b1 i1",
        ("--file", "test_?"): "a1 a2 b1",
        ("--file", "test/inductor/test_i.py"): "i1",
        ("--reason", "fp8"): "a2 i1",
        ("--reason", ""): "b1",
        ("--assignee", "team-a"): "a2",
        ("--untriaged",): "a1 b1 i1",
        ("--status", "MISSED"): "b1",
        ("--message", "h100", "--untriaged"): "i1",
        ("--new-since", shas[0]): "a2 b1",
        ("--text", "test/test_a.py::TestIt::TEST_A2"): "a2",
        ("--text", "h100"): "a2 i1",
        ("--state", "Open", "--where", f"since={shas[0][:7]}"): "a1 i1",
        ("--where", "class=Test*", "--where", "owner="): "a1 b1 i1",
    }.items():
        assert names(parity, "--lane", "mi350", *options) == expected, options


def test_a_filter_that_matches_nothing_says_why(parity, shas):
    for options, why in {
        ("--reason", "fp9"): 'none has the reason "fp9", only: FP8, Misc',
        ("--file", "test_c", "--reason", "fp8"): 'none has the file "test_c", only: inductor.test_i, test_a, test_b',
        ("--status", "missed", "--reason", "fp8"): "Alone, status=missed has 1 gap, reason=fp8 has 2 gaps",
        ("--message", "CUTLASS"): 'none has "CUTLASS" in its message',
        ("--where", "site=test/test_a.py"): "parity blame",
        ("--by", "site"): "no site is known for 5 of 5 gaps",
        ("--by", "issue"): "none of the 5 gaps has a message that cites an issue",
    }.items():
        assert why in parity.run("gaps", *options).stderr


def test_a_list_is_no_filter_that_matches_nothing():
    with pytest.raises(ParityError, match="takes one value"):
        Filter.of({"reason": ["Misc"]})


def test_each_groups_filter_selects_exactly_its_gaps(demo_db):
    with reading(demo_db) as db:
        trunk, nightly = choose(db, GAPS, "latest", ["mi350"], []), choose(db, GAPS, "nightly", [], [])
        for by in set(GROUPINGS) - {"lane", "config"}:
            scope = nightly if by == "term" else trunk  # only the nightlies have a skip list
            groups = grouped(db, scope, Filter(), [by])
            assert groups.rows
            for group in groups.rows:
                assert len(gaps.select(db, scope, Filter.of(filter_of(group, groups.keys)))) == group["gaps"], group


def test_groups_never_add_lanes_together(parity, shas):
    columns = ("lane", "skip_reason", "gaps", "skipped", "missed")
    assert [tuple(map(row.get, columns)) for row in parity.json("gaps", "--by", "reason")] == [
        ("mi300", "Misc", 1, 1, 0),
        ("mi350", "FP8", 2, 2, 0),
        ("mi350", None, 1, 0, 1),
        ("mi350", "Misc", 1, 1, 0),
    ]
    assert len(parity.json("gaps", *(f"--by={name}" for name in GROUPINGS if name != "term"))) == 5
    assert f"{shas[1][:9]} (main" in parity.run("gaps", "--by", "lane").stdout


def test_a_lane_that_the_earlier_commit_lacks_is_named(parity, shas):
    done = parity.run("gaps", "--new-since", shas[0], status=3)
    assert "has no mi300" in done.stderr
    assert "0 gaps on mi300" not in done.stdout
    assert "has no mi300" in parity.run("gaps", "--new-since", shas[0], "--lane", "mi300", status=1).stderr
    assert "measured against" in parity.run("gaps", "--lane", "cuda", status=1).stderr


def test_lost_evidence_is_no_gap_and_makes_none_new(parity, world):
    lossy, whole = (world.trunk(suite(), suite(a1=SKIP, i1=own)) for own in (PASS, SKIP))
    lossy.job(MI350, "default", 1).cancel()
    parity.run("ingest", lossy.commit.sha, whole.commit.sha, status=3)
    assert names(parity, lossy.commit.sha, status=3) == ""
    assert names(parity, "--new-since", lossy.commit.sha, status=3) == "i1"
    assert names(parity, "--new-since", lossy.commit.sha, "--config", "inductor") == "i1"


def test_upstream_text_stays_text(parity, world):
    test = Id("default", "test_a", "TestIt", "test_x[<b>|\u202e]")
    world.trunk(suite() | {test: PASS}, suite() | {test: Case("SKIPPED", "=1+1 [a](b)")})
    parity.run("ingest")
    assert next(csv.DictReader(io.StringIO(parity.run("gaps", "--format", "csv").stdout)))["message"] == "'=1+1 [a](b)"
    for command in (("gaps",), ("why", "test_x"), ("history", "test_x"), ("fixes",)):
        markdown = parity.run(*command, "--format", "markdown").stdout
        assert "<b>" not in markdown and "[a](b)" not in markdown
        assert "\u202e" not in parity.run(*command).stdout

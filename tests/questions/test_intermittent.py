"""Tests that fail, pass and fail again across commits."""

from driver import FAIL, PASS, SKIP, suite

import parity as api
from parity.demo.artifacts import Case
from parity.demo.world import MI350

CASES = {"F": FAIL, "P": PASS, "S": SKIP, "E": Case("ERROR", "boom"), "k": Case(flaky=True), "-": None}


def test_flaky_lists_relapses_and_no_steady_or_fixed_failure(parity, world):
    # The third commit is lost.
    stories = {"a1": "FP?FPE", "a2": "FF?SFF", "a3": "PF?FPP", "a4": "FP?-SF", "a5": "PP?kPF", "a6": "-F?PPP"}
    for n in range(6):
        run = world.trunk(suite(), suite(**{name: CASES.get(story[n], PASS) for name, story in stories.items()}))
        if n == 2:
            run.job(MI350, "default", 1).cancel()
    shas = [commit.sha for commit in world.commits]
    parity.run("ingest", *shas, status=3)
    found = parity.json("flaky")
    columns = ("test_name", "flakes", "relapses", "failures", "runs", "last_flaked_sha")
    assert [tuple(row[column] for column in columns) for row in found] == [
        ("test_a1", 0, 2, 3, 5, shas[5]),
        ("test_a5", 1, 0, 1, 5, shas[3]),
        ("test_a4", 0, 1, 2, 3, shas[5]),
    ]
    assert api.connect(parity.db).flaky(top=1) == found[:1]
    assert [(row["test_name"], row["relapses"]) for row in parity.json("flaky", "--last", 3)] == [
        ("test_a5", 0),
        ("test_a1", 1),
    ]
    assert "A relapse failed again" in parity.run("flaky").stderr

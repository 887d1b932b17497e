"""The commit that the tests of triage edit, and ways to read it back and to share it."""

import shutil

from driver import FAIL, PASS, SKIP, Id, Parity, suite

FILE = "parity-triage.jsonl"
ALSO_INDUCTOR = Id("inductor", "test_a", "TestIt", "test_a1")


def first_commit(world):
    """Gaps: a1 under two configs, a2, d1 and i1. b1 fails."""
    own = suite(a1=SKIP, a2=SKIP, b1=FAIL, d1=SKIP, i1=SKIP) | {ALSO_INDUCTOR: SKIP}
    return world.trunk(suite() | {ALSO_INDUCTOR: PASS}, own).commit.sha


def said(parity, field="assignee", config="default"):
    return {name: value for name, value in parity.by_name("gaps", field, config=config).items() if value}


def colleague(parity, name):
    other = Parity(parity.folder / name)
    other.folder.mkdir(exist_ok=True)
    shutil.copy(parity.db, other.db)
    return other

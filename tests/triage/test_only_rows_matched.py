"""A filter of `triage set` changes the gaps that it matches, and no others."""

import pytest
from driver import PASS, SKIP

from parity.demo.artifacts import Case
from parity.demo.artifacts import Test as Id


@pytest.mark.parametrize(
    ("arguments", "owners"),
    [
        (("--where", "assignee=(none)", "--assignee", "bob"), ["bob", "bob", "ann"]),
        (("test_add", "--untriaged", "--assignee", "bob"), ["bob", None, "ann"]),
        (("--message", "Triton", "--assignee", "bob"), [None, None, "bob"]),
        (("--where", "test=test_t::TestIt::test_add", "--assignee", "bob"), ["bob", None, "bob"]),
        (("test_add", "--assignee", "bob"), ["bob", None, "bob"]),
        (("test_add", "--assignee", "(none)"), [None, None, None]),
    ],
)
def test_only_the_gaps_matched_change(parity, world, arguments, owners):
    rocm = {Id("default", "test_t", "TestIt", name): SKIP for name in ("test_add", "test_add_out")}
    rocm[Id("inductor", "test_t", "TestIt", "test_add")] = Case("SKIPPED", "Triton")
    parity.run("ingest", world.trunk(dict.fromkeys(rocm, PASS), rocm).commit.sha, status=(0, 3))
    parity.run("triage", "set", "test_add", "--config", "inductor", "--assignee", "ann")
    parity.run("triage", "set", *arguments)
    assert [row[0] for row in parity.rows("select assignee from gaps order by config, test_name")] == owners

"""Find the tests that a log shows passing with some subtests skipped. pytest's report calls those skipped."""

from __future__ import annotations

import re
from collections import defaultdict

from parity.ingest.parse.line_rules import NODE

# test_a.py::test_x SUBSKIPPED(i=1) (why) [ 50%]    test_a.py::test_x (i=1) SUBSKIP    test_a.py::test_x <- base.py PASSED
_PLAIN = re.compile(rf"{NODE}(?: <- \S+)? ?(?P<output>.*)")
# [gw0] [ 50%] SUBSKIPPED(i=1) test_a.py::test_x
_XDIST = re.compile(rf"\[gw\d+\] (?:\[ *\d+%\] )?(?P<output>.*?) {NODE}")
_SUBTEST = re.compile(r"\bSUB(PASS|SKIP)")
# 2 passed, 1 skipped, 2 subtests passed in 0.12s
_SUMMARY = re.compile(r"\d+ (?:passed|failed)\b.* in [\d.]+s")


class SubtestReader:
    def __init__(self) -> None:
        self.passes: set[str] = set()  # node ids
        self._subtests: dict[str, set[str]] = defaultdict(set)  # PASS and SKIP, for each test that is running
        self._bare: str | None = None  # the last test that was named with no status
        self._unseen: set[str] = set()  # passed, after subtests whose lines were captured

    def read(self, line: str) -> None:
        if "::" in line:
            if match := _PLAIN.match(line) or _XDIST.match(line):
                self._test(match["node"], match["output"], match.re is _PLAIN)
        elif self._unseen and _SUMMARY.search(line):
            if "skipped" in line and "subtests passed" in line:
                self.passes |= self._unseen
            self._unseen = set()

    def _test(self, node: str, output: str, plain: bool) -> None:
        """pytest captures the lines of unittest's subtests. All that shows of them is that it names the test twice."""
        bare, self._bare = self._bare, None if output else node
        if subtest := _SUBTEST.search(output):
            self._subtests[node].add(subtest[1])
        elif output:
            subtests = self._subtests.pop(node, ())
            if output.startswith("PASSED") and len(subtests) == 2:
                self.passes.add(node)
            elif output.startswith("PASSED") and plain and bare == node and not subtests:
                self._unseen.add(node)

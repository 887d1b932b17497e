"""Test cases that are not tests: what a runner writes for a subtest, or in place of a class or file that it did not run."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from parity.core import identity
from parity.core.kinds import Kind
from parity.core.words import PASSED, RED
from parity.ingest.parse.junit import COLLECTION_SKIPPED, Shape, Suite
from parity.ingest.parse.records import Incident, Outcome
from parity.ingest.parse.text import unquoted

OF_COLLECTION = (COLLECTION_SKIPPED, "collection failure")  # the messages of pytest's cases for a file
_INTERNAL_ERROR = "internal error"
_UNITTEST_LOADER = "unittest.loader."
# setUpClass (test_nn.TestNN), setUpModule (test_nn), tearDownClass (__main__.TestNN)
_FIXTURE = re.compile(r"(?P<when>setUp|tearDown)(?P<scope>Class|Module) \((?P<owner>[^()]+)\)")
# test_x (i=1)    test_x [a message] (i=1, j='a')    test_x (<subtest>)
_SUBTEST = re.compile(r" (?:\[|\(\w+=|\(<subtest>\)$)")
_PARAMETERS = re.compile(r"(test\w*) \(\w+=.*\)", re.DOTALL)
# test_a.TestA-20261226084910
_XMLRUNNER_SUITE = re.compile(r"-\d{14}$")
# What pytest calls a test file, as against a folder: tests.test_nn, nn_test
_TEST_MODULE = re.compile(r"(?:^|\.)test_\w+$|_test$")


class StandIn(NamedTuple):
    test_file: str  # empty when the case stands for the whole session
    test_class: str
    incident: Incident
    from_collection: bool = False  # pytest's, for a file


def may_hold_stand_ins(suite: Suite) -> bool:
    """Returns False if a quick look rules out stand-in cases, which spares nearly every large report the slow one."""
    messages = {shape.outcome.message for shape in suite.shapes}
    if not messages.isdisjoint((*OF_COLLECTION, _INTERNAL_ERROR)):
        return True
    return suite.path[-1:] != ("pytest",) and any(shape.outcome.status != PASSED for shape in suite.shapes)


def stand_in_of(classname: str, name: str, shape: Shape, folder: str | None) -> StandIn | None:
    """Returns what the case stands in for, or None. `folder` is the report's test file in PyTorch's layout."""
    outcome = shape.outcome
    if outcome.status == PASSED:
        return None
    if outcome.message == _INTERNAL_ERROR and classname.endswith("pytest"):
        lost = Incident(Kind.CRASH, "pytest had an internal error", folder, lines=outcome.detail)
        return StandIn(folder or "", "", lost)
    from_collection = outcome.message in OF_COLLECTION
    if from_collection or classname.startswith(_UNITTEST_LOADER) or classname.endswith("_FailedTest"):
        named = folder or (identity.file_of("", classname, ()) if from_collection else "")
        module = named or identity.dotted(name)
        # The name may be a folder's, and an error there loses files that cannot be told.
        file = module if named or _TEST_MODULE.search(name) or outcome.status not in RED else None
        return StandIn(module, "", _incident(name, outcome, file), from_collection)
    fixture = _FIXTURE.fullmatch(name)
    return _fixture(fixture, shape, folder) if fixture else None


def method_of_subtest(name: str, suite_path: Sequence[str], outcome: Outcome) -> str:
    """Returns the test's name. unittest writes a case for each subtest that did not pass. Others' only look alike."""
    suite = suite_path[-1] if suite_path else ""
    if suite == "pytest":
        return name
    if _XMLRUNNER_SUITE.search(suite) and outcome.status != PASSED and name.endswith((")", "]")):
        return name[: start.start()] if (start := _SUBTEST.search(name)) else name
    return match[1] if (match := _PARAMETERS.fullmatch(name)) else name


def without_time(suite_name: str) -> str:
    return _XMLRUNNER_SUITE.sub("", suite_name)


def _fixture(fixture: re.Match[str], shape: Shape, folder: str | None) -> StandIn:
    owner, outcome = fixture["owner"], shape.outcome
    module, _, test_class = owner.rpartition(".") if fixture["scope"] == "Class" else (owner, "", "")
    module = identity.dotted(module)
    # The `file` attribute is that of the test which ran before, so it counts only where it fits.
    written = identity.file_of(shape.file, "", ())
    file = folder or (written if module in ("", "__main__") or written.endswith(f".{module}") else module)
    if fixture["when"] == "tearDown":
        message = f"{fixture[0]}: {outcome.message or outcome.status}"
        return StandIn(file, test_class, Incident(Kind.TEARDOWN_ERROR, message, file or None, lines=outcome.detail))
    return StandIn(file, test_class, _incident(fixture[0], outcome, file or None, test_class or None))


def _incident(name: str, outcome: Outcome, file: str | None, test_class: str | None = None) -> Incident:
    if outcome.status in RED:
        what = "failed" if _FIXTURE.fullmatch(name) else "could not be loaded"
        return Incident(Kind.COLLECTION_ERROR, f"{name} {what}", file, test_class, lines=outcome.detail)
    return Incident(Kind.SKIPPED_CLASS if test_class else Kind.SKIPPED_FILE, _reason(outcome), file, test_class)


def _reason(outcome: Outcome) -> str:
    """Returns why it was skipped. pytest writes a file's reason as ('/src/test_a.py', 2, 'Skipped: needs CUTLASS')."""
    if outcome.message != COLLECTION_SKIPPED or not outcome.detail:
        return outcome.message or ""
    # 'Skipped: needs CUTLASS')    "unittest.case.SkipTest: it's slow")
    if quoted := re.search(r""", \d+, ('.*'|".*")\)$""", outcome.detail):
        return re.sub(r"^(?:Skipped|[\w.]*SkipTest): ", "", unquoted(quoted[1]))
    return outcome.detail

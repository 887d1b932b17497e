"""From a test's results to its verdict."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.core.words import RED, STATUSES
from parity.ingest.judge.verdicts import Result, decide
from parity.ingest.parse.records import Outcome

STATUS = {status[0]: status for status in STATUSES}


def results(letters, **varying):
    """Each keyword gives that field's value for each letter."""
    return [
        Result(Outcome(STATUS[letter], f"m{n}"), n, 1)._replace(
            **{field: values[n] for field, values in varying.items()}
        )
        for n, letter in enumerate(letters)
    ]


@pytest.mark.parametrize(
    ("letters", "varying", "status", "flaky", "source"),
    [
        ("FFP", {}, "PASSED", True, 2),
        ("PPF", {}, "FAILED", False, 2),
        ("FS", {}, "FAILED", False, 0),
        ("PS", {}, "SKIPPED", False, 1),
        ("FX", {}, "XFAILED", False, 1),
        ("PF", {"report": (1, 2)}, "PASSED", True, 0),
        ("PF", {"report": (1, 2), "timestamp": (5, 5)}, "PASSED", True, 0),
        ("PF", {"report": (1, 2), "timestamp": (5, 6)}, "FAILED", False, 1),
        ("PFS", {"report": (1, 2, 3), "timestamp": (5, 6, None)}, "FAILED", False, 1),
        ("PF", {"timestamp": (6, 5)}, "PASSED", True, 0),
        ("FP", {"execution": (1, 2)}, "FAILED", False, 0),
        ("SPX", {"execution": (1, 2, 3)}, "PASSED", False, 1),
        ("PSX", {"rank": (0, 1, 2), "report": (0, 1, 2)}, "SKIPPED", False, 1),
        ("PX", {"rank": (0, 1), "report": (0, 1)}, "XFAILED", False, 1),
        ("XP", {"execution": (1, 2)}, "PASSED", False, 1),
        ("FEP", {"rank": (0, 1, 2), "report": (0, 1, 2)}, "ERROR", False, 1),
    ],
)
def test_the_deciding_result(letters, varying, status, flaky, source):
    verdict = decide(results(letters, **varying))
    assert (verdict.outcome.status, verdict.outcome.failed_first, verdict.source) == (status, flaky, source)


def test_a_teardown_error_keeps_the_message_of_the_failure():
    failure, error = Outcome("FAILED", "1 != 2"), Outcome("ERROR", 'failed on teardown with "x"')
    assert decide([Result(failure, 0, 1), Result(error, 1, 1)]).outcome[:2] == ("ERROR", "1 != 2")


def test_names_that_differ_only_in_an_address_are_not_retries():
    assert (
        decide([Result(Outcome("FAILED"), 0, 1), Result(Outcome("PASSED", spelling=1), 1, 1)]).outcome.status
        == "FAILED"
    )


ANY_RESULT = st.builds(
    Result,
    st.builds(Outcome, st.sampled_from(STATUSES), spelling=st.just(0), message=st.none(), detail=st.none()),
    st.just(0),
    st.integers(1, 2),
    st.just(0),
    st.none() | st.integers(0, 2),
    st.none(),
)


@given(st.lists(ANY_RESULT, min_size=1, max_size=6), st.randoms(use_true_random=False), st.booleans())
def test_the_order_of_reports_says_nothing_and_a_skip_hides_no_failure(found, dice, failed_elsewhere):
    found = [result._replace(report=number) for number, result in enumerate(found)]
    verdict = decide(found, failed_elsewhere).outcome
    assert decide(dice.sample(found, len(found)), failed_elsewhere).outcome == verdict
    assert verdict.status != "SKIPPED" or not any(result.outcome.status in RED for result in found)
    assert verdict.status == "PASSED" or not verdict.failed_first

"""From a test's results to its verdict. This is the only definition."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from parity.core.words import ERROR, FAILED, PASSED, RED, SKIPPED, XFAILED
from parity.ingest.parse.records import Outcome, clip

ACROSS_JOBS = (ERROR, FAILED, PASSED, XFAILED, SKIPPED)
_ACROSS_RANKS = (ERROR, FAILED, SKIPPED, XFAILED, PASSED)
_WHEN_ORDER_IS_UNKNOWN = (SKIPPED, XFAILED, FAILED, ERROR, PASSED)
# Previous test failed, skipping test_pool.PoolTest.test_c
_EARLIER_FAILURE = re.compile(r"\b(?:previous|earlier|prior|preceding) tests? (?:has |have )?failed", re.IGNORECASE)


class Result(NamedTuple):
    outcome: Outcome
    source: int  # where the store keeps it
    execution: int
    report: int = 0
    timestamp: int | None = None
    rank: int | None = None


def had_no_turn(outcome: Outcome) -> bool:
    """Returns whether it is a skip that only says that an earlier test failed, as `MultiProcContinuousTest`'s does."""
    return outcome.status == SKIPPED and bool(_EARLIER_FAILURE.search(outcome.message or ""))


def decide(results: Sequence[Result], failed_elsewhere: bool = False) -> Result:
    """Returns the deciding result, with `failed_first` set when it is a flaky pass. Each report's results are in file order.

    `failed_elsewhere`: a log, or an earlier execution of the shard, says that the test failed.
    """
    verdict = _of_jobs(results) if len(results) > 1 else results[0]
    flaky = verdict.outcome.status == PASSED and (verdict.outcome.failed_first or failed_elsewhere)
    return verdict._replace(outcome=verdict.outcome._replace(failed_first=flaky, spelling=0))


def _of_jobs(results: Sequence[Result]) -> Result:
    jobs = [
        _first_of(_ACROSS_RANKS, [_of_reports(rank) for rank in _grouped(job, lambda result: result.rank)])
        for job in _grouped(results, lambda result: result.execution)
    ]
    return _first_of(ACROSS_JOBS, jobs)


def _of_reports(results: list[Result]) -> Result:
    reports = [
        _first_of(ACROSS_JOBS, [_of_retries(_in_time(own)) for own in _grouped(report, lambda r: r.outcome.spelling)])
        for report in _grouped(results, lambda result: result.report)
    ]
    reports.sort(key=lambda result: _WHEN_ORDER_IS_UNKNOWN.index(result.outcome.status))
    # A report without a timestamp goes last if it passed, else first, and leaves the others in their order.
    return _of_retries(sorted(reports, key=_time_or_guess))


def _time_or_guess(result: Result) -> float:
    if result.timestamp is not None:
        return result.timestamp
    return math.inf if result.outcome.status == PASSED else -math.inf


def _in_time(results: list[Result]) -> list[Result]:
    if any(result.timestamp is None for result in results):
        return results
    return sorted(results, key=lambda result: result.timestamp or 0)


def _of_retries(tries: list[Result]) -> Result:
    failed = any(result.outcome.status in RED for result in tries)
    failed_first = failed or any(result.outcome.failed_first for result in tries)
    tries = [result for result in tries if not had_no_turn(result.outcome)] or tries
    *before, last = [result for result in tries if not (failed and result.outcome.status == SKIPPED)]
    outcome = last.outcome._replace(failed_first=failed_first)
    if outcome.status == ERROR and before and before[-1].outcome.status == FAILED:
        failure, error = before[-1].outcome, outcome.message or ""
        if "teardown" in error.lower():
            outcome = outcome._replace(message=failure.message, detail=failure.detail)
        elif before[-1].report == last.report and "setup" not in error.lower() and failure.message != error:
            outcome = outcome._replace(message=clip(f"{failure.message or ''}\n{error}".strip()))
    return last._replace(outcome=outcome)


def _first_of(order: tuple[str, ...], results: list[Result]) -> Result:
    # Of two skips, one that had no turn speaks: the test might have passed there.
    first = min(results, key=lambda result: (order.index(result.outcome.status), not had_no_turn(result.outcome)))
    failed_first = any(result.outcome.failed_first for result in results)
    return first._replace(outcome=first.outcome._replace(failed_first=failed_first))


def _grouped(results: Iterable[Result], key: Callable[[Result], Hashable]) -> list[list[Result]]:
    groups: dict[Hashable, list[Result]] = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return list(groups.values())

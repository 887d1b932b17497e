"""The issues that skip messages cite, and which of the DISABLED ones could be closed."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache

from parity.core.identity import verdict_config
from parity.core.words import plural
from parity.queries.connection import Row, rows, saved_rows
from parity.questions.scope import commits
from parity.questions.scope.lookup import Test

COLUMNS = (
    *("sha", "issue_url", "tests", "gaps", "lanes", "since_sha", "since_at_least", "age_days"),
    *("rerun_passes", "rerun_failures", "closable", "advice", "example"),
)
# What is read of the gaps in {}.
CITING = """
    select sha, lane, config, test_file, test_class, test_name, message, issue_url, since_sha, since_at_least
    from ({}) where issue_url is not null
"""
_DISABLED = "Test is disabled because an issue exists disabling it"
# for platform(s) rocm, xpu. If you're seeing this...
_PLATFORMS = re.compile(r" for platform\(s\) ([\w, ]+)")


def issues_of(db: sqlite3.Connection, gaps: Sequence[Row]) -> list[Row]:
    """Return a row for each issue that these gaps cite, those that could be closed first.

    Its record covers all of the commit's gaps that cite it, so that no filter can hide a failing test.
    """
    if not (listed := _by_issue(gaps)):
        return []
    sha = gaps[0]["sha"]
    every = _by_issue(rows(db, CITING.format("select * from gaps where sha = :sha"), sha=sha))
    history = _History(db, sha)
    found: list[Row] = []
    for url, own in listed.items():
        tests, lanes = set(map(Test.of, own)), ", ".join(sorted({gap["lane"] for gap in own}))
        size = {"tests": len(tests), "gaps": len(own), "lanes": lanes, "example": str(min(tests))}
        found.append({"sha": sha, "issue_url": url} | size | history.age(own) | history.record(every[url]))
    return sorted(found, key=lambda issue: (-issue["closable"], -issue["tests"], issue["issue_url"]))


class _History:
    """What other commits say of a commit's gaps."""

    def __init__(self, db: sqlite3.Connection, sha: str) -> None:
        self._sha = sha
        self._commit = cache(lambda each: commits.commit(db, each))
        self._reruns: dict[tuple[str, Test], list[Row]] = defaultdict(list)
        self._lanes_that_rerun = set()
        for rerun in saved_rows(db, "reruns_of_disabled_tests", sha=sha):
            config = verdict_config(rerun["config"], rerun["test_file"])
            self._reruns[config, Test.of(rerun)].append(rerun)
            self._lanes_that_rerun.add(rerun["lane"])

    def age(self, gaps: Sequence[Row]) -> Row:
        """Return the age of the oldest gap. Outside a branch's history there is none."""
        if not (dated := [gap for gap in gaps if gap["since_sha"]]):
            return dict.fromkeys(("since_sha", "since_at_least", "age_days"))
        oldest = min(dated, key=lambda gap: (self._commit(gap["since_sha"])["position"], -gap["since_at_least"]))
        age = self._time(self._sha) - self._time(oldest["since_sha"])
        return {"since_sha": oldest["since_sha"], "since_at_least": oldest["since_at_least"], "age_days": age.days}

    def _time(self, sha: str) -> datetime:
        return datetime.fromisoformat(self._commit(sha)["committed_at"])

    def record(self, gaps: Sequence[Row]) -> Row:
        reruns = {id(rerun): rerun for gap in gaps for rerun in self._reruns_of(gap)}.values()
        passes, failures = (sum(rerun[count] for rerun in reruns) for count in ("passes", "failures"))
        unproved = {Test.of(gap) for gap in gaps if not self._passed(gap)}
        others = sorted({platform for gap in gaps for platform in _platforms(gap["message"])} - {"rocm"})
        closable = False
        if not any(_DISABLED in gap["message"] for gap in gaps):
            advice = "a skip in the source cites it; nothing reruns those"
        elif failures:
            advice = f"failed {failures:,} of {plural(passes + failures, 'rerun')}"
        elif not passes:
            advice = "no rerun is stored"
        elif unproved:
            advice = f"passed {plural(passes, 'rerun')}, but {len(unproved):,} of its tests had none"
        elif others:
            advice = f"passed every rerun: take rocm off its platforms, and leave {', '.join(others)}"
        else:
            closable = True
            unchecked = ", ".join(sorted({gap["lane"] for gap in gaps} - self._lanes_that_rerun))
            advice = "could be closed: passed every rerun" + (f" (none is stored for {unchecked})" if unchecked else "")
        return {"rerun_passes": passes, "rerun_failures": failures, "closable": int(closable), "advice": advice}

    def _reruns_of(self, gap: Row) -> list[Row]:
        """Return its reruns on any lane. One from before the test became a gap was of an earlier problem."""
        began = self._commit(gap["since_sha"])["position"] if gap["since_sha"] and not gap["since_at_least"] else 0
        return [rerun for rerun in self._reruns[gap["config"], Test.of(gap)] if rerun["position"] >= began]

    def _passed(self, gap: Row) -> bool:
        """Return whether a rerun passed on its lane, or on any other if its own never reruns disabled tests."""
        lanes = {rerun["lane"] for rerun in self._reruns_of(gap) if rerun["passes"]}
        return gap["lane"] in lanes if gap["lane"] in self._lanes_that_rerun else bool(lanes)


def _by_issue(gaps: Iterable[Row]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for gap in gaps:
        found[gap["issue_url"]].append(gap)
    return found


def _platforms(message: str) -> list[str]:
    named = _PLATFORMS.search(message)
    return named[1].replace(",", " ").split() if named else []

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

COLUMNS = (
    *("sha", "issue_url", "tests", "gaps", "lanes", "since_sha", "since_at_least", "age_days"),
    *("rerun_passes", "rerun_failures", "closable", "advice", "example"),
)
_DISABLED = "Test is disabled because an issue exists disabling it"
# for platform(s) rocm, xpu. If you're seeing this...
_PLATFORMS = re.compile(r" for platform\(s\) ([\w, ]+)")

_Test = tuple[str, ...]


def issues_of(db: sqlite3.Connection, gaps: Sequence[Row]) -> list[Row]:
    """One row for each issue that these gaps cite, those that could be closed first.

    Its record covers all of the commit's gaps that cite it, so that no filter can hide a failing test.
    """
    if not (listed := _by_issue(gaps)):
        return []
    sha = gaps[0]["sha"]
    every = _by_issue(rows(db, "select * from gaps where sha = :sha and issue_url is not null", sha=sha))
    history = _History(db, sha)
    found = [
        {"sha": sha, "issue_url": url} | _size(own) | history.age(own) | history.record(every[url])
        for url, own in listed.items()
    ]
    found.sort(key=lambda issue: (-issue["closable"], -issue["tests"], issue["issue_url"]))
    return [{column: issue[column] for column in COLUMNS} for issue in found]


class _History:
    """What other commits say of a commit's gaps."""

    def __init__(self, db: sqlite3.Connection, sha: str) -> None:
        self._sha = sha
        self._commit = cache(lambda each: commits.commit(db, each))
        self._reruns: dict[_Test, list[Row]] = defaultdict(list)
        self._lanes_that_rerun = set()
        for rerun in saved_rows(db, "reruns_of_disabled_tests", sha=sha):
            config = verdict_config(rerun["config"], rerun["test_file"])
            self._reruns[config, *_name(rerun)].append(rerun)
            self._lanes_that_rerun.add(rerun["lane"])

    def age(self, gaps: Sequence[Row]) -> Row:
        """That of the oldest gap. Outside a branch's history there is none."""
        if not (dated := [gap for gap in gaps if gap["since_sha"]]):
            return dict.fromkeys(("since_sha", "since_at_least", "age_days"))
        oldest = min(dated, key=lambda gap: (self._commit(gap["since_sha"])["position"], -gap["since_at_least"]))
        start, end = (
            datetime.fromisoformat(self._commit(each)["committed_at"]) for each in (oldest["since_sha"], self._sha)
        )
        return {
            "since_sha": oldest["since_sha"],
            "since_at_least": oldest["since_at_least"],
            "age_days": (end - start).days,
        }

    def record(self, gaps: Sequence[Row]) -> Row:
        reruns = {id(rerun): rerun for gap in gaps for rerun in self._reruns_of(gap)}.values()
        passes, failures = (sum(rerun[count] for rerun in reruns) for count in ("passes", "failures"))
        unproved = {_name(gap) for gap in gaps if not self._passed(gap)}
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
        """On any lane. A rerun from before the test became a gap was of an earlier problem."""
        began = self._commit(gap["since_sha"])["position"] if gap["since_sha"] and not gap["since_at_least"] else 0
        return [rerun for rerun in self._reruns[gap["config"], *_name(gap)] if rerun["position"] >= began]

    def _passed(self, gap: Row) -> bool:
        """On its own lane. Some lanes never rerun disabled tests, so for those any other will do."""
        lanes = {rerun["lane"] for rerun in self._reruns_of(gap) if rerun["passes"]}
        return gap["lane"] in lanes if gap["lane"] in self._lanes_that_rerun else bool(lanes)


def _by_issue(gaps: Iterable[Row]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for gap in gaps:
        if gap["issue_url"]:
            found[gap["issue_url"]].append(gap)
    return found


def _size(gaps: Sequence[Row]) -> Row:
    return {
        "tests": len(set(map(_name, gaps))),
        "gaps": len(gaps),
        "lanes": ", ".join(sorted({gap["lane"] for gap in gaps})),
        "example": "::".join(filter(None, min(map(_name, gaps)))),
    }


def _name(row: Row) -> _Test:
    return row["test_file"], row["test_class"], row["test_name"]


def _platforms(message: str) -> list[str]:
    named = _PLATFORMS.search(message)
    return named[1].replace(",", " ").split() if named else []

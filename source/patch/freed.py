"""What the database knows of the tests that a site may free. The test runner is asked about all the others."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping

from parity.core.identity import bare_class
from parity.core.words import SKIPPED
from parity.queries.connection import Row
from parity.source.patch.trials import Name, Suite
from parity.source.python.modules import Library
from parity.source.pytorch.sites import Gap, Locator

_ON_ROCM = (
    "from verdicts where sha = :sha and (lane, config) in (select lane, config from _rocm_configs where sha = :sha)"
)


def suites_of(
    db: sqlite3.Connection, sha: str, library: Library, gaps: Mapping[str, Collection[Row]]
) -> dict[str, set[Suite]]:
    """Returns, for each site, the files of its gaps and those where it skips only tests that are no gaps."""
    found = {site: {Suite(gap["config"], gap["test_file"]) for gap in own} for site, own in gaps.items()}
    by_message, suspects = defaultdict(set), defaultdict(list)
    for site, own in gaps.items():
        for gap in own:
            by_message[gap["message"]].add(site)
    sql = f"select distinct config, test_file, test_class, test_name, message {_ON_ROCM} and status = :status"
    for config, test_file, test_class, test_name, message in db.execute(sql, {"sha": sha, "status": SKIPPED}):
        if any(Suite(config, test_file) not in found[site] for site in by_message.get(message, ())):
            suspects[test_file].append((config, Gap(test_class, test_name, message or "", "")))
    for test_file, skipped in suspects.items():
        locator = Locator(library, test_file)
        for config, test in skipped:
            if place := locator.site(test):
                site = f"{place.module.path}:{(place.shown or place.node).lineno}"
                found.get(site, set()).add(Suite(config, test_file))
        library.release_tests()
    return found


def ran_in_ci(db: sqlite3.Connection, sha: str, suite: Suite, lanes: Collection[str]) -> set[Name]:
    """Returns the tests that every one of these lanes ran, so that no skip of theirs holds them."""
    sql = f"""
        select lane, test_class, test_name {_ON_ROCM}
            and config = :config and test_file = :test_file and status in ('PASSED', 'FAILED', 'XFAILED')
    """
    ran = defaultdict(set)
    for lane, test_class, test_name in db.execute(sql, {"sha": sha, **suite._asdict()}):
        ran[bare_class(test_class), test_name].add(lane)
    return {name for name, own in ran.items() if own.issuperset(lanes)}

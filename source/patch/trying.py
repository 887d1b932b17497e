"""Try each lift on every test that it frees, alone and then with its file's others, and leave those that fail."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations

from parity.core.identity import bare_class
from parity.core.progress import Progress
from parity.core.words import SKIPPED, plural
from parity.queries.database import now, transaction
from parity.source.patch.editing import Unliftable
from parity.source.patch.patches import Lift, Patcher
from parity.source.patch.trials import Machine, Name, Outcome, Record, Scratch, Suite, Test, Trait
from parity.source.python.modules import Library
from parity.source.pytorch.sites import Gap, Locator, Site

_MOST_TRAITS = 3  # more would only spell out the failing case's name
_ON_ROCM = (
    "from verdicts where sha = :sha and (lane, config) in (select lane, config from _rocm_configs where sha = :sha)"
)


def try_lifts(
    db: sqlite3.Connection, sha: str, copy: Scratch, patcher: Patcher, lifts: Sequence[Lift], progress: Progress
) -> None:
    """Stores what each lift's tests did, and notes in the lift why it is left, if they did not always pass."""
    times = copy.runs.times
    progress.tell(f"running {plural(len(lifts), 'site')} {plural(times, 'time')} each, on {copy.machine.hardware}")
    progress.step("copying the source", 0, 0)
    copy.fill()
    progress.step("checking that the skips fire on this machine", 0, 0)
    _find_suites(db, sha, copy.library, lifts)
    suites = sorted({suite for lift in lifts for suite in lift.suites})
    skipped = {Test.of(gap) for lift in lifts for gap in lift.gaps if gap["status"] == SKIPPED}
    free: set[Test] = set()
    for suite in suites:
        lanes = {gap["lane"] for lift in lifts if suite in lift.suites for gap in lift.gaps}
        free |= copy.survey(suite, skipped, _ran_in_ci(db, sha, suite, lanes))
    for number, lift in enumerate(lifts):
        if free.issuperset(lift.tests):
            lift.left = "not tried: it does not skip its tests on this machine, so they cannot speak for it"
            continue

        def step(done: int, before: int = number * times, site: Site = lift.site) -> None:
            progress.step(str(site), before + done, len(lifts) * times)

        lift.records = copy.run(patcher.lifted([lift]), lift.suites, set(lift.tests), step)
        _store_trial(db, sha, lift.site, copy.machine, lift.records)
        lift.left = _failure(lift.records)
        lift.failures_share = _shared_by_failures(copy, lift.records)
        ending = "did not always pass" if lift.left else f"passed {times}/{times} runs"
        progress.tell(f"[{number + 1}/{len(lifts)}] {lift.site}: {ending}")
    progress.step("trying the sites together", 0, 0)
    for suite in suites:
        _try_together(copy, patcher, suite, [lift for lift in lifts if suite in lift.suites and not lift.left])


def _try_together(copy: Scratch, patcher: Patcher, suite: Suite, lifts: Sequence[Lift]) -> None:
    """Runs the tests behind two skips, which run only when both are lifted. If one fails, the later site is left."""

    def failure(together: Sequence[Lift]) -> str | None:
        if len(together) < 2:
            return None
        try:
            files = patcher.lifted(together)
        except Unliftable as why:
            return str(why)
        tried = {test for lift in together for test in lift.records}
        return _failure(copy.run(files, [suite], (), lambda _: None, tried))

    if failure(lifts):
        for count, lift in enumerate(lifts, 1):
            if why := failure([each for each in lifts[:count] if not each.left]):
                lift.left = f"together with the file's other sites, {why}"


def _find_suites(db: sqlite3.Connection, sha: str, library: Library, lifts: Sequence[Lift]) -> None:
    """Gives each lift the files of its gaps, and those where it skips only tests that are no gaps."""
    by_site = {str(lift.site): lift for lift in lifts}
    by_message, suspects = defaultdict(set), defaultdict(list)
    for site, lift in by_site.items():
        for gap in lift.gaps:
            lift.suites.add(Suite(gap["config"], gap["test_file"]))
            by_message[gap["message"]].add(site)
    sql = f"select distinct config, test_file, test_class, test_name, message {_ON_ROCM} and status = :status"
    for config, test_file, test_class, test_name, message in db.execute(sql, {"sha": sha, "status": SKIPPED}):
        if any(Suite(config, test_file) not in by_site[site].suites for site in by_message.get(message, ())):
            suspects[test_file].append((config, Gap(test_class, test_name, message or "", "")))
    for test_file, skipped in suspects.items():
        locator = Locator(library, test_file)
        for config, test in skipped:
            if found := by_site.get(str(locator.site(test))):
                found.suites.add(Suite(config, test_file))
        library.release_tests()


def _ran_in_ci(db: sqlite3.Connection, sha: str, suite: Suite, lanes: Collection[str]) -> set[Name]:
    """Returns the tests that every one of these lanes ran, so that no skip of theirs holds them."""
    sql = f"""
        select lane, test_class, test_name {_ON_ROCM}
            and config = :config and test_file = :test_file and status in ('PASSED', 'FAILED', 'XFAILED')
    """
    ran = defaultdict(set)
    for lane, test_class, test_name in db.execute(sql, {"sha": sha, **suite._asdict()}):
        ran[bare_class(test_class), test_name].add(lane)
    return {name for name, own in ran.items() if own.issuperset(lanes)}


def _shared_by_failures(copy: Scratch, records: Mapping[Test, Record]) -> tuple[Trait, ...]:
    """Returns the traits to which the skip can shrink. A case that did not run might fail too, so then there are none."""
    if any(record.outcome == Outcome.NOT_RUN for record in records.values()):
        return ()
    passed, failed = [], []
    for test, record in records.items():
        if record.outcome == Outcome.PASSED:
            passed.append(copy.traits[test])
        elif record.outcome != Outcome.SKIPPED:
            failed.append(copy.traits.get(test, frozenset()))
    return shared(failed, passed)


def shared(failed: Collection[frozenset[Trait]], passed: Collection[frozenset[Trait]]) -> tuple[Trait, ...]:
    """Returns the fewest traits that every failed case has, and no passed case has all of. It is empty if there are none."""
    if not failed or not passed:
        return ()
    common = sorted(frozenset.intersection(*failed))
    choices = (each for size in range(1, _MOST_TRAITS + 1) for each in combinations(common, size))
    return next((each for each in choices if not any(traits.issuperset(each) for traits in passed)), ())


def _failure(records: Mapping[Test, Record]) -> str | None:
    bad = [(test, record) for test, record in records.items() if record.outcome != Outcome.PASSED]
    if not bad:
        return None
    test, record = min(bad, key=lambda each: each[1].outcome == Outcome.NOT_RUN)
    first_line = (record.message or "").strip().partition("\n")[0][:200]
    more = f", and {plural(len(bad) - 1, 'more test')} did not pass" if bad[1:] else ""
    ending = record.outcome.replace("_", " ")
    return f"{test.test_name} {ending}, {record.passes}/{record.runs} runs passed{f' ({first_line})' if first_line else ''}{more}"


def _store_trial(
    db: sqlite3.Connection, sha: str, site: Site, machine: Machine, records: Mapping[Test, Record]
) -> None:
    with transaction(db):
        sql = "insert into _trials (sha, path, line, ran_at, hardware, rocm_version, torch_version) values (?, ?, ?, ?, ?, ?, ?)"
        trial_id = db.execute(sql, (sha, site.path, site.line, now(), *machine)).lastrowid
        sql = """
            insert into _trial_tests (trial_id, config, test_file, test_class, test_name, outcome, passes, runs, message)
            values (?, ?, ?, ?, ?, ?, ?, ?, ?)
        """
        db.executemany(sql, [(trial_id, *test, *record) for test, record in records.items()])

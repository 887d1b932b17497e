"""From the sites that a user chose to a patch, tried first if they asked."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from parity.core.errors import NotFound, ParityError
from parity.core.progress import Progress
from parity.core.words import SKIPPED, plural, short
from parity.ingest.rules import rules_in_force
from parity.queries.connection import Row, rows
from parity.queries.database import now, transaction
from parity.questions.gaps.unskip import is_in_file
from parity.questions.scope.scopes import Scope
from parity.source.blaming import Blame
from parity.source.checkout import Checkout
from parity.source.patch.claims import has_rocm_gpu, lanes_tried, still_cited
from parity.source.patch.consent import Consent
from parity.source.patch.editing import Unliftable
from parity.source.patch.freed import ran_in_ci, suites_of
from parity.source.patch.narrowing import Trait, shared
from parity.source.patch.patches import Patcher
from parity.source.patch.trials import Machine, Outcome, Record, Scratch, Suite, Test, scratch
from parity.source.python.modules import Library
from parity.source.pytorch.sites import Gap, Locator, Site


class Runs(NamedTuple):
    times: int
    python: str
    timeout: float
    without_gpu: bool = False


@dataclass
class Lift:
    """One line to lift, which may hold several sites. `left` says why it stays out of the patch."""

    sites: set[Site] = field(default_factory=set)
    gaps: list[Row] = field(default_factory=list)
    records: dict[Test, Record] = field(default_factory=dict)
    left: str | None = None
    failures_share: tuple[Trait, ...] = ()  # and the cases that passed lack
    only_for: frozenset[str] = frozenset()  # the architectures that leave it, unless it goes whole
    behind: set[str] = field(default_factory=set)  # other skips of its tests, which the patch does not lift

    @property
    def site(self) -> Site:
        return min(self.sites, key=lambda site: site.span)

    @property
    def tests(self) -> list[Test]:
        return sorted(set(map(_test_of, self.gaps)))


class Unskipped(NamedTuple):
    lifts: list[Lift]
    patch: bytes
    machine: Machine | None
    lanes: list[str]  # that the trial speaks for
    issues: dict[str, bool]  # that the closed gaps cite, and whether the patch leaves nothing of each


def unskip(
    db: sqlite3.Connection,
    scope: Scope,
    checkout: Checkout,
    blame: Blame,
    places: Sequence[tuple[str, int]],
    file: str | None,
    runs: Runs | None,
    progress: Progress,
) -> Unskipped:
    gaps = rows(db, "select * from gaps where sha = :sha", sha=scope.sha)
    lifts = _chosen(_lifts(gaps, blame), scope, places, file)
    patcher = Patcher(checkout)

    def plan(machine: Machine | None) -> None:
        consent = Consent(rules_in_force(db).aliases, scope.asked, bool(places), machine)
        for done, lift in enumerate(lifts):
            progress.step("lifting sites", done, len(lifts))
            _plan(lift, patcher, consent)

    if not runs:
        plan(None)
    machine = _try(db, scope.sha, checkout, patcher, lifts, runs, plan, progress) if runs else None
    files: dict[str, bytes] = {}
    for path in dict.fromkeys(lift.site.path for lift in lifts):
        own = [lift for lift in lifts if lift.site.path == path and not lift.left]
        try:
            files |= patcher.lifted(site for lift in own for site in lift.sites)
        except Unliftable:
            for lift in own:
                lift.left = "cannot be lifted together with the file's other sites: choose fewer with --site"
    _find_skips_behind(Library(checkout), lifts)
    lanes = lanes_tried(db, machine, (gap["lane"] for lift in lifts for gap in lift.gaps)) if machine else []
    issues = _issues(gaps, blame, lifts, lanes)
    issues |= dict.fromkeys(still_cited(checkout, files, [url for url in issues if issues[url]]), False)
    return Unskipped(lifts, patcher.diff(files), machine, lanes, issues)


def _plan(lift: Lift, patcher: Patcher, consent: Consent) -> None:
    """Settles whether the site is lifted, and for which architectures. Gaps of the others are not the lift's."""
    try:
        verdict = consent.verdict(patcher.reads(lift.sites), lift.gaps)
        lift.left = verdict.left
        if not lift.left:
            patcher.only_for |= dict.fromkeys(lift.sites, verdict.only_for)
            patcher.lifted(lift.sites)
            lift.only_for = verdict.only_for
            lift.gaps = [gap for gap in lift.gaps if gap["lane"] not in verdict.kept_lanes]
    except Unliftable as why:
        lift.left = f"cannot be lifted safely: {why}"


def _find_skips_behind(library: Library, lifts: Sequence[Lift]) -> None:
    lifted = {str(lift.site) for lift in lifts if not lift.left}
    by_file = defaultdict(list)
    for lift in lifts:
        for test in lift.tests:
            by_file[test.test_file].append((lift, test))
    for test_file, own in by_file.items():
        locator = Locator(library, test_file)
        for lift, test in own:
            places = locator.sure_skips(test.test_class, test.test_name)
            lines = {f"{each.module.path}:{(each.shown or each.node).lineno}" for each in places}
            lift.behind |= lines - lifted - {str(lift.site)}
        library.release_tests()


def _site_of(gap: Row, blame: Blame) -> Site | None:
    return blame.sites.get(
        (gap["test_file"], Gap(gap["test_class"], gap["test_name"], gap["message"] or "", gap["cause"] or ""))
    )


def _test_of(gap: Row) -> Test:
    return Test(*(gap[key] for key in Test._fields))


def _lifts(gaps: Sequence[Row], blame: Blame) -> dict[tuple[str, int], Lift]:
    """Each has its gaps on every lane and config, since lifting it frees them all."""
    found: dict[tuple[str, int], Lift] = defaultdict(Lift)
    for gap in gaps:
        if site := _site_of(gap, blame):
            found[site.path, site.line].sites.add(site)
            found[site.path, site.line].gaps.append(gap)
    return dict(sorted(found.items()))


def _chosen(
    lifts: Mapping[tuple[str, int], Lift], scope: Scope, places: Sequence[tuple[str, int]], file: str | None
) -> list[Lift]:
    advice = f"List the sites with: parity fixes {short(scope.sha)} --by site"
    for path, line in places:
        if (path, line) not in lifts:
            near = sorted((each for own, each in lifts if own == path), key=lambda each: abs(each - line))[:1]
            hint = f"The nearest is {path}:{near[0]}. " if near else ""
            raise NotFound(f"{path}:{line} is not the site of a gap on {short(scope.sha)}. {hint}{advice}")

    def is_asked_for(gap: Row, path: str) -> bool:
        in_file = not file or is_in_file(gap["test_file"], file) or fnmatchcase(path, file)
        return in_file and gap["lane"] in scope.lanes and (not scope.configs or gap["config"] in scope.configs)

    found = [
        lift
        for place, lift in lifts.items()
        if (not places or place in places) and any(is_asked_for(gap, place[0]) for gap in lift.gaps)
    ]
    if not found and (places or file):
        raise NotFound(
            f"no gap with a site on {short(scope.sha)} fits all of --site, --file, --lane and --config. {advice}"
        )
    return found


def _try(
    db: sqlite3.Connection,
    sha: str,
    checkout: Checkout,
    patcher: Patcher,
    lifts: list[Lift],
    runs: Runs,
    plan: Callable[[Machine], None],
    progress: Progress,
) -> Machine:
    with scratch(checkout, runs.python, runs.timeout) as copy:
        machine = copy.machine()
        if not runs.without_gpu and not has_rocm_gpu(machine):
            raise ParityError(
                f"{runs.python} finds no ROCm GPU (torch {machine.torch_version}, on {machine.hardware}), so nothing "
                "was run. Give --python one that does, or add --without-gpu for runs that count for no lane."
            )
        plan(machine)
        lifts = [lift for lift in lifts if not lift.left]
        progress.tell(f"running {plural(len(lifts), 'site')} {plural(runs.times, 'time')} each, on {machine.hardware}")
        progress.step("copying the source", 0, 0)
        copy.fill()
        progress.step("checking that the skips fire on this machine", 0, 0)
        suites = suites_of(db, sha, Library(checkout), {str(lift.site): lift.gaps for lift in lifts})
        skipped = {_test_of(gap) for lift in lifts for gap in lift.gaps if gap["status"] == SKIPPED}
        free: set[Test] = set()
        for suite in sorted(set().union(*suites.values())):
            lanes = {gap["lane"] for lift in lifts if suite in suites[str(lift.site)] for gap in lift.gaps}
            free |= copy.survey(suite, skipped, ran_in_ci(db, sha, suite, lanes))
        for number, lift in enumerate(lifts):
            if free.issuperset(lift.tests):
                lift.left = "not tried: it does not skip its tests on this machine, so they cannot speak for it"
                continue

            def step(done: int, before: int = number * runs.times, site: Site = lift.site) -> None:
                progress.step(str(site), before + done, len(lifts) * runs.times)

            lift.records = copy.run(
                patcher.lifted(lift.sites), suites[str(lift.site)], set(lift.tests), runs.times, step
            )
            _store_trial(db, sha, lift.site, machine, lift.records)
            lift.left = _failure(lift.records)
            lift.failures_share = _shared_by_failures(copy, lift.records)
            ending = "did not always pass" if lift.left else f"passed {runs.times}/{runs.times} runs"
            progress.tell(f"[{number + 1}/{len(lifts)}] {lift.site}: {ending}")
        progress.step("trying the sites together", 0, 0)
        _try_together(copy, patcher, [lift for lift in lifts if not lift.left], suites, runs.times)
    return machine


def _try_together(
    copy: Scratch, patcher: Patcher, lifts: Sequence[Lift], suites: Mapping[str, set[Suite]], times: int
) -> None:
    """A test behind two skips runs only when both are lifted. If it fails, the later site is left."""

    def failure(suite: Suite, together: Sequence[Lift]) -> str | None:
        if len(together) < 2:
            return None
        try:
            files = patcher.lifted(site for lift in together for site in lift.sites)
        except Unliftable as why:
            return str(why)
        tried = {test for lift in together for test in lift.records}
        return _failure(copy.run(files, [suite], (), times, lambda _: None, tried))

    for suite in sorted(set().union(*suites.values())):
        own = [lift for lift in lifts if suite in suites[str(lift.site)] and not lift.left]
        if failure(suite, own):
            for count, lift in enumerate(own, 1):
                if why := failure(suite, [each for each in own[:count] if not each.left]):
                    lift.left = f"together with the file's other sites, {why}"


def _shared_by_failures(copy: Scratch, records: Mapping[Test, Record]) -> tuple[Trait, ...]:
    """A case that did not run might fail too, so then nothing is said."""
    if any(record.outcome == Outcome.NOT_RUN for record in records.values()):
        return ()
    passed, failed = [], []
    for test, record in records.items():
        if record.outcome == Outcome.PASSED:
            passed.append(copy.traits[test])
        elif record.outcome != Outcome.SKIPPED:
            failed.append(copy.traits.get(test, frozenset()))
    return shared(failed, passed)


def _failure(records: Mapping[Test, Record]) -> str | None:
    bad = [(test, record) for test, record in records.items() if record.outcome != Outcome.PASSED]
    if not bad:
        return None
    test, record = min(bad, key=lambda each: each[1].outcome == Outcome.NOT_RUN)
    first_line = (record.message or "").strip().partition("\n")[0][:200]
    more = f", and {plural(len(bad) - 1, 'more test')} did not pass" if bad[1:] else ""
    ending = record.outcome.replace("_", " ")
    return f"{test.test_name} {ending}, {record.passes}/{record.runs} runs passed{f' ({first_line})' if first_line else ''}{more}"


def _issues(gaps: Sequence[Row], blame: Blame, lifts: Sequence[Lift], lanes: Sequence[str]) -> dict[str, bool]:
    closed = {id(gap) for lift in lifts if not lift.left for gap in lift.gaps if gap["lane"] in lanes}
    citing = defaultdict(list)
    for gap in gaps:
        site = _site_of(gap, blame)
        for url in set(filter(None, (gap["issue_url"], site.issue_url if site else None))):
            citing[url].append(id(gap) in closed)
    return {url: all(own) for url, own in sorted(citing.items()) if any(own)}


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

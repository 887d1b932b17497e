"""From the sites that a user chose to a patch, tried first if they asked."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from fnmatch import fnmatchcase
from typing import NamedTuple

from parity.core.errors import NotFound
from parity.core.progress import Progress
from parity.core.words import short
from parity.ingest.rules import rules_in_force
from parity.queries.connection import Row, rows
from parity.questions.gaps.unskip import is_in_file
from parity.questions.scope.scopes import Scope
from parity.source.blaming import Blame
from parity.source.checkout import Checkout
from parity.source.patch.claims import lanes_tried, still_cited
from parity.source.patch.consent import Consent
from parity.source.patch.editing import Unliftable
from parity.source.patch.patches import Lift, Patcher
from parity.source.patch.trials import Machine, Runs, scratch
from parity.source.patch.trying import try_lifts
from parity.source.python.modules import Library
from parity.source.pytorch.sites import Gap, Locator, Site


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
    with scratch(checkout, runs) if runs else nullcontext() as copy:
        machine = copy.machine if copy else None
        tried_on = machine.architectures if machine else frozenset()
        consent = Consent(rules_in_force(db).aliases, scope.asked, bool(places), tried_on)
        for done, lift in enumerate(lifts):
            progress.step("lifting sites", done, len(lifts))
            consent.settle(lift, patcher)
        if copy:
            try_lifts(db, scope.sha, copy, patcher, [lift for lift in lifts if not lift.left], progress)
    files: dict[str, bytes] = {}
    for path in dict.fromkeys(lift.site.path for lift in lifts):
        own = [lift for lift in lifts if lift.site.path == path and not lift.left]
        try:
            files |= patcher.lifted(own)
        except Unliftable:
            for lift in own:
                lift.left = "cannot be lifted together with the file's other sites: choose fewer with --site"
    _find_skips_behind(Library(checkout), lifts)
    lanes = lanes_tried(db, machine, (gap["lane"] for lift in lifts for gap in lift.gaps)) if machine else []
    issues = _issues(gaps, blame, lifts, lanes)
    issues |= dict.fromkeys(still_cited(checkout, files, [url for url in issues if issues[url]]), False)
    return Unskipped(lifts, patcher.diff(files), machine, lanes, issues)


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
            lift.behind |= set(map(str, places)) - lifted - {str(lift.site)}
        library.release_tests()


def _site_of(gap: Row, blame: Blame) -> Site | None:
    return blame.sites.get(
        (gap["test_file"], Gap(gap["test_class"], gap["test_name"], gap["message"] or "", gap["cause"] or ""))
    )


def _lifts(gaps: Sequence[Row], blame: Blame) -> dict[tuple[str, int], Lift]:
    """Returns a lift for each line. Each has its gaps on every lane and config, since lifting it frees them all."""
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


def _issues(gaps: Sequence[Row], blame: Blame, lifts: Sequence[Lift], lanes: Sequence[str]) -> dict[str, bool]:
    closed = {id(gap) for lift in lifts if not lift.left for gap in lift.gaps if gap["lane"] in lanes}
    citing = defaultdict(list)
    for gap in gaps:
        site = _site_of(gap, blame)
        for url in set(filter(None, (gap["issue_url"], site.issue_url if site else None))):
            citing[url].append(id(gap) in closed)
    return {url: all(own) for url, own in sorted(citing.items()) if any(own)}

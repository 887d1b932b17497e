"""Turn what was typed into the commit, lanes, configs and base of a question. Commands, pages and Python all choose here.

A question declares what it needs, and `choose` refuses whatever would give an empty answer that looks like good news:

    scope = choose(db, GAPS, "latest@mi350", configs=["default"])
    scope = choose(db, DIFF, "latest", base="latest~7d")

`notices.of_scope` returns what must be said beside an answer about the scope.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from parity.core.errors import NotFound, ParityError, Unanswerable
from parity.core.words import CUDA, short
from parity.questions.scope import commits, missing_lanes, neighbours, pairings
from parity.questions.scope.commits import Side
from parity.questions.scope.pairings import Pairing

Commit = str | int | None  # any name that a command takes, a PR's number, or None for `latest`
Names = str | Iterable[str] | None  # one lane or config, several, or None for all
_TRUNK_LANE = "mi350"  # the ROCm lane that runs on every commit


class Needs(NamedTuple):
    """What a question needs of its scope."""

    results: bool = True  # the commit has the lanes and configs asked for. Otherwise any commit or job may have them
    tests: bool = True  # the commit was not pruned
    cuda: bool = False  # each lane can be compared with CUDA
    one_lane: bool = False
    base: bool = False  # a second commit, which is compared lane by lane
    partial: bool = False  # one of the lanes and configs asked for is enough, and each lane is paired for a report
    sound: bool = True  # with no commit named, `latest`. Otherwise the newest commit, sound or not
    finished: bool = False  # without `sound`: the newest on which the lanes have finished


GAPS = Needs(cuda=True)
RESULTS = Needs()
ONE_LANE = Needs(one_lane=True, tests=False)
LISTING = Needs(results=False, tests=False)  # jobs, losses, and any page that shows a whole commit
HISTORY = Needs(results=False, tests=False, sound=False)  # the commit only ends a period
FAILURES = Needs(sound=False, finished=True)
REPORT = Needs(partial=True, tests=False)
DIFF = Needs(base=True, tests=False)
SINCE = Needs(base=True)
LEDGER = Needs(base=True, one_lane=True)


class Scope(NamedTuple):
    sha: str
    lanes: list[str]  # without `needs.results`, only those asked for, so empty for all
    configs: list[str]  # empty for all
    name: str = ""  # what the commit was called
    lanes_asked: bool = True
    needs: Needs = GAPS
    base: Side | None = None
    base_name: str = ""
    pairings: Sequence[Pairing] = ()  # each lane with its base, under `needs.base` or `needs.partial`
    absent: Sequence[str] = ()  # the lanes asked for that the commit lacks, under `needs.partial`

    @property
    def asked(self) -> list[str]:
        """Return the lanes that were named, whether or not the commit has them."""
        return [*self.lanes, *self.absent] if self.lanes_asked else []

    @property
    def sides(self) -> list[Side]:
        return [Side(self.sha, lane) for lane in self.lanes]

    @property
    def side(self) -> Side:
        """Return the only side of a question about one lane."""
        (side,) = self.sides
        return side


def choose(
    db: sqlite3.Connection,
    needs: Needs,
    commit: Commit = None,
    lanes: Names = None,
    configs: Names = None,
    base: Commit = None,
    pr: int | None = None,
) -> Scope:
    """Return the scope that these arguments name, or raise a ParityError that says what is wrong with one.

    `commit` and `base` are COMMIT or COMMIT@lane. A base may be @lane, of the same commit. `pr` stands for both.
    """
    commit, base = (None if each is None else name_of(each) for each in (commit, base))
    lanes, configs = commits.lane_names(db, listed(lanes)), commits.config_names(db, listed(configs))
    if needs.base:
        return _with_base(db, needs, commit, lanes, configs, base, pr)

    name, at, own = name_of(commit).partition("@")
    if at:
        own = commits.lane_name(db, own)
        if others := [lane for lane in lanes if lane != own]:
            raise ParityError(f"{commit} and --lane {others[0]} name different lanes. Give one.")
        lanes = [own]
    stored = lanes if needs.results else commits.lanes_with_results(db, lanes)
    if commit is None and not needs.sound:
        name = (needs.finished and commits.newest_finished(db, stored)) or commits.newest(db, stored)
    scope = Scope(commits.resolve(db, name, stored), lanes, configs, name, bool(lanes), needs)
    if needs.tests:
        commits.need_details(db, scope.sha)
    if not needs.results:
        commits.need_known_configs(db, configs)
        return scope
    return _for_a_report(db, scope, base) if needs.partial else _with_results(db, scope)


def name_of(commit: Commit) -> str:
    return f"pr/{commit}" if isinstance(commit, int) else "latest" if commit is None else str(commit)


def listed(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def recent(db: sqlite3.Connection, needs: Needs, lanes: Sequence[str], count: int) -> list[Scope]:
    """Return the scopes of the last few commits that are sound for each lane, or for all their own, else of `latest`."""
    found = []
    for own in [[commits.lane_name(db, lane)] for lane in lanes] or [[]]:
        shas: list[str] = []
        before = None
        while len(shas) < count and (sha := commits.newest_sound(db, own, before)):
            shas.append(sha)
            before = commits.commit(db, sha)["position"] - 1
        found += [choose(db, needs, name, own) for name in shas or ["latest"]]
    return found


def default_lane(db: sqlite3.Connection, commit: str = "latest") -> str | None:
    """Return the lane to show where there is room for one: trunk's, else the one that ran the most configs. CUDA comes last."""
    side = commits.resolve_side(db, commit)
    sql = """
        select lane from configs where sha = ?1 group by lane
        order by lane in (select lane from _lanes_aside where sha = ?1), lane = 'cuda', lane != ?2, sum(tests > 0) desc, lane
        limit 1
    """
    found = db.execute(sql, (side.sha, _TRUNK_LANE)).fetchone()
    return side.lane or (found[0] if found else None)


def known_lanes(db: sqlite3.Connection) -> dict[str, str]:
    """Return every lane that the team has, CUDA last, with the commit that `latest` names for it."""
    sql = "select 1 from lanes where lane = ? and not personal"
    lanes = [lane for lane in commits.stored_lanes(db) if db.execute(sql, (lane,)).fetchone()]
    return {lane: commits.resolve(db, "latest", [lane]) for lane in lanes}


def _with_results(db: sqlite3.Connection, scope: Scope) -> Scope:
    """Return the scope with the lanes that can answer: all that were asked for, else all that there are."""
    sha, cuda = scope.sha, scope.needs.cuda
    chosen = commits.need_lanes(db, sha, scope.asked) or commits.usual_lanes(db, sha)
    if cuda and scope.asked == [CUDA]:
        raise ParityError("cuda is what the other lanes are measured against. Choose another lane.")
    view = "parity_summary" if cuda else "configs"
    stored = db.execute(f"select lane, config from {view} where sha = ?", (sha,)).fetchall()
    usable = [lane for lane in chosen if any(row[0] == lane for row in stored)]
    if not usable or set(scope.asked) - {CUDA} - set(usable):
        lack = "no lane that can be compared with cuda" if cuda else "no results"
        named = f" among {', '.join(lane for lane in chosen if lane not in usable)}" if scope.asked else ""
        step = missing_lanes.cause(db, sha) or "See what is stored with: parity commits"
        if not scope.asked and (aside := commits.lanes_aside(db, sha)):
            step = f"For the personal run beside it, give --lane {aside[0]}"
        raise Unanswerable(f"{short(sha)} has {lack}{named}. {step}")
    if scope.needs.one_lane:
        usable = scope.asked or [lane for lane in usable if lane != CUDA] or usable
        if len(usable) > 1:
            raise ParityError(f"{short(sha)} has several lanes. Give --lane one of: {', '.join(chosen)}.")
    have = sorted({config for lane, config in stored if lane in usable})
    if missing := [config for config in scope.configs if config not in have]:
        raise NotFound(f"{short(sha)} has no config {missing[0]}. Its configs are: {', '.join(have)}.")
    return scope._replace(lanes=usable)


def _for_a_report(db: sqlite3.Connection, scope: Scope, against: str | None) -> Scope:
    """Return the scope with each lane that ran paired with `against`, or else with the commit's own CUDA."""
    sha = scope.sha
    stored = commits.lanes_of(db, sha) if scope.asked else commits.usual_lanes(db, sha)
    present = [lane for lane in scope.asked if lane in stored]
    absent = [lane for lane in scope.asked if lane not in stored]
    if absent and not present:
        if sound := commits.newest_sound(db, absent[:1], branch=commits.branch_of(db, sha)):
            raise Unanswerable(missing_lanes.absence(db, sha, absent[0], sound))
        commits.need_lanes(db, sha, absent)
    if not stored:
        step = missing_lanes.cause(db, sha) or f"Run: parity ingest {short(sha)}"
        raise Unanswerable(f"{short(sha)} has no test results. {step}")
    base = None
    if against:
        base = commits.resolve_side(db, sha + against if against.startswith("@") else against, scope.asked)
        commits.need_details(db, base.sha)
    paired = pairings.with_baseline(db, sha, present, scope.configs, base)
    return scope._replace(lanes=present or stored, base=base, base_name=against or "", pairings=paired, absent=absent)


def _with_base(
    db: sqlite3.Connection,
    needs: Needs,
    commit: str | None,
    lanes: list[str],
    configs: list[str],
    base: str | None,
    pr: int | None,
) -> Scope:
    """Return the scope of a comparison, in which `base` is before and `commit` is after."""
    if pr is not None and not (base or commit):
        head = commits.head_of(db, pr)
        before, after = Side(neighbours.base_of(db, head, lanes)), Side(head["sha"])
    elif pr is None and base and commit:
        if base.startswith("@"):
            base = commit.partition("@")[0] + base
        named = [lane for name in (base, commit) if (lane := name.partition("@")[2]) and needs.one_lane]
        before, after = commits.resolve_pair(db, base, commit, lanes or named[:1])
    else:
        raise ParityError("a diff needs two commits, or else a PR. Give one or the other.")
    if needs.tests:
        commits.need_details(db, before.sha)
        commits.need_details(db, after.sha)
    paired = pairings.lane_by_lane(db, before, after, lanes, configs, needs.one_lane)
    asked = bool(lanes or before.lane or after.lane)
    own = list(dict.fromkeys(pairing.lane for pairing in paired))
    return Scope(after.sha, own, configs, commit or "", asked, needs, before, base or "", paired)

"""Pair each lane of a scope with the side that it is compared with."""

from __future__ import annotations

import shlex
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from parity.core.errors import NotFound, ParityError, Unanswerable
from parity.core.words import CUDA, HEADLINE_CONFIGS, short
from parity.questions.scope import commits, missing_lanes
from parity.questions.scope.commits import Side


@dataclass(frozen=True)
class Pairing:
    sha: str
    lane: str
    base: Side | None  # None: there is nothing to compare with
    configs: tuple[str, ...]  # that are compared, or without a base, counted
    only_here: tuple[str, ...] = ()
    only_base: tuple[str, ...] = ()
    subset: bool = False  # the lane runs part of the suite on purpose
    baseline: str | None = None  # the commit whose CUDA stands in for its own

    @property
    def side(self) -> Side:
        return Side(self.sha, self.lane)

    @property
    def own_configs(self) -> tuple[str, ...]:
        """Return the lane's, whether or not they are compared."""
        return self.configs + self.only_here

    @property
    def with_cuda(self) -> bool:
        """Return the base is the commit's own CUDA or its baseline's, so the stored summaries answer."""
        return self.base == Side(self.baseline or self.sha, CUDA)

    @property
    def labels(self) -> tuple[str, str]:
        """Return what the two sides are called in headings."""
        if self.base is None:
            return (CUDA, "baseline") if self.lane == CUDA else ("rocm", CUDA)
        if self.with_cuda:
            return "rocm", CUDA
        ours, theirs = sha8(self.sha), sha8(self.base.sha)
        if ours == theirs and self.sha != self.base.sha:
            ours, theirs = self.sha, self.base.sha
        return (ours, theirs) if self.lane == self.base.lane else (f"{self.lane}@{ours}", f"{self.base.lane}@{theirs}")

    @property
    def parameters(self) -> dict[str, str | None]:
        base_sha, base_lane = self.base or (None, None)
        return {"sha": self.sha, "lane": self.lane, "base_sha": base_sha, "base_lane": base_lane}


def sha8(sha: str) -> str:
    return sha if short(sha) == sha else sha[:8]


def config_order(config: str) -> tuple[int, str]:
    return (HEADLINE_CONFIGS.index(config) if config in HEADLINE_CONFIGS else len(HEADLINE_CONFIGS), config)


def with_baseline(
    db: sqlite3.Connection, sha: str, lanes: Sequence[str], configs: Sequence[str], against: Side | None
) -> list[Pairing]:
    """Return each of `lanes` (default: all) paired with `against`, else with CUDA. A lane that `against` lacks is left out."""
    stored = commits.usual_lanes(db, sha)
    others = [lane for lane in lanes or stored if lane != CUDA]
    has_cuda = commits.has_cuda(db, sha)
    if against or not others or not has_cuda:  # only the comparison with CUDA has a stored summary
        commits.need_details(db, sha)
    if against is None:
        base = commits.cuda_of(db, sha) if others and has_cuda else None
        bases = dict.fromkeys(others or [CUDA], base)
    else:
        bases = {**_bases(db, sha, list(lanes) or others or stored, against)}
    pairings = [_pairing(db, sha, lane, base, configs) for lane, base in bases.items()]
    if configs and not any(pairing.own_configs for pairing in pairings):
        have = sorted({config for pairing in pairings for config in commits.configs_of(db, pairing.side)})
        raise NotFound(f"{short(sha)} has no config {' or '.join(configs)}. Give --config one of: {', '.join(have)}.")
    return pairings


def lane_by_lane(
    db: sqlite3.Connection, a: Side, b: Side, lanes: Sequence[str], configs: Sequence[str], one_lane: bool = False
) -> list[Pairing]:
    """Return each lane of `b` paired with its lane of `a`. `one_lane` asks for exactly one, which is not CUDA unless named.

    With a lane on one side only, the other side is one of `lanes`, or else its only lane, or else that lane too.
    """
    if a.lane or b.lane:
        names = [(x, y) for x in _lanes(db, a, b, lanes) for y in _lanes(db, b, a, lanes)]
    else:
        names = [(lane, lane) for lane in _shared_lanes(db, a.sha, b.sha, lanes)]
        names = [pair for pair in names if lanes or not one_lane or CUDA not in pair]
    if unused := [lane for lane in lanes if not any(lane in pair for pair in names)]:
        raise ParityError(f"{a}, {b} and --lane {unused[0]} name different lanes. Leave out --lane.")
    if one_lane and len(names) != 1:
        have = f"share the lanes {', '.join(lane for lane, _ in names)}" if names else "share no lane beside cuda"
        raise ParityError(f"{a} and {b} {have}. Choose with --lane, or write COMMIT@lane.")
    paired = [_pairing(db, b.sha, y, Side(a.sha, x), configs) for x, y in names]
    if not one_lane and not any(pairing.configs for pairing in paired):  # a ledger names the side that lacks them
        sides = Side(a.sha, names[0][0]), paired[0].side
        have = "; ".join(f"{side} has {', '.join(sorted(commits.configs_of(db, side))) or 'none'}" for side in sides)
        raise Unanswerable(f"there is no config to compare ({have}). Check --config, or import with --config.")
    have_any = {config for pairing in paired for config in pairing.own_configs + pairing.only_base}
    if missing := [config for config in configs if config not in have_any]:
        raise NotFound(f"neither {a} nor {b} has a config {missing[0]}. Check --config.")
    return paired


def _shared_lanes(db: sqlite3.Connection, a: str, b: str, asked: Sequence[str]) -> list[str]:
    commits.need_lanes(db, a, asked)
    mine, theirs = commits.usual_lanes(db, a), commits.usual_lanes(db, b)
    if common := commits.need_lanes(db, b, asked) or [lane for lane in mine if lane in theirs]:
        return common
    if mine and theirs:
        step = f"Name the lanes: parity diff {shlex.join(map(str, (Side(a, mine[0]), Side(b, theirs[0]))))}"
    else:
        empty = b if mine else a
        step = missing_lanes.cause(db, empty) or f"Run: parity ingest {short(empty)}"
    raise Unanswerable(f"{short(a)} and {short(b)} share no lane. {step}")


def _lanes(db: sqlite3.Connection, side: Side, other: Side, asked: Sequence[str]) -> list[str]:
    if side.lane:
        return [side.lane]
    stored = commits.lanes_of(db, side.sha)
    return commits.need_lanes(db, side.sha, asked or (stored if len(stored) == 1 else [other.lane or ""]))


def _bases(db: sqlite3.Connection, sha: str, lanes: list[str], against: Side) -> dict[str, Side]:
    theirs = commits.lanes_of(db, against.sha)
    if against.lane or len(theirs) == 1:
        bases = dict.fromkeys(lanes, Side(against.sha, against.lane or theirs[0]))
    else:
        bases = {lane: Side(against.sha, lane) for lane in lanes if lane in theirs}
    if bases := {lane: base for lane, base in bases.items() if base != (sha, lane)}:
        return bases
    if against.sha == sha:
        raise ParityError(f"{against} cannot be compared with itself. Give --against another commit or lane.")
    example = f"--against {against}@{(theirs or [CUDA])[0]}"
    raise Unanswerable(f"{against} has no lane {' or '.join(lanes)}. Name one of its own, as in {example}")


def _pairing(db: sqlite3.Connection, sha: str, lane: str, base: Side | None, asked: Sequence[str]) -> Pairing:
    ours = commits.configs_of(db, Side(sha, lane))
    theirs = commits.configs_of(db, base) if base else ours

    def in_order(configs: set[str]) -> tuple[str, ...]:
        return tuple(sorted((config for config in configs if not asked or config in asked), key=config_order))

    subset = bool(db.execute("select 1 from _sides where sha = ? and lane = ? and subset", (sha, lane)).fetchone())
    configs = in_order(ours & theirs), in_order(ours - theirs), in_order(theirs - ours)
    return Pairing(sha, lane, base, *configs, subset, commits.commit(db, sha)["baseline_sha"])

"""The stretch of history that a digest covers: where it starts for each lane, and the lane's trend."""

from __future__ import annotations

import sqlite3
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from parity.errors import NotFound, ParityError
from parity.queries import moves
from parity.queries.choosing import commits
from parity.queries.choosing.baselines import baseline
from parity.queries.choosing.commits import Side
from parity.queries.connection import Row, rows
from parity.queries.figures import is_firm
from parity.words import POSITIONS_PER_SECOND, short

_TREND_SECONDS = 4 * moves.WEEK  # unless the period is longer
_TREND_POINTS = 20


class Point(NamedTuple):
    sha: str
    committed_at: str | None
    agree_pct: float
    agree_min_pct: float
    agree_max_pct: float


class Period:
    def __init__(self, db: sqlite3.Connection, commit: Row, since: str) -> None:
        """`since` is a length of time or a COMMIT."""
        self._db, self._commit, self._since = db, commit, since
        self._seconds: int | None = None
        with suppress(ValueError):
            self._seconds = int(commits.duration(since).total_seconds())
        if self._seconds is not None:
            self._start = commit["position"] and commits.position_before(commit["position"], self._seconds)
            return
        try:
            start = commits.commit(db, commits.resolve(db, since))
        except NotFound as error:
            raise NotFound(f"--since takes a length of time, such as 7d, or a stored commit: {error}") from None
        if start["sha"] == commit["sha"] or (start["position"] or 0) > (commit["position"] or float("inf")):
            raise ParityError(
                f"{short(start['sha'])} is not older than {short(commit['sha'])}. Give --since one that is."
            )
        self._start = start["position"]

    def includes(self, sha: str) -> bool:
        return bool(self._start and commits.commit(self._db, sha)["position"] > self._start)

    def start_of(self, side: Side) -> str | None:
        """The commit to compare a lane with. Not every lane runs, or is sound, on every commit."""
        db, lane = self._db, side.lane or ""
        if self._seconds is None:
            named = commits.resolve(db, self._since)
            if lane in commits.lanes_of(db, named):
                return named
            return baseline(db, named, [lane]) if self._start else None
        if move := moves.move(db, side.sha, lane, seconds=self._seconds):
            return str(move.before["sha"])
        oldest = (row["sha"] for row in self._history(side, self._start) if row["sound"] and row["sha"] != side.sha)
        return baseline(db, side.sha, [lane], self._seconds) or next(oldest, None)

    def soundness(self, side: Side, before: str) -> list[bool]:
        """Whether the lane was sound, on each commit after `before` on which it ran."""
        history = self._history(side, commits.commit(self._db, before)["position"])
        return [bool(row["sound"]) for row in history if row["sha"] != before]

    def trend(self, side: Side, before: str | None) -> list[Point]:
        """AGREE % on a sample of the lane's sound commits, oldest first, in the configs that the last one has."""
        if self._commit["kind"] == "pr":  # which is in no history, and may run part of the suite
            return []
        configs = moves.shared_configs(self._db, side, side)

        def is_comparable(sha: str) -> bool:
            return moves.shared_configs(self._db, side._replace(sha=sha), side) == configs

        ends = {sha: commits.commit(self._db, sha) for sha in (before, side.sha) if sha}
        chosen = {sha: commit for sha, commit in ends.items() if is_comparable(sha)}
        for stretch in self._stretches(side, before):
            if newest := next((row for row in reversed(stretch) if is_comparable(row["sha"])), None):
                chosen[newest["sha"]] = newest
        points = []
        for commit in sorted(chosen.values(), key=lambda commit: (commit["sha"] == side.sha, commit["position"] or 0)):
            figures = moves.figures_in(self._db, side._replace(sha=commit["sha"]), configs)
            agree, bounds = figures.agree_pct, figures.agree_range
            if agree is not None and bounds and is_firm(figures.sound, bounds):
                points.append(Point(commit["sha"], commit["committed_at"], agree, *bounds))
        return points

    def _stretches(self, side: Side, before: str | None) -> list[list[Row]]:
        """The sound commits that the trend covers, cut into equal lengths of time."""
        if not (end := commits.commit(self._db, side.sha)["position"]):
            return []
        start = end - _TREND_SECONDS * POSITIONS_PER_SECOND
        if before:
            start = min(start, commits.commit(self._db, before)["position"] or end)
        sound = [row for row in self._history(side, start) if row["sound"]]
        step = (end - sound[0]["position"]) // _TREND_POINTS + 1 if sound else 1
        return [list(stretch) for _, stretch in groupby(sound, lambda row: (end - row["position"]) // step)]

    def _history(self, side: Side, start: int | None) -> list[Row]:
        """The commits that have the lane, from a position up to the side's own."""
        sql = """
            select c.sha, c.committed_at, c.position, l.sound
            from commits c cross join lanes l on l.sha = c.sha and l.lane = :lane
            where c.branch = :branch and c.position between :start and :position and c.ingested_at is not null
            order by c.position
        """
        return rows(self._db, sql, lane=side.lane, start=start, **commits.commit(self._db, side.sha))

"""The stretch of history that a digest covers: where it starts for each lane, and the lane's trend."""

from __future__ import annotations

import sqlite3
from contextlib import suppress

from parity.core.errors import NotFound, ParityError
from parity.core.words import POSITIONS_PER_SECOND, short
from parity.queries.connection import Row, rows
from parity.questions import moves
from parity.questions.report.report_rows import agree_row
from parity.questions.scope import commits
from parity.questions.scope.baselines import baseline
from parity.questions.scope.commits import Side
from parity.questions.trend import has_point, trend

_TREND_SECONDS = 4 * moves.WEEK  # unless the period is longer
_TREND_POINTS = 20
_POINT = ("sha", "committed_at", "agree_pct", "agree_min_pct", "agree_max_pct")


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
        """Return the commit to compare a lane with. Not every lane runs, or is sound, on every commit."""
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
        """Return whether the lane was sound, on each commit after `before` on which it ran."""
        history = self._history(side, commits.commit(self._db, before)["position"])
        return [bool(row["sound"]) for row in history if row["sha"] != before]

    def trend(self, side: Side, before: str | None) -> list[Row]:
        """Return AGREE % on a sample of the lane's sound commits, oldest first, in the configs that the last one has."""
        if self._commit["kind"] == "pr":  # which is in no history, and may run part of the suite
            return []
        sql = "select * from commits c cross join lanes l on l.sha = c.sha and l.lane = :lane where c.sha = :sha"
        ends = [row for sha in (before, side.sha) for row in rows(self._db, sql, sha=sha, lane=side.lane)]
        last = ends[-1]

        def is_drawn(row: Row) -> bool:
            return has_point(row) and _configs(row) >= _configs(last)

        chosen = {row["sha"]: row for row in ends if is_drawn(row)}
        if end := last["position"]:
            start = min(end - _TREND_SECONDS * POSITIONS_PER_SECOND, ends[0]["position"] or end)
            drawn = [row for row in self._history(side, start) if is_drawn(row)]
            step = (end - drawn[0]["position"]) // _TREND_POINTS + 1 if drawn else 1
            newest_of_each_step = {(end - row["position"]) // step: row for row in drawn}
            chosen |= {row["sha"]: row for row in newest_of_each_step.values()}
        points = sorted(chosen.values(), key=lambda row: (row["sha"] == side.sha, row["position"] or 0))
        for row in points:
            if row["configs"] != last["configs"]:  # it has more, so its stored figure is no like for like
                figures = moves.figures_in(
                    self._db, side._replace(sha=row["sha"]), moves.shared_configs(self._db, side, side)
                )
                row |= agree_row(figures)
        return [{key: row[key] for key in _POINT} for row in points if has_point(row)]

    def _history(self, side: Side, start: int | None) -> list[Row]:
        """Return the lane's rows of the trend, each with its `position`, from a position up to the side's own."""
        commit = commits.commit(self._db, side.sha)
        sql = "select sha, position from commits where branch = ? and position >= ?"
        positions = dict(self._db.execute(sql, (commit["branch"], start)).fetchall())
        found = (
            row | {"position": positions[row["sha"]]}
            for row in trend(self._db, commit["branch"], len(positions), side.lane)
        )
        return [row for row in found if row["position"] <= commit["position"]]


def _configs(row: Row) -> set[str]:
    return set((row["configs"] or "").split(","))

"""Where a chart's marks go, in percent of its width and height, so that it fits any screen and its text keeps its size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate, pairwise
from typing import NamedTuple

from parity.queries.connection import Row

_DATE_LABELS = 5
_LABEL_HEIGHT = 7


class Tick(NamedTuple):
    at: float
    label: str


class Point(NamedTuple):
    x: float
    y: float
    row: Row


class Series(NamedTuple):
    lane: str
    points: list[Point]
    segments: list[tuple[Point, Point]]


class Trend(NamedTuple):
    series: list[Series]
    levels: list[Tick]
    dates: list[Tick]
    names: list[Tick]  # each lane's, level with its last sound point
    blanks: list[Point]  # commits where a lane has no figure at all


class Axis(NamedTuple):
    low: float
    high: float
    step: float

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def values(self) -> list[float]:
        return [self.low + self.step * place for place in range(round((self.high - self.low) / self.step) + 1)]


def axis(low: float, high: float, least_step: float) -> Axis:
    """Round bounds, about four steps apart."""
    rough = max((high - low) / 4, least_step)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    bottom, top = math.floor(low / step) * step, math.ceil(high / step) * step
    return Axis(bottom if bottom < top else bottom - step, top, step)


def trend(rows: Sequence[Row]) -> Trend | None:
    """`rows` are of `lanes`, oldest commit first. Commits are evenly spaced, and only sound ones are joined."""
    values = [row["agree_pct"] for row in rows if row["agree_pct"] is not None]
    if not values:
        return None
    scale = axis(min(values), max(values), least_step=0.01)
    times = {row["sha"]: row["committed_at"] for row in rows}
    across = {sha: round(100 * (place + 0.5) / len(times), 2) for place, sha in enumerate(times)}
    lanes: dict[str, list[Point]] = {}
    for row in rows:
        if row["agree_pct"] is not None:
            lanes.setdefault(row["lane"], []).append(Point(across[row["sha"]], 100 - scale.at(row["agree_pct"]), row))
    decimals = max(0, -math.floor(math.log10(scale.step)))
    return Trend(
        [
            Series(lane, points, list(pairwise(point for point in points if point.row["sound"])))
            for lane, points in sorted(lanes.items(), key=lambda item: (-len(item[1]), item[0]))
        ],
        [Tick(100 - scale.at(value), f"{value:.{decimals}f}%") for value in scale.values],
        dates(list(times.values())),
        _apart(
            [
                Tick(max(reversed(points), key=lambda point: bool(point.row["sound"])).y, lane)
                for lane, points in lanes.items()
            ]
        ),
        [Point(across[row["sha"]], 100, row) for row in rows if row["agree_pct"] is None and not row["complete"]],
    )


def dates(times: Sequence[str | None]) -> list[Tick]:
    """A few labels for evenly spaced commits, the newest first. They give the hour only when days would repeat."""
    places = range(len(times) - 1, -1, -max(math.ceil(len(times) / _DATE_LABELS), 1))
    moments = {place: datetime.fromisoformat(time) for place in places if (time := times[place])}
    form = "%d %b" if len({moment.date() for moment in moments.values()}) == len(moments) else "%d %b %H:%M"
    return [
        Tick(round(100 * (place + 0.5) / len(times), 2), moment.strftime(form)) for place, moment in moments.items()
    ]


def _apart(labels: list[Tick]) -> list[Tick]:
    """Move labels down until none covers another."""
    moved: list[Tick] = []
    for label in sorted(labels):
        moved.append(label._replace(at=round(max(label.at, moved[-1].at + _LABEL_HEIGHT if moved else 0), 2)))
    return moved


class Step(NamedTuple):
    start: float
    end: float


def waterfall(opening: int, counts: Sequence[int]) -> list[Step]:
    """The opening, each move, and the closing. Moves are tiny beside totals, so the scale spans only the moves."""
    totals = list(accumulate(counts, initial=opening))
    scale = Axis(min(totals), max(*totals, min(totals) + 1), 1)
    places = [scale.at(total) for total in (opening, *totals, totals[-1])]
    return [Step(*pair) for pair in pairwise(places)]


class Tile(NamedTuple):
    x: float
    height: float  # of its duration, from 0 to 1
    row: Row


class Strip(NamedTuple):
    lane: str
    tiles: list[Tile]
    longest: float


def strips(history: Sequence[Row], order: Sequence[str]) -> list[Strip]:
    """One for each lane, on one scale of time. A commit has the same place in all of them."""
    across = {sha: round(100 * place / len(order), 3) for place, sha in enumerate(order)}
    longest = max(row["seconds"] or 0 for row in history) or 1
    lanes: dict[str, list[Tile]] = {}
    for row in history:
        lanes.setdefault(row["lane"], []).append(Tile(across[row["sha"]], (row["seconds"] or 0) / longest, row))
    return [Strip(lane, tiles, max(tile.row["seconds"] or 0 for tile in tiles)) for lane, tiles in lanes.items()]

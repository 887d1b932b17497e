"""Where a chart's marks go, in percent of its width and height, so that it fits any screen and its text keeps its size."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate, pairwise
from typing import NamedTuple

from parity.queries.connection import Row
from parity.questions.moves import has_point

_DATE_LABELS = 5
_LABEL_HEIGHT = 7
# Another lane may stretch the main lane's scale to this many times its height, or to this many points.
_MOST_STRETCH, _ALWAYS_FITS = 4, 5.0


class Tick(NamedTuple):
    at: float
    label: str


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
    """Returns round bounds, about four steps apart."""
    rough = max((high - low) / 4, least_step)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    bottom, top = math.floor(low / step) * step, math.ceil(high / step) * step
    return Axis(bottom if bottom < top else bottom - step, top, step)


def dates(times: Sequence[str | None]) -> list[Tick]:
    """Returns a few labels for evenly spaced commits, the newest first. They give the hour only when days would repeat."""
    places = range(len(times) - 1, -1, -max(math.ceil(len(times) / _DATE_LABELS), 1))
    moments = {place: datetime.fromisoformat(time) for place in places if (time := times[place])}
    form = "%d %b" if len({moment.date() for moment in moments.values()}) == len(moments) else "%d %b %H:%M"
    return [
        Tick(round(100 * (place + 0.5) / len(times), 2), moment.strftime(form)) for place, moment in moments.items()
    ]


def waterfall(opening: int, counts: Sequence[int]) -> list[tuple[float, float]]:
    """Returns the start and end of the opening, each move, and the closing. The scale spans only the moves, which are tiny."""
    totals = list(accumulate(counts, initial=opening))
    scale = Axis(min(totals), max(*totals, min(totals) + 1), 1)
    return list(pairwise(scale.at(total) for total in (opening, *totals, totals[-1])))


class Point(NamedTuple):
    x: float
    y: float
    row: Row


class Strip(NamedTuple):
    lane: str
    tiles: list[Point]  # whose `y` is the height of a duration, from 0 to 1
    longest: float


def strips(history: Sequence[Row], order: Sequence[str]) -> list[Strip]:
    """Returns a strip for each lane, on one scale of time. A commit has the same place in all of them."""
    across = {sha: round(100 * place / len(order), 3) for place, sha in enumerate(order)}
    longest = max(row["seconds"] or 0 for row in history) or 1
    lanes: dict[str, list[Point]] = {}
    for row in history:
        lanes.setdefault(row["lane"], []).append(Point(across[row["sha"]], (row["seconds"] or 0) / longest, row))
    return [Strip(lane, tiles, max(tile.row["seconds"] or 0 for tile in tiles)) for lane, tiles in lanes.items()]


class Series(NamedTuple):
    lane: str
    joined: list[Point]  # sound, with the lane's usual configs, and on the scale
    other_configs: list[Point]  # sound, but no like for like
    off_scale: list[Point]  # drawn at the edge
    unsound: list[Point]  # drawn at the foot, as they have only a range
    ranges: list[tuple[Point, float]]  # joined points with UNKNOWN tests, each with the top of its range
    name_at: float

    @property
    def segments(self) -> list[tuple[Point, Point]]:
        return list(pairwise(self.joined))


class Trend(NamedTuple):
    series: list[Series]
    levels: list[Tick]
    dates: list[Tick]


def chart_of(rows: Sequence[Row], main_lane: str | None = None) -> Trend | None:
    """Returns the chart of `queries.trend` rows, with commits evenly spaced, or None when no figure is sound."""
    lanes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        lanes[row["lane"]].append(row)
    busiest_first = sorted(lanes, key=lambda lane: (-len(lanes[lane]), lane))
    order = sorted(busiest_first, key=lambda lane: lane != main_lane)
    if not (values := [figures for lane in order if (figures := _bounds(lanes[lane]))]):
        return None
    scale = _scale(values)
    times = {row["sha"]: row["committed_at"] for row in rows}
    across = {sha: round(100 * (place + 0.5) / len(times), 2) for place, sha in enumerate(times)}
    decimals = max(0, -math.floor(math.log10(scale.step)))
    levels = [Tick(100 - scale.at(value), f"{value:.{decimals}f}%") for value in scale.values]
    series = [_series(lane, lanes[lane], across, scale) for lane in busiest_first]
    return Trend(_names_apart(series), levels, dates(list(times.values())))


def _alike(rows: Sequence[Row]) -> list[Row]:
    """Returns a lane's sound figures for its most usual set of configs. Only these can be joined."""
    sound = [row for row in rows if has_point(row)]
    times = Counter(row["configs"] for row in sound)
    usual = max(times, key=lambda configs: (times[configs], len(configs or "")), default=None)
    return [row for row in sound if row["configs"] == usual]


def _bounds(rows: Sequence[Row]) -> list[float]:
    return [row[bound] for row in _alike(rows) for bound in ("agree_min_pct", "agree_max_pct")]


def _scale(lanes: Sequence[Sequence[float]]) -> Axis:
    """Returns an axis that fits the first lane, and each other that would not flatten it, as a tiny import might."""
    low, high = min(lanes[0]), max(lanes[0])
    most = max(_MOST_STRETCH * (high - low), _ALWAYS_FITS)
    for values in lanes[1:]:
        if max(high, *values) - min(low, *values) <= most:
            low, high = min(low, *values), max(high, *values)
    return axis(low, high, least_step=0.01)


def _series(lane: str, rows: Sequence[Row], across: dict[str, float], scale: Axis) -> Series:
    alike = {row["sha"] for row in _alike(rows)}
    joined, other_configs, off_scale, unsound = (list[Point]() for _ in range(4))
    for row in rows:
        x = across[row["sha"]]
        if not has_point(row):
            unsound.append(Point(x, 100, row))
            continue
        y = 100 - scale.at(row["agree_min_pct"])  # so that losing tests never lifts the line
        point = Point(x, min(max(y, 0), 100), row)
        (other_configs if row["sha"] not in alike else joined if point.y == y else off_scale).append(point)
    last = (joined or other_configs or off_scale or unsound)[-1]
    tops = ((point, max(100 - scale.at(point.row["agree_max_pct"]), 0)) for point in joined)
    ranges = [(point, top) for point, top in tops if top != point.y]
    return Series(lane, joined, other_configs, off_scale, unsound, ranges, last.y)


def _names_apart(series: list[Series]) -> list[Series]:
    """Returns the series with each lane's name moved down until none covers another."""
    places, free = {}, 0.0
    for each in sorted(series, key=lambda each: each.name_at):
        places[each.lane] = round(max(each.name_at, free), 2)
        free = places[each.lane] + _LABEL_HEIGHT
    return [each._replace(name_at=places[each.lane]) for each in series]

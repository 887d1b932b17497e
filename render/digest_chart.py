"""A lane's trend, as points for a small SVG and as a line of text."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from parity.queries.connection import Row
from parity.render.document import Chart

WIDTH, HEIGHT = 200, 48
_MARGIN = 5
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 12
_LEAST_SPAN = 0.1  # points of AGREE %, so that a few tests do not look like a cliff


def chart_of(trend: Sequence[Row], since_sha: str | None) -> Chart | None:
    if not trend:
        return None
    values = [point["agree_min_pct"] for point in trend] + [point["agree_max_pct"] for point in trend]
    times = [datetime.fromisoformat(point["committed_at"]) for point in trend if point["committed_at"]]
    is_dated = len(times) == len(trend)  # imports are not, and are spaced evenly
    across = _shares([time.timestamp() for time in times] if is_dated else range(len(trend)), 1)
    heights, count = _shares(values, _LEAST_SPAN), len(trend)
    down = [round(HEIGHT - _MARGIN - y * (HEIGHT - 2 * _MARGIN), 1) for y in heights]
    places = [(round(_MARGIN + x * (WIDTH - 2 * _MARGIN), 1), y) for x, y in zip(across, down[:count], strict=True)]
    start = next((x for (x, _), point in zip(places, trend, strict=True) if point["sha"] == since_sha), places[-1][0])
    caption = ["one commit so far" if len(trend) == 1 else f"low {min(values):.2f}, high {max(values):.2f}"]
    if is_dated and len(trend) > 1:
        caption.append(f"since {times[0].day} {times[0]:%b}")
    return Chart(places, down[count:], start, caption, _bars(heights[:count]), (WIDTH, HEIGHT))


def _shares(values: Sequence[float], least_span: float) -> list[float]:
    """Return each value's place from 0 to 1. Values that barely differ stay near the middle."""
    middle, span = (min(values) + max(values)) / 2, max(max(values) - min(values), least_span)
    return [0.5 + (value - middle) / span for value in values]


def _bars(heights: Sequence[float]) -> str:
    if (count := min(len(heights), _MOST_BARS)) < 2:
        return ""
    sample = (heights[round(place * (len(heights) - 1) / (count - 1))] for place in range(count))
    return "".join(_BARS[round(height * (len(_BARS) - 1))] for height in sample)

"""The words for a commit, a test and a lane's headline. Commands, pages and the digest all take them from here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from parity.core.terminal import one_line
from parity.core.words import CUDA, HEADLINE_CONFIGS, short
from parity.questions.figures import is_firm

Bounds = tuple[float, float]


def heading(commit: Mapping[str, Any]) -> str:
    """Returns a row of `commits` in words, as in: 76582bb4a (main, 2026-12-26 07:06) Rewrite the layer_norm kernel."""
    place = f"PR {commit['pr']}" if commit["kind"] == "pr" and commit["pr"] else commit["branch"]
    facts = ", ".join(filter(None, (place, (commit["committed_at"] or "")[:16].replace("T", " "), run_facts(commit))))
    return one_line(" ".join(filter(None, (short(commit["sha"]), facts and f"({facts})", commit["title"]))))


def run_facts(commit: Mapping[str, Any]) -> str:
    """Returns an import's versions and baseline, as in: torch 2.13.0, ROCm 7.14.0, baseline 76582bb4a."""
    columns = {"torch": "torch_version", "ROCm": "rocm_version", "baseline": "baseline_sha"}
    return ", ".join(f"{what} {short(commit[column])}" for what, column in columns.items() if commit.get(column))


def agree_text(lane: Mapping[str, Any]) -> str:
    """Returns the AGREE % of a row that has `agree_pct`, `agree_min_pct`, `agree_max_pct` and `sound`, as `lanes` does."""
    return percent_text(lane["agree_pct"], (lane["agree_min_pct"], lane["agree_max_pct"]), lane["sound"])


def lane_text(lane: Mapping[str, Any]) -> str:
    """Returns a row of `lanes` for a list: its AGREE % with any limit on what that covers, or why it has none."""
    if not lane["tests"]:
        return "no results"
    if lane["agree_pct"] is None:
        return "" if lane["lane"] == CUDA else "ran, not compared"
    limit = lane["vendor"] == "amd" and coverage_text(lane)
    return agree_text(lane) + (f" ({limit})" if limit else "")


def coverage_text(lane: Mapping[str, Any]) -> str:
    """Returns words such as `default only`, for a row of `lanes` whose figures leave out some of the headline's configs."""
    configs = lane["configs"].split(",") if lane["configs"] else []
    return f"{' and '.join(configs)} only" if 0 < len(configs) < len(HEADLINE_CONFIGS) else ""


def percent_text(value: float | None, bounds: Bounds | None, sound: bool, brief: bool = False) -> str:
    """Returns `95.58%`, `95.58% (95.40 to 95.58)`, `62.50% to 87.50%`, or nothing when there are no results.

    The bounds are what UNKNOWN tests allow. Lost tests raise the figure, so one that is not firm gives way to them.
    `brief` leaves out the brackets, for a table that gives the range a row of its own.
    """
    if value is None or bounds is None:
        return ""
    if not is_firm(sound, bounds):
        return range_text(bounds)
    low, high = (f"{bound:.2f}" for bound in bounds)
    return f"{value:.2f}%" + (f" ({low} to {high})" if low != high and not brief else "")


def range_text(bounds: Bounds) -> str:
    return f"{bounds[0]:.2f}% to {bounds[1]:.2f}%"


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"

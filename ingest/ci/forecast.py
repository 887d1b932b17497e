"""How much of a sync is left, and when it should end."""

from __future__ import annotations

import time
from datetime import UTC, datetime

from parity.core.words import plural
from parity.ingest.upstream.http import Allowance, Client

_HOUR = 3600


class Forecast:
    """Takes the commits to come to cost what those so far did, in time and in calls."""

    def __init__(self, api: Client, commits: int) -> None:
        self._api, self._commits = api, commits
        self._began, self._calls_before = time.monotonic() - api.waited, api.calls

    def after(self, done: int, ahead: int) -> str:
        """Returns the line to show. `ahead` more commits have had their calls already."""
        left, allowance, now = self._commits - done, self._api.allowance, time.time()
        seconds = left * max(0, time.monotonic() - self._api.waited - self._began) / done
        calls = (left - ahead) * (self._api.calls - self._calls_before) / (done + ahead)
        end, parts, proviso = now + seconds, [f"{plural(left, 'commit')} left"], ""
        if allowance:
            parts.append(f"{plural(allowance.left, 'API call')} left")
            if calls > allowance.left and allowance.hourly and allowance.resets_at > now:
                end = max(end, _end_under(allowance, calls, seconds))
                proviso = ", after waiting for the rate limit" if self._api.patient else ", if run again at each reset"
        day = "" if end - now < 12 * _HOUR else "%Y-%m-%d "
        return f"{', '.join(parts)}. It should end at about {datetime.fromtimestamp(end, UTC):{day}%H:%M} UTC{proviso}."


def _end_under(allowance: Allowance, calls: float, seconds: float) -> float:
    """Returns the start of the last hour that these calls need, plus that hour's share of the work."""
    hours, last_calls = divmod(calls - allowance.left, allowance.hourly)
    return allowance.resets_at + hours * _HOUR + seconds * last_calls / calls

"""What can be said of a test, and which values each field takes."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from parity.core.errors import ParityError
from parity.questions.gaps.filters import State

REASON, ASSIGNEE, COMMENTS = "skip_reason", "assignee", "comments"
STATE, TICKET, REVIEW_BY = "state", "ticket", "review_by"
FIELDS = (REASON, ASSIGNEE, COMMENTS, STATE, TICKET, REVIEW_BY)

# 2027-01-15 00:00:00, 2027-01-15T00:00:00Z, 1/15/2027 12:00 AM
_TIME_OF_DAY = re.compile(r"[ T]\d\d?:\d\d.*")
# 46402 and 46402.5: a date in a cell that lost its format, as days since the end of 1899
_SERIAL = re.compile(r"[4-6]\d{4}(?:[.,]\d+)?")
_DAY_AND_MONTH = ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d")
_DATE_FORMATS = ("%Y %m %d", "%Y %b %d", *(f"{start} {year}" for start in _DAY_AND_MONTH for year in ("%Y", "%y")))


def checked(field: str, text: str) -> str:
    """Returns the value as it is stored. An empty one clears the field."""
    if field not in FIELDS:
        raise ParityError(f'"{field}" is not a field. Choose one of: {", ".join(FIELDS)}.')
    if not (text := text.strip()):
        return ""
    if field == STATE:
        return State.of(text).value
    if field == REVIEW_BY:
        try:
            return date.fromisoformat(text).isoformat()
        except ValueError:
            raise ParityError(f'"{text}" is not a date. Write year, month and day, as in 2027-01-15.') from None
    return text


def dates_in(cell: str) -> list[str]:
    """Returns each date that a spreadsheet's cell could mean: 1/2/2027 gives two, and 15.1.2027 one."""
    if _SERIAL.fullmatch(cell):
        return [str(date(1899, 12, 30) + timedelta(days=int(cell[:5])))]
    day = _TIME_OF_DAY.sub("", cell[:100])
    words = " ".join(re.findall(r"\d+|[^\W\d_]+", day))
    # Where dots separate the parts, the day comes first.
    formats = [each for each in _DATE_FORMATS if not ("." in day and each.startswith("%m"))]
    found = set()
    for each in formats:
        with suppress(ValueError):
            found.add(datetime.strptime(words, each).date().isoformat())
    return sorted(found)

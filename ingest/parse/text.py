"""Text as people and tools really save it: colour codes, localised numbers and times, and printed strings."""

from __future__ import annotations

import ast
import math
import re
import warnings
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

ANSI = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def seconds_of(text: str) -> float | None:
    """Returns the seconds in 0.25, 0,25, 1,234.5, 1.234,5, 1 234,5 or 0.25s, else None."""
    if not text:
        return None
    try:
        value = float(text)
    except ValueError:
        digits = re.sub(r"[\s'’]", "", text).removesuffix("s").replace("٫", ".")
        point = max(".,", key=digits.rfind)
        if digits.count(point) > 1:
            digits, point = digits.replace(point, ""), "."
        try:
            value = float(digits.replace("," if point == "." else ".", "").replace(",", "."))
        except ValueError:
            return None
    return value if math.isfinite(value) and value >= 0 else None


def microseconds_of(timestamp: str) -> int | None:
    """Returns an ISO or mail-style time as microseconds since 1970. One without a zone is taken as UTC."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(timestamp.strip())
            since = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
        except (ValueError, OverflowError):
            continue
        return since // timedelta(microseconds=1) if moment.year > 1 else None
    return None


def unquoted(literal: str) -> str:
    """Returns the string that Python printed as this literal, in a form that can be stored."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of an unknown escape
            return str(ast.literal_eval(literal)).encode(errors="replace").decode().replace("\0", "")
    except (SyntaxError, ValueError):
        return literal[1:-1]

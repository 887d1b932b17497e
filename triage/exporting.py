"""A sheet of gaps to fill in. Each row is marked with what it held, so that an import can tell what a person changed."""

from __future__ import annotations

import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from parity.queries.connection import Row
from parity.queries.lookup import Test
from parity.reports.formats import write_csv
from parity.triage.entries import FIELDS, stamp

MARK = "exported"
COLUMNS = (*Test._fields, "test_config", *FIELDS, "lanes", "status", "message", "issue_url", "compare_url", MARK)
_LONGEST_MESSAGE = 2000  # a spreadsheet's cell holds 32,767 characters, and more spills into the next row
_TIME = "%Y%m%dT%H%M%S%f"
# It starts with a letter, so no spreadsheet takes it for a number or a date.
_MARK = re.compile(r"v1_(\d{8}T\d{12})_([0-9a-f]{8})_([0-9a-f]{8})_([0-9a-f]{8})", re.IGNORECASE)


class Mark(NamedTuple):
    exported_at: str
    digests: dict[str, str]

    def had(self, field: str, value: str) -> bool:
        return self.digests[field] == _digest(value)


def mark_of(text: str) -> Mark | None:
    if not (match := _MARK.fullmatch(text)):
        return None
    try:
        moment = datetime.strptime(match[1].upper(), _TIME).replace(tzinfo=UTC)
    except ValueError:
        return None
    return Mark(stamp(moment), dict(zip(FIELDS, map(str.lower, match.groups()[1:]), strict=True)))


def sheet_of(gaps: Sequence[Row], exported_at: datetime) -> tuple[str, int]:
    """The CSV and its number of rows: one for each test and config, since triage holds for every lane."""
    lanes = defaultdict(list)
    for gap in gaps:
        lanes[(*(gap[key] for key in Test._fields), gap["config"])].append(gap)
    rows = []
    for key, own in sorted(lanes.items()):
        gap = next((each for each in own if each["skip_reason"]), own[0])
        said = [gap[field] or "" for field in FIELDS]
        facts = (gap["status"], (gap["message"] or "")[:_LONGEST_MESSAGE], gap["issue_url"], gap["compare_url"])
        mark = "_".join(("v1", f"{exported_at:{_TIME}}", *map(_digest, said)))
        rows.append((*key, *said, " ".join(each["lane"] for each in own), *facts, mark))
    text = io.StringIO()
    write_csv(text, COLUMNS, rows)
    return text.getvalue(), len(rows)


def _digest(value: str) -> str:
    """Spreadsheets change line ends and spaces, and may drop the quote before a formula."""
    return hashlib.sha256(" ".join(value.split()).lstrip("'").encode()).hexdigest()[:8]

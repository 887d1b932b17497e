"""A sheet of gaps to fill in. Each row is marked with what it held, so that an import can tell what a person changed."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from parity.queries.connection import Row
from parity.questions.scope.lookup import Test
from parity.triage.entries import FIELDS, stamp

MARK = "exported"
COLUMNS = (*Test._fields, "test_config", *FIELDS, "lanes", "status", "message", "issue_url", "compare_url", MARK)
_LONGEST_MESSAGE = 2000  # a spreadsheet's cell holds 32,767 characters, and more spills into the next row
_TIME = "%Y%m%dT%H%M%S%f"
# v1_20261201T093000000000_e3b0c442_e3b0c442_e3b0c442: the time, and a digest of each field. v2 has three more fields.
# It starts with a letter, so no spreadsheet takes it for a number or a date.
_MARK = re.compile(r"v[12]_(\d{8}T\d{12})((?:_[0-9a-f]{8}){3}|(?:_[0-9a-f]{8}){6})", re.IGNORECASE)


class Mark(NamedTuple):
    exported_at: str
    digests: dict[str, str]

    def had(self, field: str, value: str) -> bool:
        return self.digests.get(field, _digest("")) == _digest(value)


def mark_of(text: str) -> Mark | None:
    if not (match := _MARK.fullmatch(text)):
        return None
    try:
        moment = datetime.strptime(match[1].upper(), _TIME).replace(tzinfo=UTC)
    except ValueError:
        return None
    return Mark(stamp(moment), dict(zip(FIELDS, match[2].lower().split("_")[1:], strict=False)))


def sheet_of(gaps: Sequence[Row], exported_at: datetime) -> list[list[object]]:
    """Returns its rows, under COLUMNS: one for each test and config, since triage holds for every lane."""
    lanes = defaultdict(list)
    for gap in gaps:
        lanes[(*(gap[key] for key in Test._fields), gap["config"])].append(gap)
    rows = []
    for _, own in sorted(lanes.items()):
        gap = next((each for each in own if each["skip_reason"]), own[0])
        cells = gap | {
            "test_config": gap["config"],
            "lanes": " ".join(each["lane"] for each in own),
            "message": (gap["message"] or "")[:_LONGEST_MESSAGE],
            MARK: "_".join(("v2", f"{exported_at:{_TIME}}", *(_digest(gap[field] or "") for field in FIELDS))),
        }
        rows.append([cells[column] for column in COLUMNS])
    return rows


def _digest(value: str) -> str:
    """Returns a digest that outlasts a spreadsheet, which changes white space and may drop the quote before a formula."""
    return hashlib.sha256(" ".join(value.split()).lstrip("'").encode()).hexdigest()[:8]

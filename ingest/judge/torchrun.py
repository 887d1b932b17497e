"""The reports and exit code that one test file leaves when torchrun runs it on every GPU."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from parity.core.kinds import Kind
from parity.core.words import plural
from parity.ingest.parse.records import INTEGRITY_TEST, Incident

# junit_report_test_moe.rank3.xml, junit_report_test_moe.xml, status_test_moe.rc
_FILE = re.compile(
    r"junit_report_(?P<report>.+?)(?:\.rank(?P<rank>[0-9]{1,6}))?\.xml(?:\.gz)?|status_(?P<status>.+)\.rc"
)
_FINE = (0, 5)  # 5: pytest selected nothing
_TIMEOUTS = (124, 137)


def run_name(file_name: str) -> str | None:
    """Returns what the suite calls the test file that left this report or exit code, or None for any other file."""
    return (match["report"] or match["status"]) if (match := _FILE.fullmatch(file_name)) else None


def rank_of(file_name: str) -> int | None:
    return int(match["rank"]) if (match := _FILE.fullmatch(file_name)) and match["rank"] else None


def incidents_of(
    files: Sequence[str], exit_codes: Sequence[int | None], readable: int, ranks: int, red: bool
) -> Iterator[Incident]:
    """Yields what went wrong. `exit_codes` is empty without a status file, and holds None for an unreadable one."""
    bad = [code for code in exit_codes if code not in _FINE]
    facts = [f"exit code {'unreadable' if code is None else code}" for code in bad or exit_codes]
    if any(code in _TIMEOUTS for code in bad):
        facts.append("timeout")
    if lost := readable < ranks:
        facts.append(f"{readable} of {plural(ranks, 'rank')} left a readable report")
    message = ", ".join(facts)
    for place, file in enumerate(files):
        if (bad or lost) and not red:
            yield Incident(Kind.RUN_INTEGRITY, message, file, *(("", INTEGRITY_TEST) if place == 0 else (None, None)))
        elif lost:
            yield Incident(Kind.LOST_RANK, message, file)

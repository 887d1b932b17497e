"""The patterns in which a `[[repositories]]` rule spells the names of jobs and artifacts."""

from __future__ import annotations

import re
from collections.abc import Mapping

_NUMBER = "[1-9][0-9]{0,3}"
FIELDS = {"family": ".+?", "config": r"\w[\w.+-]{0,63}?", "shard": _NUMBER, "total": _NUMBER}
_PLACEHOLDER = re.compile(r"\{(\w*)\}|\*")


def fields_in(pattern: str) -> list[str]:
    return [found[1] for found in _PLACEHOLDER.finditer(pattern) if found[1] is not None]


def regex_of(pattern: str, known: Mapping[str, str]) -> str:
    """Returns the pattern as a regular expression. A field that is not `known` becomes a group."""
    parts = []
    for place, part in enumerate(_PLACEHOLDER.split(pattern)):
        if place % 2 == 0:
            parts.append(re.escape(part))
        elif part is None:
            parts.append(".*")
        else:
            parts.append(re.escape(known[part]) if part in known else f"(?P<{part}>{FIELDS[part]})")
    return "".join(parts)

"""Which of a slice's tests a command of run_test.py's selects. An argument that is not known here may hide any."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

SERIAL, NOT_SERIAL = "serial", "not serial"
BOTH_PASSES = frozenset((SERIAL, NOT_SERIAL))

# The markers by which PyTorch shares out a file's tests among its configs.
_SHARES = frozenset(("multigpu", "not multigpu", "periodic", "not periodic"))
_SELECTS_NOTHING = re.compile(
    r"-[vqsxf]+|-r\w+|--(?:verbose|use-pytest|subprocess|showlocals|locals|import-(?:slow|disabled)-tests)"
    r"|--(?:shard-id|num-shards|reruns|sc|tb|color|capture|durations|timeout|log-suffix|run-parallel|save-xml"
    r"|junit-xml(?:-reruns)?|multigpu-min-gpus)(?:=.*)?"
)
_TAKES_A_VALUE = frozenset(("-m", "-k", "-p", "-n", "--junit-xml-reruns", "--multigpu-min-gpus"))


class Selection(NamedTuple):
    passes: frozenset[str]  # empty: it is narrowed in a way that is not understood
    share: str = ""


NARROWED = Selection(frozenset())


def selection_of(arguments: Sequence[str], classes: str) -> Selection:
    """`arguments` follow the test file's name. `classes` are the slice's own, which `-k` repeats."""
    markers: set[str] = set()
    words = iter(arguments)
    for word in words:
        value = next(words, "") if word in _TAKES_A_VALUE else None
        if word == "-m" and value is not None:
            markers = {term.strip("() ") for term in value.split(" and ")}
        elif (word == "-k" and value != classes) or (value is None and not _SELECTS_NOTHING.fullmatch(word)):
            return NARROWED
    if markers - BOTH_PASSES - _SHARES or markers >= BOTH_PASSES:
        return NARROWED
    return Selection(BOTH_PASSES & markers or BOTH_PASSES, " and ".join(sorted(markers & _SHARES)))

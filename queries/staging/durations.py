"""Durations as text, one character for each, so that plain SQL reads one with `unicode(substr(...))`.

A character's code is the milliseconds plus 2, or 1 when there is no duration. UTF-8 spends a single byte on anything
under 126 ms. The rare duration of 50 seconds or more puts its higher digit in a second text. The macro `seconds` in
staging/macros/packing.sql reads the same texts.
"""

from __future__ import annotations

import sys
from array import array
from collections.abc import Sequence

_NO_DURATION = 1
_OFFSET = 2
_BASE = 50_000  # below the surrogates
_UTF16 = f"utf-16-{sys.byteorder[0]}e"
LOWEST_DIGIT = "\x01"  # a text of higher digits may leave these off its end


def milliseconds(seconds: float | None) -> int | None:
    """Returns the time in milliseconds, or None if it is too long to store: 28 days."""
    return None if seconds is None or seconds * 1000 > _BASE * _BASE - 1 - _OFFSET else round(seconds * 1000)


def digits_of(seconds: float | None) -> str:
    """Returns a duration's lower digit, after its higher one if it needs one."""
    ms = milliseconds(seconds)
    high, low = divmod((_NO_DURATION if ms is None else ms + _OFFSET) - 1, _BASE)
    return chr(high + 1) + chr(low + 1) if high else chr(low + 1)


def to_text(digits: Sequence[str]) -> tuple[str | None, str]:
    """Returns the text of the higher digits, and that of the lower ones."""
    if len(low := "".join(digits)) == len(digits):
        return None, low
    pairs = "".join([each.rjust(2, LOWEST_DIGIT) for each in digits])
    return pairs[::2], pairs[1::2]


def from_text(high: str | None, low: str) -> list[float | None]:
    """Returns the durations, in seconds."""
    seconds = list(map(_SECONDS.__getitem__, low))
    for place, digit in enumerate(high or ""):
        if digit != LOWEST_DIGIT:
            seconds[place] = _seconds((ord(digit) - 1) * _BASE + ord(low[place]))
    return seconds


def milliseconds_in(high: str | None, low: str) -> int:
    """Returns the sum of the durations."""
    unmeasured = low.count(chr(_NO_DURATION))
    if high and unmeasured:  # the same digit may be the lower one of a long duration
        unmeasured = from_text(high, low).count(None)
    codes = _sum(low) + ((_sum(high) - len(high)) * _BASE if high else 0)
    return codes - _OFFSET * (len(low) - unmeasured) - _NO_DURATION * unmeasured


def _sum(digits: str) -> int:
    return sum(array("H", digits.encode(_UTF16)))


def _seconds(code: int) -> float | None:
    return None if code == _NO_DURATION else (code - _OFFSET) / 1000


class _Seconds(dict[str, float | None]):
    def __missing__(self, digit: str) -> float | None:
        return self.setdefault(digit, _seconds(ord(digit)))


_SECONDS = _Seconds()

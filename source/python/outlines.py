"""Blank the bodies of a file's functions. Few are ever read, and checking one is twice as quick as making its tree."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress
from functools import reduce
from symtable import symtable

BLANKED = "pass  # blanked"
UNREADABLE = (SyntaxError, ValueError, LookupError, RecursionError, MemoryError)
# A string that is never closed matches too, so that no text is gone through again and again.
_STRING = "|".join(rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+{q}{{0,3}}|{q}(?:[^{q}\\\n]++|\\.)*+{q}?" for q in "\"'")
_COMMENT = r"#[^\n]*+"
_BRACKETS = reduce(lambda inner, _: rf"\((?:[^()\"'#]++|{_STRING}|{_COMMENT}|{inner})*+\)", range(3), r"\([^()]*+\)")
_LINE = rf"(?:[^\n\"'#\\]++|{_STRING}|\\.|{_COMMENT})*+"
_NO_CODE = rf"(?:[ \t]*+(?:{_COMMENT})?\n)*+"
# A function, to its last line of code. Strings and comments match too, so that no function is seen inside one.
_FUNCTION = re.compile(
    rf"(?P<head>\n(?P<outer>[ \t]*+)(?:async )?def \w++{_BRACKETS}[^\n:#]*+:[ \t]*+(?:{_COMMENT})?\n)"
    rf"(?P<body>{_NO_CODE}(?P<inner>(?P=outer)[ \t]++){_LINE}(?:\n{_NO_CODE}(?P=outer)[ \t]++(?=[^\s#]){_LINE})*+)"
    rf"|{_STRING}|{_COMMENT}",
    re.DOTALL,
)


def outline_of(text: str) -> str:
    """Returns the text with BLANKED on the last line of each body, and every other line where it was.

    A body that does not parse by itself stays. One that does was not cut inside a string or a bracket.
    """
    with warnings.catch_warnings(action="ignore"):
        return _FUNCTION.sub(_without_body, text)


def _without_body(match: re.Match[str]) -> str:
    if body := match["body"]:
        with suppress(*UNREADABLE):
            symtable(f"def f():\n{body}", "", "exec")
            return match["head"] + "\n" * body.count("\n") + match["inner"] + BLANKED
    return match[0]

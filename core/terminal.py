"""Messages on stderr, and text made safe for a terminal."""

from __future__ import annotations

import re
import sys
from typing import TextIO

# Control characters, and those that reorder text
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029]")
# The white space of "a \n  b" or "a\tb", but not of "a   b". The lookbehind keeps a long run of spaces linear.
_LINE_BREAK = re.compile(r"(?<! ) *[\t\r\n][ \t\r\n]*")


def one_line(text: str) -> str:
    return text if text.isprintable() else _UNSAFE.sub("\ufffd", _LINE_BREAK.sub(" ", text))


def coloured(text: str, colour: str | None, stream: TextIO | None = None) -> str:
    """Returns the text in one of Rich's styles. Only a terminal gets it, so a pipe never waits for Rich to load."""
    stream = stream or sys.stdout
    if not (colour and stream.isatty()):
        return text
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream)
    with console.capture() as captured:
        console.print(Text(text, colour), end="", soft_wrap=True)
    return captured.get()


def say(message: str, label: str, colour: str) -> None:
    sys.stdout.flush()
    print(coloured(f"{label}: ", colour, sys.stderr) + one_line(message), file=sys.stderr, flush=True)


def note(message: str) -> None:
    say(message, "note", "dim")


def warn(message: str) -> None:
    say(message, "warning", "yellow")


def error(message: str) -> None:
    say(message, "error", "red")

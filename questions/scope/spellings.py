"""Read a test's name out of what someone typed or pasted: a node id, a line of a log, or a command that runs it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from parity.core.identity import dotted, name_of

LONGEST_LINE = 2000  # characters that are searched. A failure's line may go on with a whole traceback.
_CLOSING_BRACKETS = 8  # tried as the end of a name's parameters

# test_add (__main__.TestOps), or since Python 3.11 test_add (__main__.TestOps.test_add)
_UNITTEST = re.compile(r"\b(\w+) \(([\w.]+?)(?:\.\1)?\)")
# TestOps.test_add, test_ops.TestOps.test_add
_DOTTED = re.compile(r"(?:([\w.]+)\.)?(_*[A-Z]\w*)\.(test\w*(?:\[.*)?)", re.DOTALL)
# googletest's Suite.Name, and Instance/Suite.Name/0
_GTEST = re.compile(r"([A-Z][\w/]*)\.([A-Z][\w/]*)")
# /var/lib/jenkins/workspace/test/test_ops.py, C:\src\test\test_ops.py, ../test/test_ops.py: up to the test folder
_ABOVE_TESTS = re.compile(r"(?:[/\\~]|[A-Za-z]:[/\\]|\.\.[/\\]).*[/\\]test[/\\]|\.\.[/\\]test[/\\]")
# test/test_ops.py::TestOps::test_add, TestOps.test_add, test/test_ops.py: up to a space, quote, bracket or comma
_WORD = re.compile(r"[^\s'\"`\[\](),=;]+")
# The name in <TestOps.test_add>, 12:00:01:TestOps.test_add, ____TestOps.test_add____ or test_add...ok
_NAME = re.compile(r"(?:[A-Z]\w*\.)?test\w*[^\W_]")
# What shows that a text is a line or a command, and not some words to search for.
_PASTED = re.compile(
    r"\b(?:PASSED|FAIL(?:ED)?|ERROR|SKIPPED|XFAIL|XPASS|RERUN|OK|python[\d.]*|pytest)\b|\.py\b|::|['\"`]"
)
# The colours of a terminal, as a raw log has them: \x1b[31m
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Spelling(NamedTuple):
    """A test as someone wrote it. None is a part that they left out."""

    test_file: str | None
    test_class: str | None
    test_name: str


def spelling_of(text: str) -> Spelling:
    """Return the parts of a name, written in pytest's way, unittest's or our own."""
    text = text.strip()
    plain, bracket, parameters = text.partition("[")
    if "::" in plain:
        first, *classes, name = plain.split("::")
        name = name_of(name + bracket + parameters)
        if not classes and re.fullmatch(r"_*[A-Z]\w*", first):
            return Spelling(None, first, name)
        return Spelling(file_named(first), ".".join(classes) if classes else None, name)
    if len(plain) <= LONGEST_LINE:
        if match := _UNITTEST.fullmatch(text):
            return _from_unittest(match)
        if match := _DOTTED.fullmatch(text):
            file = dotted(match[1]) if match[1] not in (None, "__main__") else None
            return Spelling(file, match[2], name_of(match[3]))
    return Spelling(None, None, name_of(text))


def spellings_in(line: str, any_line: bool = False) -> list[Spelling]:
    """Return the tests that a pasted line may name, the likeliest first. Plain words name none, unless `any_line`."""
    line = _COLOUR.sub("", line[:LONGEST_LINE])
    found = [_from_unittest(match) for match in _UNITTEST.finditer(line) if match[1].startswith("test")]
    if not (found or any_line or _PASTED.search(line)):
        return []
    file = file_in(line)
    words = [word for word in _WORD.finditer(line) if not _is_file(word[0])]
    words += _NAME.finditer(line) if any_line else ()
    for word in sorted(words, key=lambda word: ("::" not in word[0], any_line and "." not in word[0])):
        for spelling in _spellings_at(line, word):
            found.append(spelling if spelling.test_file else spelling._replace(test_file=file))
    return list(dict.fromkeys(found))


def file_in(line: str) -> str | None:
    """Return the first test file that a line names by its path."""
    words = (word.partition("::")[0] for word in _WORD.findall(_COLOUR.sub("", line[:LONGEST_LINE])))
    return next((file_named(word) for word in words if _is_file(word) and not word.endswith("run_test.py")), None)


def file_named(path: str) -> str:
    above = _ABOVE_TESTS.match(path[:LONGEST_LINE])
    return dotted(path[above.end() :] if above else path)


def _is_file(word: str) -> bool:
    return "::" not in word and (word.endswith(".py") or bool(re.search(r"/test_\w+$", word)))


def _from_unittest(match: re.Match[str]) -> Spelling:
    return Spelling(None, match[2].rpartition(".")[2], match[1])


def _spellings_at(line: str, word: re.Match[str]) -> Iterator[Spelling]:
    """Yield the names that start at the word. Parameters may hold brackets, so each closing one is tried as their end."""
    name, rest = word[0].rstrip(".:!"), line[word.end() :]
    if gtest := _GTEST.fullmatch(name):
        yield Spelling(None, gtest[1], gtest[2])
    elif "::" in name or name.rpartition(".")[2].startswith("test"):
        ends = [bracket.end() for bracket in re.finditer(r"\]", rest)] if rest.startswith("[") else []
        for end in [*ends[:_CLOSING_BRACKETS], 0]:
            yield spelling_of(name + rest[:end])

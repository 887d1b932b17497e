"""What a logged command tells pytest to leave out, by `-k` and `--deselect`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise, takewhile

from parity.core.identity import dotted

KEYWORD, DESELECT = "-k", "--deselect"
EVERY_FILE = ""
Terms = frozenset[tuple[str, str]]  # each is an option and its term
SkipLists = dict[Terms, set[str]]  # with the files that each was applied to

# --deselect=test_a.py::test_x    -kfoo
_JOINED = re.compile(r"(--deselect(?==)|-k)=?(.+)", re.DOTALL)
_WORD = r"(?!(?:not|and|or)(?:[ )]|$))[\w:+.\[\]\\/-]++"
# not test_a    not (TestA and test_a)
_NEGATED = rf"not ({_WORD}|\({_WORD}(?: and {_WORD})*+\))"


@lru_cache(16)  # every launch repeats the same expression
def negated(expression: str) -> list[str]:
    """Returns the terms of `not a and not (B and c)`. Any other expression has none."""
    text = " ".join(expression.replace("(", " ( ").replace(")", " ) ").split()).replace("( ", "(").replace(" )", ")")
    return re.findall(_NEGATED, text) if re.fullmatch(rf"{_NEGATED}(?: and {_NEGATED})*", text) else []


def split_options(arguments: Iterable[str]) -> list[str]:
    """Returns the arguments, with `--deselect=x` and `-kx` each as two."""
    words: list[str] = []
    for word in arguments:
        if word.startswith((KEYWORD, DESELECT)) and (joined := _JOINED.fullmatch(word)):
            words += joined.groups()
        else:
            words.append(word)
    return words


def terms_of(words: Sequence[str]) -> Terms:
    """Returns what the words of `split_options` leave out. pytest obeys every `--deselect`, and only the last `-k`."""
    if KEYWORD not in words and DESELECT not in words:
        return frozenset()
    pairs = list(pairwise(words))
    keywords = [(KEYWORD, term) for term in negated(dict(pairs).get(KEYWORD, ""))]
    return frozenset([*keywords, *(pair for pair in pairs if pair[0] == DESELECT and pair[1])])


def add_list(lists: SkipLists, terms: Terms, files: Iterable[str]) -> None:
    if terms:
        own = lists.setdefault(terms, set())
        own.update(files)
        if EVERY_FILE in own:
            own.intersection_update([EVERY_FILE])


def add_command(lists: SkipLists, arguments: str, quoted: bool) -> None:
    """Notes the list of a command that starts run_test.py or pytest. A shell's trace is `quoted`, and TheRock's line is not."""
    if KEYWORD not in arguments and DESELECT not in arguments:
        return
    try:
        words = shlex.split(arguments) if quoted else _unquoted(arguments)
    except ValueError:  # it is cut short
        return
    add_list(lists, terms_of(split_options(words)), _files(words) or [EVERY_FILE])


def _unquoted(arguments: str) -> list[str]:
    """Returns the words of a command. An expression runs up to the next option."""
    groups = [group.split() for group in re.split(r" (?=-)", arguments)]
    return [word for own in groups for word in ([KEYWORD, " ".join(own[1:])] if own[:1] == [KEYWORD] else own)]


def _files(words: list[str]) -> list[str]:
    """Returns the test files that a command names."""
    paths = [
        word.partition("::")[0]
        for before, word in pairwise(["", *words])
        if before not in (DESELECT, "--ignore", KEYWORD) and re.fullmatch(r"[^-].*\.py(::.*)?", word)
    ]
    for place, word in enumerate(words):
        if word in ("-i", "--include"):
            paths += takewhile(lambda each: not each.startswith("-"), words[place + 1 :])
    return [dotted(path.rpartition("/test/")[2]) for path in paths]

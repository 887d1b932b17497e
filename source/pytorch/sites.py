"""Choose and describe the one site that is known to make a gap. A wrong site is worse than none, so doubt gives none."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from parity.core.identity import module_of, source_path
from parity.source.python.evaluation import CUDA, ROCM, TooHard
from parity.source.python.modules import WHOLE_FILE, Library, Module, last_line
from parity.source.python.values import ANY_TEXT, fits
from parity.source.pytorch.absences import SKIPPED_WHOLE, Absences
from parity.source.pytorch.origins import Origin, Origins
from parity.source.pytorch.skips import Place

_BY_THE_COMMAND = ("deselected", "excluded")  # no line of the source leaves these out
# Messages that many sites share, and what pytest or a distributed test's parent says in place of the site's own
_COMMON = ("", "Skipped!", "Skipped", "skipped", "Skip")
_NOT_ITS_OWN = ("Test skipped at subprocess level", "collection skipped")
_LONGEST_NAME = 1000
_LONGEST_TEXT = 400
# https://github.com/pytorch/pytorch/issues/170001
_ISSUE_URL = re.compile(r"https://github\.com/[\w.-]+/[\w.-]+/(?:issues|pull)/\d+")
# see #68429, gh-68429, ROCm/pytorch#3456, but not "#1" or "&#8230;"
_ISSUE_NUMBER = re.compile(r"(?:(?<![\w./-])([\w.-]+/[\w.-]+)#|(?<![\w&])#|\bgh-)(\d{3,9})\b")
# # Owner(s): ["module: nn", "oncall: pt2"]
_OWNERS = re.compile(r"#\s*Owner\(s\):(.*)")


class Gap(NamedTuple):
    """All that a gap's site depends on, beside its file and the source."""

    test_class: str
    test_name: str
    message: str
    cause: str  # of a MISSED test. Empty for one that was SKIPPED.


def path_of(library: Library, test_file: str) -> str | None:
    path = source_path(module_of(test_file))
    return next(filter(library.has, (f"test/{path}", path)), None)


class Locator:
    """Finds the sites of one test file's gaps."""

    def __init__(self, library: Library, test_file: str) -> None:
        self.path = path_of(library, test_file)
        module = library.module(self.path) if self.path else None
        if module:
            library.names_read[module.path].add(WHOLE_FILE)
        self._origins = (Origins(library, module, ROCM), Origins(library, module, CUDA)) if module else None
        self._absences = Absences(library, module_of(test_file), self._origins)

    def site(self, gap: Gap) -> Place | None:
        for origins in self._origins or ():
            origins.evaluator.begin()
        try:
            if len(gap.test_name) > _LONGEST_NAME or gap.cause in _BY_THE_COMMAND:
                return None
            if not gap.cause:
                return self._skip_site(gap)
            place = self._skip_site(gap) if gap.message or gap.cause in SKIPPED_WHOLE else None
            return place or self._absences.site(gap.test_class, gap.test_name, gap.cause)
        except (TooHard, RecursionError):
            return None

    def sure_skips(self, test_class: str, test_name: str) -> set[Place]:
        """Returns every skip that surely fires for the test on ROCm, of which only the first is its site."""
        if not self._origins:
            return set()
        rocm = self._origins[0]
        rocm.evaluator.begin()
        try:
            if len(origins := rocm.of(test_class, test_name)) != 1:
                return set()
            skips = (skip for chance in rocm.chances(origins[0]) for skip in chance(rocm.skips(origins[0])))
            return {skip.place for skip in skips if skip.sure and skip.place}
        except (TooHard, RecursionError):
            return set()

    def _skip_site(self, gap: Gap) -> Place | None:
        if not self._origins:
            return None
        if gap.cause and (place := _choose(gap.message, None, *self._origins)):
            return place
        origins = self._origins[0].of(gap.test_class, gap.test_name)
        places = {_choose(gap.message, origin, *self._origins) for origin in origins} - {None}
        return places.pop() if len(places) == 1 else None


def _choose(message: str, origin: Origin | None, rocm: Origins, cuda: Origins) -> Place | None:
    """Returns the first skip that surely fires with this message, else the only one that may have."""
    message = _plain(message)
    is_hidden = message.startswith(_NOT_ITS_OWN)
    possible: dict[Place | None, bool] = {}  # and whether it would be enough by itself
    skips = rocm.skips(origin)
    for chance in rocm.chances(origin):
        for skip in chance(skips):
            pattern = _plain(skip.message)
            if not (is_hidden or fits(pattern, message)):
                continue
            on_cuda = [each.sure for each in chance(cuda.skips(origin)) if each.place == skip.place]
            if any(on_cuda):  # yet CUDA passed it
                continue
            is_literal = not is_hidden and ANY_TEXT not in pattern
            is_telling = not is_hidden and message not in _COMMON and len(pattern.replace(ANY_TEXT, "")) > 3
            if skip.sure and (is_telling or is_literal or not possible):
                return skip.place
            possible[skip.place] = is_telling or (is_literal and not on_cuda)
    return next(iter(possible)) if list(possible.values()) == [True] else None


def _plain(message: str) -> str:
    """Returns the text as every runner would report it."""
    text = " ".join(message.split()).removeprefix("Skipped: ")
    return "" if text in ("Skipped", "Skipped:", "None") else text


class Site(NamedTuple):
    path: str
    line: int
    kind: str
    text: str
    issue_url: str | None
    owners: str | None
    blob: str
    span: str  # of its node, by which a patch finds it again
    condition: str = ""  # what it reads: rocm, architecture, version or unknown

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


def span_of(node: ast.stmt | ast.expr) -> str:
    """Returns the node's kind and place. A statement's has no end, since in an outline a function ends at another column."""
    end = f"-{node.end_lineno}:{node.end_col_offset}" if isinstance(node, ast.expr) else ""
    return f"{type(node).__name__} {node.lineno}:{node.col_offset}{end}"


def site_at(place: Place, blob: str, repo: str) -> Site:
    module, shown = place.module, place.shown or place.node
    first = shown.lineno
    last = last_line(shown.test) if isinstance(shown, ast.If) else max(last_line(shown), last_line(place.node))
    own = module.lines[first - 1 : last]
    text = " ".join(line.strip() for line in own if not line.lstrip().startswith("#"))
    text = text.replace("( ", "(").replace(", )", ")")
    cited = "\n".join([*own, *_lines_above(module, first)])
    return Site(
        module.path,
        first,
        place.kind,
        text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…",
        issue_in(cited, repo),
        _owners(module),
        blob,
        span_of(place.node),
    )


def issue_in(text: str, repo: str) -> str | None:
    if url := _ISSUE_URL.search(text):
        return url[0]
    number = _ISSUE_NUMBER.search(text)
    return f"https://github.com/{number[1] or repo}/issues/{number[2]}" if number else None


def _lines_above(module: Module, line: int) -> list[str]:
    """Returns the comments just above a line, and above the `if` that it opens."""
    found = []
    for text in reversed(module.lines[max(0, line - 12) : line - 1]):
        if not text.lstrip().startswith(("#", "if ", "elif ")):
            break
        found.append(text)
    return found


def _owners(module: Module) -> str | None:
    match = _OWNERS.search(module.text(1, 30))
    return ", ".join(re.findall(r"""["']([^"']+)["']""", match[1])) or None if match else None

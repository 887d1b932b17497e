"""What can be said of a gap from its name and message alone."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from parity.ingest.rules import Rules, SkipRule

_GLOB_CHARACTERS = frozenset("*?[")
_LONGEST = 2000  # of a message, for matching
# https://github.com/pytorch/pytorch/issues/170001
_ISSUE = re.compile(r"https://github\.com/[\w.-]+/[\w.-]+/(?:issues|pull)/\d+")
_VARYING = re.compile(r"https?://\S+|0x[0-9a-fA-F]+|(?<![\w.])\d+(?:\.\d+)*")
# test_out_warning_abs_cuda_float32, test_mm_cuda, test_to_cuda_float16_int8
_GENERATED = re.compile(
    r"(?:test_)?(.*?)(_(?:cuda|cpu|xpu|mps))?((?:_(?:b?float|u?int|q?u?int|complex)\d+(?:_e\dm\d[a-z]*)?|_bool)*)",
    re.DOTALL,
)


class GapLabel(NamedTuple):
    reason: str | None
    rule: str | None
    issue_url: str | None
    mask: str | None
    template: str
    operator: str | None
    dtype: str | None


class Labeller:
    def __init__(self, rules: Rules) -> None:
        self._templates = sorted(rules.templates, key=len, reverse=True)
        self._rules = rules.skip_rules
        # Gaps share few files, classes and messages, so each is tried against the rules once.
        self._allowed_by, self._asking = cache(self._allowed), cache(self._rules_with)
        self._every_rule = frozenset(range(len(self._rules)))

    def label(self, test_file: str, test_class: str, test_name: str, message: str | None) -> GapLabel:
        """`message` is None for a test that did not run."""
        message = message if message is None else message[:_LONGEST]
        facts = (("file", test_file), ("class", test_class), ("message", message), ("exactly", message))
        places = frozenset.intersection(*(self._allowed_by(*fact) for fact in facts))
        rule = next((self._rules[n] for n in sorted(places) if _holds(self._rules[n], "words", test_name)), None)
        issue = _ISSUE.search(message or "")
        return GapLabel(
            rule.reason if rule else None,
            rule.id if rule else None,
            issue[0] if issue else None,
            message and _VARYING.sub("…", message.strip().partition("\n")[0])[:200],
            *self._split(test_name),
        )

    def _allowed(self, condition: str, text: str | None) -> frozenset[int]:
        asking = self._asking(condition)
        return self._every_rule - {place for place in asking if not _holds(self._rules[place], condition, text)}

    def _rules_with(self, condition: str) -> list[int]:
        return [place for place, rule in enumerate(self._rules) if condition in rule.conditions]

    def _split(self, test_name: str) -> tuple[str, str | None, str | None]:
        match = _GENERATED.fullmatch(test_name.partition("[")[0][:_LONGEST])
        assert match
        stem, device, dtype = match[1], match[2], match[3].lstrip("_") or None
        # A generated name has a device: test_grad_scaling is no `grad` test of an operator `scaling`.
        template = next((each for each in self._templates if device and stem.startswith(f"{each}_")), None)
        return (template, stem[len(template) + 1 :], dtype) if template else (stem, None, dtype)


def _holds(rule: SkipRule, condition: str, text: str | None) -> bool:
    if condition not in rule.conditions:
        return True
    return text is not None and any(_MATCHERS[condition](entry, text) for entry in rule.conditions[condition])


def _has_phrase(phrase: str, text: str) -> bool:
    text, position = text.lower(), 0
    parts = phrase.lower().split("*")
    if not all(part in text for part in parts):
        return False
    for place, part in enumerate(parts):
        before = r"(?<![^\W_])" if place == 0 and part[:1].isalnum() else ""
        after = r"(?![^\W_])" if place == len(parts) - 1 and part[-1:].isalnum() else ""
        if not (found := re.compile(before + re.escape(part) + after).search(text, position)):
            return False
        position = found.end()
    return True


def _matches(glob: str, text: str) -> bool:
    # Most are plain names, and compiling each would cost more than all the matching.
    return glob == text if _GLOB_CHARACTERS.isdisjoint(glob) else fnmatch.fnmatchcase(text, glob)


_MATCHERS: dict[str, Callable[[str, str], bool]] = {
    "message": _has_phrase,
    "words": _has_phrase,
    "exactly": lambda whole, text: whole.lower() == text.strip().lower(),
    "file": _matches,
    "class": _matches,
}

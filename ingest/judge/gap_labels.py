"""What can be said of a gap from its name and message alone."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Generic, NamedTuple, TypeVar

from parity.ingest.rules import OwnerRule, Rule, Rules

ANY_REASON = ""
_R = TypeVar("_R", bound=Rule)
_WILDCARDS = re.compile(r"[*?]|\[.*", re.DOTALL)
_LONGEST = 2000  # of a message, for matching
# https://github.com/pytorch/pytorch/issues/170001
_ISSUE = re.compile(r"https://github\.com/[\w.-]+/[\w.-]+/(?:issues|pull)/\d+")
# Any other URL, 0x7f3a10c0, 4 and 12.8, but not an issue's URL or #170001
_VARYING = re.compile(rf"(?P<issue>{_ISSUE.pattern}|#\d{{4,}})|https?://\S+|0x[0-9a-fA-F]+|(?<![\w.])\d+(?:\.\d+)*")
# test_out_warning_abs_cuda_float32, test_mm_cuda, test_to_cuda_float16_int8
GENERATED_NAME = re.compile(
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
    """Applies the skip and owner rules to gaps. `message` is None for a test that did not run and gave no reason."""

    def __init__(self, rules: Rules) -> None:
        longest_first = sorted(rules.templates, key=len, reverse=True)
        self._template = re.compile("|".join(f"{re.escape(each)}(?=_)" for each in longest_first) or "(?!)")
        self._skip_rules, self._owner_rules = _Matcher(rules.skip_rules), _Matcher(rules.owners)

    def label(self, test_file: str, test_class: str, test_name: str, message: str | None) -> GapLabel:
        rule = next(self._skip_rules.matching(test_file, test_class, test_name, message), None)
        issue = _ISSUE.search((message or "")[:_LONGEST])
        return GapLabel(
            rule.reason if rule else None,
            rule.id if rule else None,
            issue[0] if issue else None,
            message and _masked(message[:_LONGEST], issue[0] if issue else ""),
            *self._split(test_name),
        )

    def owners(self, test_file: str, test_class: str, test_name: str, message: str | None) -> dict[str, OwnerRule]:
        """Returns the first owner rule that fits, for each reason that the gap might have, by its `reason_key`."""
        by_reason: dict[str, OwnerRule] = {}
        for rule in self._owner_rules.matching(test_file, test_class, test_name, message):
            for reason in rule.reasons or [ANY_REASON]:
                by_reason.setdefault(reason_key(reason), rule)
            if not rule.reasons:
                break
        return by_reason

    def _split(self, test_name: str) -> tuple[str, str | None, str | None]:
        match = GENERATED_NAME.fullmatch(test_name.partition("[")[0][:_LONGEST])
        assert match
        stem, device, dtype = match[1], match[2], match[3].lstrip("_") or None
        # A generated name has a device: test_grad_scaling is no `grad` test of an operator `scaling`.
        template = found[0] if device and (found := self._template.match(stem)) else None
        return (template, stem[len(template) + 1 :], dtype) if template else (stem, None, dtype)


class _Matcher(Generic[_R]):
    """Finds the rules whose conditions all hold. Gaps share few files, classes and messages, so each is tried once."""

    def __init__(self, rules: Sequence[_R]) -> None:
        self._rules = rules
        self._every_place = frozenset(range(len(rules)))
        self._places_passing = cache(self._find_places_passing)
        self._places_with = {
            condition: [place for place, rule in enumerate(rules) if condition in rule.conditions]
            for condition in _MATCHERS
        }

    def matching(self, test_file: str, test_class: str, test_name: str, message: str | None) -> Iterator[_R]:
        message = message and message[:_LONGEST]
        facts = (("file", test_file), ("class", test_class), ("message", message), ("exactly", message))
        places = frozenset.intersection(*(self._places_passing(*fact) for fact in facts))
        return (self._rules[place] for place in sorted(places) if _holds(self._rules[place], "words", test_name))

    def _find_places_passing(self, condition: str, text: str | None) -> frozenset[int]:
        failing = {place for place in self._places_with[condition] if not _holds(self._rules[place], condition, text)}
        return self._every_place - failing


def reason_key(reason: str) -> str:
    """Returns the reason in lower case as SQLite knows it, which is for ASCII alone."""
    return reason.encode().lower().decode()


@lru_cache(1024)
def _masked(message: str, issue_url: str) -> str:
    """Returns its first line, without the parts that differ from test to test. An issue stays: it may be all that names a skip."""
    masked = _VARYING.sub(lambda found: found["issue"] or "…", message.strip().partition("\n")[0])[:200]
    return masked if issue_url in masked else f"{masked} {issue_url}"


def _holds(rule: Rule, condition: str, text: str | None) -> bool:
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
    # Compiling every glob would cost more than all the matching.
    return _longest_plain_part(glob) in text and fnmatch.fnmatchcase(text, glob)


@cache
def _longest_plain_part(glob: str) -> str:
    return max(_WILDCARDS.split(glob), key=len)


_MATCHERS: dict[str, Callable[[str, str], bool]] = {
    "message": _has_phrase,
    "words": _has_phrase,
    "exactly": lambda message, text: message.lower() == text.strip().lower(),
    "file": _matches,
    "class": _matches,
}

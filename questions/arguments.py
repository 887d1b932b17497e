"""Read the arguments of a view or saved query as a command reads its own: short SHAs, aliases, any letter case."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping

from parity.core.errors import NotFound, ParityError
from parity.core.words import CHANGES, CUDA, Status
from parity.queries.catalog import Query
from parity.questions import notices
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits, lookup
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import LISTING, choose, default_lane
from parity.questions.scope.spellings import file_named

# sha, sha_a, base_sha, since_sha, before, since, new_since
_COMMIT = re.compile(r"(?:[a-z_]+_)?sha(?:_[ab])?|before|(?:new_)?since")
WHOLE_SHA = re.compile(r"[0-9a-f]{40}")
# lane, lane_b, base_lane
_LANE = re.compile(r"(?:base_)?lane(?:_[ab])?")
# The words that an argument may be, by a pattern of its name.
_WORDS = {
    r"(?:[a-z_]+_)?status(?:_[ab])?": tuple(Status),
    "change": CHANGES,
    "variant": ("normal", "rerun_disabled_tests", "mem_leak_check"),
    "state": ("open", "in_progress", "blocked", "wont_fix"),
}
_WITH_GITHUBS_STATUS = ("jobs", "runs")
_FLAGS = {"1": "1", "yes": "1", "true": "1", "0": "0", "no": "0", "false": "0"}
_OTHER_FLAGS = ("complete", "untriaged", "overdue")  # besides the columns that are described as "1 when ..."
_NUMBERS = ("last", "top", "ratio", "seconds")
# The arguments that name the commit whose rows are read, each with those that may name its lane.
_LANE_OF = {
    "sha": ("lane",),
    "before": ("lane",),
    "new_since": ("lane",),
    "base_sha": ("base_lane",),
    "sha_a": ("lane_a", "lane", "lane_b"),
    "sha_b": ("lane_b", "lane", "lane_a"),
}


def resolve_arguments(
    db: sqlite3.Connection, given: Mapping[str, str], query: Query | None = None
) -> tuple[dict[str, str], list[Notice]]:
    """Return the arguments as they are stored, and why rows may be missing. Raise a ParityError for one that can match nothing.

    `query` is our view or saved query, or None for the user's own SQL. Blank arguments and `(none)` are left as they are.
    """
    given, said = _with_a_baseline(db, given)
    named = {key: value.strip() for key, value in given.items() if value.strip() not in ("", "(none)")}
    found = given | {key: _stored(db, key, given[key], query) for key in named}
    sides = []
    for key in filter(_COMMIT.fullmatch, named):
        if key not in _LANE_OF and WHOLE_SHA.fullmatch(named[key]):
            continue  # a parent, or the commit that wrote a line, need not be stored
        lanes = [found[each] for each in _LANE_OF.get(key, ()) if each in named][:1]
        scope = choose(db, LISTING, named[key], lanes)
        if scope.lanes != lanes:
            raise ParityError(f"{key} is {named[key]}, but it takes a commit alone. Give the lane as its own argument.")
        found[key] = scope.sha
        if key in _LANE_OF:
            said += notices.of_names(db, scope)
            sides.append(Side(scope.sha, *commits.lanes_with_results(db, lanes)))
    configs = found["config"].split(",") if "config" in named else []
    return found, list(dict.fromkeys([*said, *_of_sides(db, sides, configs)]))


def given_once(arguments: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return an address's arguments by name. Raise a ParityError for one with two values, as only one could apply."""
    found: dict[str, str] = {}
    for key, value in arguments:
        if value and found.get(key) not in (None, "", value):
            raise ParityError(f"{key} is given twice, as {found[key]} and as {value}. Give it once.")
        found[key] = found.get(key) or value
    return found


def need_parameters(query: Query, given: Iterable[str]) -> None:
    if unknown := [key for key in given if key not in query.parameters]:
        known = ", ".join(query.parameters)
        raise ParityError(f"{query.name} has no parameter {unknown[0]}. Its parameters are: {known}.")


def _stored(db: sqlite3.Connection, key: str, value: str, query: Query | None) -> str:
    """Return one value as the database spells it. `config` may be a list with commas."""
    text = value.strip()
    if _LANE.fullmatch(key):
        lane = commits.lane_name(db, text)
        commits.lanes_with_results(db, [lane])
        return lane
    if key == "config":
        return ",".join(commits.need_known_configs(db, [name.strip() for name in text.split(",") if name] or [text]))
    if key == "branch" and query and key in query.parameters:
        if not commits.is_branch(db, text):
            raise NotFound(f"no stored commit is on a branch {text}. See what is stored with: parity commits")
        return text
    if key == "fragment":
        return lookup.fragment_of(db, text)
    if key == "test_file" and re.search(r"/|\.py$", text):
        return text if db.execute("select 1 from tests where test_file = ?", (text,)).fetchone() else file_named(text)
    if query and key in _NUMBERS and not re.fullmatch(r"\d*\.?\d+(e-?\d+)?", text):
        raise ParityError(f"{key} is {text}. Give a number.")
    if spellings := _spellings(key, query):
        if query and text.lower() not in spellings:  # in the user's own SQL, the name may mean anything
            raise ParityError(f"{key} is {text}. Give one of: {', '.join(dict.fromkeys(spellings.values()))}.")
        return spellings.get(text.lower(), value)
    return value


def _spellings(key: str, query: Query | None) -> dict[str, str]:
    """Return the stored value for each lower-case spelling of an argument, or nothing when any text will do."""
    if query and (key in _OTHER_FLAGS or query.describe([key]).get(key, "").startswith("1 when")):
        return _FLAGS
    if query and key == "status" and query.name in _WITH_GITHUBS_STATUS:
        return {}
    return {word.lower(): str(word) for name, words in _WORDS.items() if re.fullmatch(name, key) for word in words}


def _with_a_baseline(db: sqlite3.Connection, given: Mapping[str, str]) -> tuple[dict[str, str], list[Notice]]:
    """Return the arguments with a default lane and baseline, as a count of one against the other has no rows without them."""
    if not ({"lane", "base_sha", "base_lane"} <= given.keys() and given.get("sha")):
        return dict(given), []
    defaults = {} if given["lane"] else {"lane": default_lane(db, given["sha"]) or CUDA}
    if not (given["base_sha"] or given["base_lane"]):
        defaults["base_lane"] = CUDA
        sha = commits.resolve(db, given["sha"].strip())
        if (cuda := commits.cuda_of(db, sha)).sha != sha:
            defaults["base_sha"] = cuda.sha
    said = [Notice(NoticeKind.NOTE, f"No {key} was given, so it is {value}.") for key, value in defaults.items()]
    return {**given, **defaults}, said


def _of_sides(db: sqlite3.Connection, sides: list[Side], configs: list[str]) -> Iterator[Notice]:
    yield from notices.of_sides(db, sides, configs, with_cuda=True)
    for side in sides:
        absent = notices.absent_lanes(db, side.sha, [side.lane]) if side.lane else []
        yield from absent or notices.absent_configs(db, side, configs)
    if len(sides) == 2:
        yield from _of_pair(db, *sides)


def _of_pair(db: sqlite3.Connection, a: Side, b: Side) -> list[Notice]:
    if a.lane and b.lane:
        return notices.of_comparing(a, b)
    ours, theirs = (set(commits.lanes_of(db, side.sha)) for side in (a, b))
    if a.lane or b.lane or ours == theirs:
        return []
    kind = NoticeKind.NOTE if ours & theirs - {CUDA} else NoticeKind.NOT_COMPARED
    return [Notice(kind, f"Only one of {a} and {b} has {', '.join(sorted(ours ^ theirs))}, so that is not compared.")]

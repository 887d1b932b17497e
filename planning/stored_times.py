"""How long each file and class took in stored commits, and on average, as PyTorch's planner wants to know."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from parity.core.errors import ParityError, Unanswerable
from parity.core.words import DEFAULT, plural, short, some_of
from parity.planning.planner import Suite, file_name, procs_of, selected
from parity.queries.connection import saved_rows
from parity.queries.staging import bulk
from parity.questions import notices
from parity.questions.answers import Answer
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits, scopes
from parity.questions.scope.commits import Side

DEFAULT_COMMITS = 3
# A name is a file, or a file and class.
Name = tuple[str, ...]

_NEEDS = scopes.Needs(tests=False)  # a pruned commit is refused for its times
_COLUMNS = ("build", "config", "test_file", "seconds")


class Source(NamedTuple):
    """The counted jobs of one commit, lane and job config. An import's build is its lane."""

    sha: str
    lane: str
    config: str
    build: str

    @property
    def side(self) -> Side:
        return Side(self.sha, self.lane)


def sources_of(db: sqlite3.Connection, sha: str, lanes: Sequence[str] = ()) -> list[Source]:
    sql = """
        select sha, lane, config, coalesce((select family from jobs where id = job_id), lane) from reports
        where sha = ? and counted and results group by lane, config
    """
    return [Source(*row) for row in db.execute(sql, (sha,)) if not lanes or row[1] in lanes]


def source_of(db: sqlite3.Connection, side: Side, config: str | None) -> Source:
    """Returns the side's source for that config. With none named, it is `default`, or else the first."""
    sources = {source.config: source for source in _counted_sources(db, side.sha, [side.lane or ""])}
    if config and config not in sources:
        raise ParityError(f"{side} has no results for {config}. Give --config one of: {', '.join(sources)}.")
    return sources.get(config or DEFAULT) or next(iter(sources.values()))


def _counted_sources(db: sqlite3.Connection, sha: str, lanes: Sequence[str]) -> list[Source]:
    """Returns the sources of these lanes. Raises a ParityError when there is none."""
    if found := sources_of(db, sha, lanes):
        return found
    if commits.commit(db, sha)["pruned"]:
        raise Unanswerable(f"{short(sha)} was pruned, so its times are gone. Choose another from: parity commits")
    where = f" on {', '.join(lanes)}" if lanes else ""
    raise ParityError(f"{short(sha)} has no results that count{where}. See why with: parity jobs {short(sha)}")


def suite_of(db: sqlite3.Connection, source: Source, selections: Sequence[str] = ()) -> Suite:
    """Returns every file that ran, or those selected, to be planned as PyTorch would on that build."""
    sql = "select runner from jobs where (sha, lane, config) = (?, ?, ?) and counted order by shard"
    (runner,) = db.execute(sql, source[:3]).fetchone() or (None,)
    files = _nested(_times(db, source, by_class=False).items())
    work = selected(selections, files, lambda: _nested(_times(db, source, by_class=True).items()))
    return Suite(source.build, source.config, work, procs_of(source.build, source.config, runner))


def modules_of(db: sqlite3.Connection, sha: str) -> dict[str, str]:
    """Returns each stored test file as PyTorch's planner names it: with slashes, and without a backend suffix."""
    found = db.execute("select distinct test_file, module from reports where sha = ?", (sha,))
    return {test_file: file_name(module) for test_file, module in found}


def _averaged(
    db: sqlite3.Connection, sources: Iterable[Source], by_class: bool, modules_at: Mapping[str, Mapping[str, str]]
) -> tuple[dict[str, Any], set[Name]]:
    """Returns the times as PyTorch's file holds them, and the build, config and name of each that may be too short."""
    whole: dict[Name, list[float]] = defaultdict(list)
    partial: dict[Name, list[float]] = defaultdict(list)
    for source in sources:
        sql = "select test_file from losses where sha = ? and lane = ? and job_config = ?"
        lost, modules = [file for (file,) in db.execute(sql, source[:3])], modules_at[source.sha]
        cut_short = {file and modules.get(file, file_name(file)) for file in lost}
        for name, seconds in _times(db, source, by_class, modules).items():
            samples = partial if None in cut_short or name[0] in cut_short else whole
            samples[source.build, source.config, *name].append(seconds)
    # A run that lost part of a file would drag its mean down. For lack of another, the longest is nearest the truth.
    means = {key: max(each) for key, each in partial.items()} | {key: fmean(each) for key, each in whole.items()}
    only_partial = partial.keys() - whole.keys()
    fallbacks = {**_fallbacks(means, only_partial), **_fallbacks(means, means.keys() - only_partial)}
    times = _nested((key, round(seconds, 3)) for key, seconds in (means | fallbacks).items())
    times.setdefault(DEFAULT, {}).setdefault(DEFAULT, {})  # PyTorch raises KeyError without it
    return times, only_partial


def _fallbacks(means: dict[Name, float], keys: Iterable[Name]) -> dict[Name, float]:
    """Returns default[config], the mean over builds, and default[default], the mean over everything."""
    pooled: dict[Name, list[float]] = defaultdict(list)
    for key in keys:
        for config in {key[1], DEFAULT}:
            pooled[DEFAULT, config, *key[2:]].append(means[key])
    return {key: fmean(each) for key, each in pooled.items()}


def _times(
    db: sqlite3.Connection, source: Source, by_class: bool, modules: Mapping[str, str] | None = None
) -> dict[Name, float]:
    totals: dict[Name, float] = defaultdict(float)
    if by_class:
        slowest: dict[tuple[str, str], int] = defaultdict(int)
        for (test_file, test_class, _), milliseconds in bulk.class_milliseconds(db, *source[:3]).items():
            key = test_file, test_class
            slowest[key] = max(slowest[key], milliseconds)  # the ranks of a torchrun run side by side
        modules = modules or modules_of(db, source.sha)
        for (test_file, test_class), milliseconds in sorted(slowest.items()):
            if test_class:
                totals[modules[test_file], test_class] += milliseconds / 1000
    else:
        for row in saved_rows(db, "files_of_each_shard", **source._asdict()):
            totals[(file_name(row["module"]),)] += row["seconds"]
    return {name: round(seconds, 3) for name, seconds in totals.items()}


def _nested(items: Iterable[tuple[Name, float]]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for (*path, leaf), seconds in items:
        branch = tree
        for key in path:
            branch = branch.setdefault(key, {})
        branch[leaf] = seconds
    return tree


def mean_times(db: sqlite3.Connection, names: Sequence[str], lanes: Sequence[str]) -> Answer:
    """Returns a row for each build, config and file, over these commits or else the last few sound ones.

    The summary has the `commits` that were averaged, and `files` and `classes` as PyTorch's two files hold them.
    """
    named = [scopes.choose(db, _NEEDS, name, lanes) for name in names]
    chosen = named or scopes.recent(db, _NEEDS, lanes, DEFAULT_COMMITS)
    sources = list(dict.fromkeys(source for scope in chosen for source in _counted_sources(db, scope.sha, scope.asked)))
    modules_at = {scope.sha: modules_of(db, scope.sha) for scope in chosen}
    (files, too_short), (classes, _) = (_averaged(db, sources, by_class, modules_at) for by_class in (False, True))
    said = notices.of_sides(db, list(dict.fromkeys(source.side for source in sources)))
    if too_short:
        where = some_of(sorted({f"{build} {config}" for build, config, _ in too_short}))
        text = f"no whole run was given for {plural(len(too_short), 'file')}, whose times may be too short: {where}."
        said.append(Notice(NoticeKind.WARNING, text))
    found = (
        {"build": build, "config": config, "test_file": file, "seconds": seconds}
        for build, configs in files.items()
        for config, times in configs.items()
        for file, seconds in times.items()
    )
    averaged = [commits.commit(db, sha) for sha in dict.fromkeys(source.sha for source in sources)]
    return Answer(found, _COLUMNS, said, summary={"commits": averaged, "files": files, "classes": classes})

"""One request for a page: its arguments, its snapshot of the database, its tables, and the links to its other states.

A page chooses no commit, lane or config itself. It hands its arguments to the functions that the commands call.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from parity.core.errors import ParityError
from parity.core.words import CUDA, HEADLINE_CONFIGS
from parity.queries import catalog
from parity.queries.connection import Row
from parity.questions import notices
from parity.questions.answers import Answer
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits, missing_lanes, neighbours, scopes
from parity.questions.scope.scopes import Needs, Scope
from parity.web.mounts import Mount, address, linked

Link = Callable[[Row], str | None]
Context = dict[str, Any]  # a template's variables
LATEST = "latest"
SPANS = ("30", "100", "300", "1000")  # of commits, for a page about a period
PAGING = "_page"  # ends the argument that says which of a table's rows are shown


class Source(NamedTuple):
    """Where a table's SQL is, and all of its rows."""

    sql: str | None  # None when Python works the rows out, as for a shard plan
    csv: str
    json: str


class Query(NamedTuple):
    """A saved query or a filtered view. Either has a page of its own, which gives the same rows."""

    name: str
    sql: str
    parameters: Mapping[str, str]
    is_saved: bool

    def source(self, mount: Mount) -> Source:
        path = mount.view(self.name)
        given = {key: value for key, value in self.parameters.items() if value or not self.is_saved}
        return Source(
            address(path, given | {"_show_sql": 1 if self.is_saved else None}),
            address(f"{path}.csv", given),
            address(f"{path}.json", given | {"_stream": "on"}),
        )


def saved(name: str, /, **given: object) -> Query:
    """Returns a saved query. Parameters are text, and blank when not given, as they are when Datasette runs it."""
    found = catalog.saved(name)
    parameters = {key: "" if given.get(key) is None else str(given[key]) for key in found.parameters}
    return Query(name, found.sql, parameters, is_saved=True)


def saved_of(scope: Scope, name: str, /, **given: object) -> Query:
    """Returns a saved query about a scope's commit, lane and configs."""
    return saved(name, sha=scope.sha, lane=scope.lanes[0], config=",".join(scope.configs), **given)


def view(name: str, columns: str = "*", /, **equal_to: object) -> Query:
    """Returns a view's rows with these values. A value of None filters nothing."""
    parameters = {column: str(value) for column, value in equal_to.items() if value is not None}
    where = " and ".join(f"{column} = :{column}" for column in parameters)
    return Query(name, f"select {columns} from {name} where {where}", parameters, is_saved=False)


@dataclass
class Table:
    """One screenful of rows."""

    key: str  # its place on the page, as in #gaps and gaps_page=2
    rows: list[Row]
    columns: dict[str, str]  # each one's heading, by its name
    source: Source | None = None
    first: int = 0
    total: int | None = None  # None when there are more, uncounted
    previous: str | None = None
    next: str | None = None
    bar: str | None = None  # a column that is also drawn
    links: dict[str, Link] = field(default_factory=dict)
    narrows: set[str] = field(default_factory=set)  # the columns whose links only add a filter

    def linking(self, **links: Link) -> Table:
        self.links |= links
        return self

    def drawing(self, column: str) -> Table:
        self.bar = column
        return self


class Choice(NamedTuple):
    label: str
    url: str
    chosen: bool
    note: str = ""  # why it leads to another commit


@dataclass
class Page:
    mount: Mount
    name: str
    db: sqlite3.Connection
    arguments: dict[str, str]
    shown: Row | None = None  # the commit, once it is chosen
    lane: str | None = None  # the lane shown, if only one is
    pinned: dict[str, object] = field(default_factory=dict)  # the arguments that would keep this answer as it is
    notices: list[Notice] = field(default_factory=list)
    kept_lane: str | None = None  # the one that chose the commit, though the address may not name it
    commit_key: str = "sha"  # the argument that names the commit

    def __post_init__(self) -> None:
        commit, _, lane = self.get("sha").partition("@")
        if lane:
            scopes.choose(self.db, scopes.LISTING, self.get("sha"), self.listed("lane"))  # refuses a second lane
            self.arguments |= {"sha": commit, "lane": lane}

    # Arguments

    @property
    def state(self) -> dict[str, object]:
        """Returns the arguments that links to this page keep."""
        return {key: value for key, value in self.arguments.items() if value and not key.endswith(PAGING)}

    def get(self, key: str, default: str = "") -> str:
        return self.arguments.get(key, "").strip() or default

    def listed(self, key: str) -> list[str]:
        """Returns an argument as a repeatable option would give it."""
        return [value] if (value := self.get(key)) else []

    def number(self, key: str, default: int, most: int = 1_000_000, least: int = 1) -> int:
        text = self.get(key, str(default))
        if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise ParityError(f"{key} is {text}. Give a whole number from {least} to {most:,}.")
        return int(text)

    # The commit, lane and config

    @property
    def commit_name(self) -> str:
        return self.get(self.commit_key, LATEST)

    def choose(self, needs: Needs, lanes: Sequence[str] | None = None) -> Scope:
        """Returns the scope that the address names, and show its commit. `lanes` stands in for the address's."""
        lanes = self.listed("lane") if lanes is None else lanes
        name = self.get(self.commit_key) or None
        scope = scopes.choose(self.db, needs, name, lanes, self.listed("config"))
        self.show(scope.sha, scope.lanes[0] if len(scope.lanes) == 1 or scope.asked else None)
        self.arguments |= {"config": scope.configs[0]} if scope.configs else {}
        return scope

    def one_lane(self) -> list[str]:
        """Returns the lane asked for, else the default one. Empty when nothing has results."""
        self.kept_lane = self.get("lane") or scopes.default_lane(self.db, self.commit_name)
        return [self.kept_lane] if self.kept_lane else []

    def scope(self, against_cuda: bool = True) -> Scope:
        """Returns one commit and one lane. The caller adds the notices, which come with the answer to its question."""
        lanes = self.one_lane()
        if against_cuda and lanes == [CUDA] and not self.get("lane"):
            lanes = []  # it has no other lane, and the error will say why
        return self.choose(scopes.GAPS if against_cuda else scopes.RESULTS, lanes)

    def show(self, sha: str, lane: str | None = None) -> Row:
        self.shown, self.lane = commits.commit(self.db, sha), lane
        self.pinned |= {self.commit_key: linked(sha)} | ({"lane": lane} if lane else {})
        return self.shown

    @property
    def is_live(self) -> bool:
        """Returns whether the address names its commit by something that moves, such as `latest` or a branch."""
        return not (self.shown and self.shown["sha"].lower().startswith(self.commit_name.lower()))

    def is_compared(self, sha: str) -> bool:
        """Returns whether CUDA has verdicts to set beside the lane's. If not, its gaps are unknown, not none."""
        return any(row["cuda_total"] for row in self.rows(view("parity_summary", sha=sha, lane=self.lane or "")))

    def warn(self, text: str | None) -> None:
        if text:
            self.notices.append(Notice(NoticeKind.WARNING, text))

    def all_notices(self) -> list[Notice]:
        lanes = [self.lane] if self.lane else []
        moved_on = notices.newer(self.db, self.shown["sha"], lanes) if self.shown and not self.is_live else []
        return list(dict.fromkeys(self.notices + moved_on))

    # Links

    def url(self, **changes: object) -> str:
        """Returns this page in another state, with its tables back at their first rows."""
        return self.mount.page(self.name, **(self.state | changes))

    def link(self, page: str, /, **arguments: object) -> str:
        """Returns another page about this very commit and lane, so that it shows what was counted here."""
        here = {"sha": self.shown and linked(self.shown["sha"]), "lane": self.lane}
        return self.mount.page(page, **(here | arguments))

    def test_link(self, test: Row) -> str:
        return self.mount.test(test, self.shown["sha"] if self.shown else None, self.lane)

    def unknown_link(self, sha: str, lane: str | None) -> str:
        """Returns the page that lists a side's UNKNOWN tests. Those that a PR ran on no lane show only beside its base."""
        compared = None if lane == CUDA else lane
        if any(row["unknown"] for row in self.rows(view("parity_summary", sha=sha, lane=compared))):
            return self.mount.page("absent", sha=linked(sha), lane=compared)
        return self.mount.page("compare", b=linked(sha), lane=lane, change="unknown") + "#changes"

    def at(self, sha: str | None) -> str:
        """Returns this page at another commit, or with None, at `latest`."""
        return self.url(**{self.commit_key: sha and linked(sha)})

    def steps(self) -> tuple[str | None, str | None]:
        """Returns this page at the commits before and after its own that have its lane."""
        assert self.shown
        older, newer = (step(self.db, self.shown, self.lane) for step in (neighbours.older, neighbours.newer))
        return older and self.at(older), newer and self.at(newer)

    def lane_choices(self, with_cuda: bool = False, every: str = "", **fixed: object) -> list[Choice]:
        """Returns every lane of any commit. One that this commit lacks leads to its own `latest`."""
        assert self.shown
        own, unbuilt = commits.lanes_of(self.db, self.shown["sha"]), missing_lanes.unbuilt(self.db, self.shown["sha"])
        found = [Choice(every, self.url(lane=None, **fixed), not self.lane)] if every else []
        for lane in commits.stored_lanes(self.db):
            if lane in own or lane == self.lane:
                found.append(Choice(lane, self.url(lane=lane, **fixed), lane == self.lane))
            else:
                note = f"{lane} {unbuilt.get(lane, 'did not run')} on this commit. This opens its newest."
                found.append(Choice(lane, self.url(lane=lane, **{self.commit_key: None}, **fixed), False, note))
        return [choice for choice in found if with_cuda or choice.label != CUDA or choice.chosen]

    def choices(
        self, key: str, values: Iterable[str], chosen: object, every: str = "", **fixed: object
    ) -> list[Choice]:
        """Returns links that each set one argument. `every` labels a first one that clears it."""
        found = [Choice(value, self.url(**{key: value}, **fixed), value == chosen) for value in values]
        return [Choice(every, self.url(**{key: None}, **fixed), not chosen), *found] if every else found

    def controls(self, scope: Scope, with_cuda: bool = False) -> Context:
        """Returns what the macro `heading` needs, on a page about one commit, lane and config."""
        stored = sorted(commits.configs_of(self.db, commits.Side(scope.sha, self.lane)))
        outside = [config for config in stored if config not in HEADLINE_CONFIGS]
        return {
            "lanes": self.lane_choices(with_cuda, config=None),
            "configs": self.choices("config", stored, next(iter(scope.configs), None), every="all"),
            "outside_headline": outside if scope.needs.cuda and not scope.configs else [],
        }

    # Tables

    def rows(self, query: Query, limit: int | None = None) -> list[Row]:
        with closing(self.db.execute(query.sql, query.parameters)) as cursor:
            return [dict(row) for row in islice(cursor, limit)]

    def rows_needed(self, key: str, size: int) -> int:
        """Returns how many rows it takes to show a table's current page, and to tell whether it has another."""
        return self.number(key + PAGING, 1) * size + 1

    def table(self, query: Query, columns: str, key: str = "", size: int = 25, count: bool = True) -> Table:
        """Returns a query's table. `columns` is like "lane, gaps: Gaps found". Without `count`, no later rows are read."""
        with closing(self.db.execute(query.sql, query.parameters)) as cursor:
            return self.table_of(key or query.name, cursor, columns, query, size, count)

    def table_of(
        self,
        key: str,
        rows: Iterable[Any],
        columns: str,
        source: Query | Source | None,
        size: int = 25,
        count: bool = True,
    ) -> Table:
        """Returns a table of rows that a shared function gave. `source` is where the same rows can be downloaded.

        An answer's rows are never shown without its notices.
        """
        self.notices += rows.notices if isinstance(rows, Answer) else []
        number, rest = self.number(key + PAGING, 1), iter(rows)
        first = sum(1 for _ in islice(rest, (number - 1) * size))
        shown = [dict(row) for row in islice(rest, size)]
        more = sum(1 for _ in islice(rest, None if count else 1))

        def turned(to: int) -> str:
            return self.mount.page(self.name, **(self.arguments | {key + PAGING: to})) + f"#{key}"

        named = [column.strip().partition(": ") for column in columns.split(",")]
        return Table(
            key,
            shown,
            {name: heading or name.replace("_", " ").capitalize() for name, _, heading in named},
            source.source(self.mount) if isinstance(source, Query) else source,
            first,
            total=None if more and not count else first + len(shown) + more,
            previous=turned(min(number - 1, max(1, -(-first // size)))) if number > 1 else None,
            next=turned(number + 1) if more else None,
        )

    def own_download(self, **changes: object) -> Source:
        """Returns the source of rows that no SQL gives: this page's address, pinned, with .csv or .json."""
        arguments = self.state | self.pinned | changes
        return Source(None, *(self.mount.page(f"{self.name}.{end}", **arguments) for end in ("csv", "json")))

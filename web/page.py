"""One request for a page: its arguments, its snapshot of the database, and its tables."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from textwrap import dedent
from typing import Any, NamedTuple

from parity.errors import ParityError
from parity.queries import catalog, commits
from parity.queries.connection import Row
from parity.web.sites import Site, address

Context = dict[str, Any]  # a template's variables


class Source(NamedTuple):
    """Where a table's SQL is, and all of its rows."""

    sql: str | None  # None for a shard plan, which no SQL gives
    csv: str
    json: str


class Choice(NamedTuple):
    label: str
    url: str
    chosen: bool


@dataclass
class Table:
    key: str
    rows: list[Row]
    columns: list[tuple[str, str]]  # name and heading
    source: Source | None = None
    first: int = 0
    total: int | None = None  # None when there are more, uncounted
    previous: str | None = None
    next: str | None = None
    bar: str | None = None  # a column that is also drawn
    links: dict[str, Callable[[Row], str | None]] = field(default_factory=dict)

    def linking(self, **links: Callable[[Row], str | None]) -> Table:
        self.links |= links
        return self

    def drawing(self, column: str) -> Table:
        self.bar = column
        return self


class Query(NamedTuple):
    name: str
    sql: str
    parameters: Mapping[str, object]
    saved: bool = False


def query(name: str, sql: str, /, **parameters: object) -> Query:
    """Parameters are text, as they will be when Datasette runs the same SQL."""
    return Query(
        name, dedent(sql).strip(), {key: "" if value is None else str(value) for key, value in parameters.items()}
    )


def saved(name: str, /, **given: object) -> Query:
    found = catalog.saved(name)
    return query(name, found.sql, **{key: given.get(key) for key in found.parameters})._replace(saved=True)


@dataclass
class Page:
    site: Site
    name: str
    db: sqlite3.Connection
    arguments: dict[str, str]
    sha: str | None = None  # the commit shown, at which its links to tests open

    def get(self, key: str, default: str = "") -> str:
        return self.arguments.get(key, "").strip() or default

    def number(self, key: str, default: int, most: int = 1_000_000, least: int = 1) -> int:
        text = self.get(key, str(default))
        if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise ParityError(f"{key} is {text}. Give a whole number from {least} to {most:,}.")
        return int(text)

    def commit(self) -> Row:
        """The commit that `sha` names. `latest` is the newest that is sound for `lane`."""
        lanes = [lane] if (lane := self.get("lane")) else []
        self.sha = commits.resolve(self.db, self.get("sha", "latest"), lanes)
        return commits.commit(self.db, self.sha)

    def lane(self, sha: str, lanes: Sequence[str]) -> str | None:
        """The lane asked for, else whichever of `lanes` ran the most configs. MI350 is the lane that trunk runs."""
        if asked := self.get("lane"):
            return commits.need_lanes(self.db, sha, [asked])[0]
        ran = dict(
            self.db.execute(
                "select lane, count(*) from configs where sha = ? and tests group by lane", (sha,)
            ).fetchall()
        )
        return max(lanes, key=lambda lane: (lane == "mi350", ran.get(lane, 0)), default=None)

    def url(self, **changes: object) -> str:
        """This page in another state, with its tables back at their first rows."""
        kept = {key: value for key, value in self.arguments.items() if value and not key.endswith("_page")}
        return self.site.page(self.name, **(kept | changes))

    def choices(
        self, key: str, values: Iterable[str], chosen: object, every: str = "", **fixed: object
    ) -> list[Choice]:
        """Links that each set one argument. `every` labels a first one that clears it."""
        found = [Choice(value, self.url(**{key: value}, **fixed), value == chosen) for value in values]
        return [Choice(every, self.url(**{key: None}, **fixed), not chosen), *found] if every else found

    def rows(self, query: Query) -> list[Row]:
        return [dict(row) for row in self.db.execute(query.sql, query.parameters)]

    def source(self, query: Query) -> Source:
        path, given = self.site.root, {"sql": query.sql, **query.parameters}
        named: dict[str, object] = {"_name": query.name}
        if query.saved:
            path, given, named = self.site.view(query.name), dict(query.parameters), {}
        return Source(
            address(path, given | ({"_show_sql": 1} if query.saved else {})),
            address(f"{path}.csv", given | named),
            address(f"{path}.json", given | named | {"_stream": "on"}),
        )

    def table(self, query: Query, columns: str, size: int = 25, count: bool = True) -> Table:
        """`columns` is like "lane, gaps: Gaps found". Without `count`, only the rows up to those shown are read."""
        limit = "" if count else f"\nlimit {self.number(f'{query.name}_page', 1) * size + 1}"
        with closing(self.db.execute(query.sql + limit, query.parameters)) as cursor:
            return self.table_of(query.name, cursor, columns, self.source(query), size, count)

    def table_of(
        self, key: str, rows: Iterable[Any], columns: str, source: Source | None, size: int = 25, count: bool = True
    ) -> Table:
        number, rest = self.number(f"{key}_page", 1), iter(rows)
        first = sum(1 for _ in islice(rest, (number - 1) * size))
        shown = [dict(row) for row in islice(rest, size)]
        more = sum(1 for _ in islice(rest, None if count else 1))

        def turned(to: int) -> str:
            return self.site.page(self.name, **(self.arguments | {f"{key}_page": to})) + f"#{key}"

        named = [column.strip().partition(": ") for column in columns.split(",")]
        return Table(
            key,
            shown,
            [(name, heading or name.replace("_", " ").capitalize()) for name, _, heading in named],
            source,
            first,
            total=None if more and not count else first + len(shown) + more,
            previous=turned(min(number - 1, max(1, -(-first // size)))) if number > 1 else None,
            next=turned(number + 1) if more else None,
        )

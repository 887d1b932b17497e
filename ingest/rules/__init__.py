"""The rule tables: the defaults in this folder, with a user's file laid over them."""

from __future__ import annotations

import json
import re
import sqlite3
import tomllib
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from parity.core.identity import typed_file
from parity.queries.connection import setting
from parity.queries.database import set_setting

_LISTS = ("special_builds", "subset_lanes", "excluded_files", "excluded_classes", "templates")
_CONDITIONS = ("message", "exactly", "file", "class", "words")
# mi350, gfx1201, cuda-12.8
LANE_NAME = re.compile(r"\w[\w.+-]{0,63}")
_parse_defaults = cache(tomllib.loads)


@dataclass(frozen=True)
class Rule:
    id: str
    conditions: dict[str, list[str]]


@dataclass(frozen=True)
class SkipRule(Rule):
    reason: str


@dataclass(frozen=True)
class OwnerRule(Rule):
    assignee: str
    reasons: list[str]  # empty for any


@dataclass(frozen=True)
class Rules:
    aliases: dict[str, str]
    special_builds: list[str]
    subset_lanes: list[str]
    excluded_files: list[str]
    excluded_classes: list[str]
    # These only label gaps. A lane's fingerprint holds the repr of the rest, so changing these recomputes no verdict.
    templates: list[str] = field(repr=False)
    skip_rules: list[SkipRule] = field(repr=False)
    owners: list[OwnerRule] = field(repr=False)


def default_text() -> str:
    files = ("templates.toml", "lanes.toml", "repositories.toml", "skip_reasons.toml")
    return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in files)


def parse_own(text: str) -> dict[str, Any]:
    """Returns a user's TOML, which may have been pasted from a web page."""
    return tomllib.loads(unicodedata.normalize("NFC", text).replace("\xa0", " "))


def read_tables(own: str = "") -> dict[str, Any]:
    """Returns the tables in force: a user's lists and aliases add to ours, less `[remove]`, and their skip rules go first.

    `own` is not checked here, so that rules which an earlier release accepted never stop a database from opening.
    """
    tables, mine = _parse_defaults(default_text()), parse_own(own)
    removed = mine.get("remove", {})
    tables = tables | {key: _without(tables[key], names) for key, names in removed.items()}
    lists = {key: list(dict.fromkeys([*tables[key], *mine.get(key, [])])) for key in _LISTS}
    aliases = tables["aliases"] | {word.lower(): lane for word, lane in mine.get("aliases", {}).items()}
    own_rules = _with_ids("own", mine.get("skip_rules", []))
    replaced = {rule["id"] for rule in own_rules}
    skip_rules = own_rules + [rule for rule in tables["skip_rules"] if rule["id"] not in replaced]
    owners = _with_ids("owner", mine.get("owners", []))
    repositories = [*mine.get("repositories", []), *tables.get("repositories", [])]
    laid_over = {"aliases": aliases, "skip_rules": skip_rules, "owners": owners, "repositories": repositories}
    return tables | lists | laid_over


def built_in_names() -> dict[str, list[str]]:
    """Returns what a user's `[remove]` may name, by table."""
    return {key: list(map(_name_of, table)) for key, table in _parse_defaults(default_text()).items()}


def reworded(own: str) -> str:
    """Returns rules from before database format 3, when a list replaced the built-in one, with the same meaning today."""
    mine, built_in = parse_own(own), built_in_names()
    left_out = {key: [name for name in built_in[key] if name not in mine[key]] for key in _LISTS if key in mine}
    lines = "".join(f"{key} = {json.dumps(names)}\n" for key, names in left_out.items() if names)
    return f"{own}\n\n# The built-in entries that the lists above left out.\n[remove]\n{lines}" if lines else own


def rules_of(tables: dict[str, Any]) -> Rules:
    skip_rules = [SkipRule(rule["id"], _conditions(rule), rule["reason"].strip()) for rule in tables["skip_rules"]]
    owners = [
        OwnerRule(rule["id"], _conditions(rule), rule["assignee"].strip(), entries_of(rule.get("reason", [])))
        for rule in tables["owners"]
    ]
    return Rules(
        aliases=tables["aliases"], skip_rules=skip_rules, owners=owners, **{key: tables[key] for key in _LISTS}
    )


def entries_of(condition: str | list[str]) -> list[str]:
    return [entry.strip() for entry in ([condition] if isinstance(condition, str) else condition)]


def _name_of(entry: str | dict[str, Any]) -> str:
    return entry if isinstance(entry, str) else str(entry["id"])


def _without(table: dict[str, str] | list[Any], names: list[str]) -> dict[str, str] | list[Any]:
    if isinstance(table, dict):
        return {word: lane for word, lane in table.items() if word not in names}
    return [entry for entry in table if _name_of(entry) not in names]


def _with_ids(prefix: str, rules: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"id": f"{prefix}-{place}"} | rule for place, rule in enumerate(rules, 1)]


def _conditions(rule: dict[str, Any]) -> dict[str, list[str]]:
    conditions = {key: entries_of(rule[key]) for key in _CONDITIONS if key in rule}
    if "file" in conditions:
        conditions["file"] = list(map(typed_file, conditions["file"]))
    return conditions


def set_rules(db: sqlite3.Connection, own: str) -> None:
    """Stores this release's tables, with the user's own laid over them."""
    if db.execute("delete from _settings where name = 'own_lists_replace'").rowcount:  # an upgrade left it
        own = reworded(own)
    elif (earlier := setting(db, "own_rules")) and earlier != own:  # this may be their only copy
        set_setting(db, "previous_rules", earlier)
    set_setting(db, "rules", json.dumps(read_tables(own)))
    set_setting(db, "own_rules", own)


def rules_in_force(db: sqlite3.Connection) -> Rules:
    return rules_of(json.loads(setting(db, "rules") or "{}"))

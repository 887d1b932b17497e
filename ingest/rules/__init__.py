"""The rule tables: the defaults in this folder, with a user's file laid over them."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parity.errors import ParityError

_LISTS = ("special_builds", "subset_lanes", "excluded_files", "excluded_classes", "templates")
_CONDITIONS = ("message", "exactly", "file", "class", "words")
LANE_NAME = re.compile(r"\w[\w.+-]{0,63}")


@dataclass(frozen=True)
class SkipRule:
    id: str
    reason: str
    conditions: dict[str, list[str]]


@dataclass(frozen=True)
class Rules:
    aliases: dict[str, str]
    special_builds: list[str]
    subset_lanes: list[str]
    excluded_files: list[str]
    excluded_classes: list[str]
    templates: list[str]
    skip_rules: list[SkipRule]


def default_text() -> str:
    files = ("templates.toml", "lanes.toml", "skip_reasons.toml")
    return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in files)


def read_tables(defaults: str, own: str = "", name: str = "the rules") -> dict[str, Any]:
    """A user's aliases are added, their skip rules go first, and their lists replace ours."""
    tables = tomllib.loads(defaults)
    try:
        mine = tomllib.loads(unicodedata.normalize("NFC", own).replace("\xa0", " "))  # as pasted from a web page
        _check(mine)
    except ValueError as error:
        raise ParityError(f"cannot use {name}: {error}. See the defaults with: parity rules show --defaults") from None
    aliases = tables["aliases"] | {word.lower(): lane for word, lane in mine.get("aliases", {}).items()}
    own_rules = [{"id": f"own-{place}"} | rule for place, rule in enumerate(mine.get("skip_rules", []), 1)]
    replaced = {rule["id"] for rule in own_rules}
    skip_rules = own_rules + [rule for rule in tables["skip_rules"] if rule["id"] not in replaced]
    return tables | mine | {"aliases": aliases, "skip_rules": skip_rules}


def rules_of(tables: dict[str, Any]) -> Rules:
    skip_rules = [
        SkipRule(rule["id"], rule["reason"], {key: _listed(rule[key]) for key in _CONDITIONS if key in rule})
        for rule in tables["skip_rules"]
    ]
    return Rules(aliases=tables["aliases"], skip_rules=skip_rules, **{key: tables[key] for key in _LISTS})


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(entry, str) for entry in value)


def _check(tables: dict[str, Any]) -> None:
    for key, value in tables.items():
        if key in _LISTS:
            if not _is_texts(value):
                raise ValueError(f"{key} must be a list of strings")
        elif key == "aliases":
            if not isinstance(value, dict):
                raise ValueError('[aliases] must hold lines such as gfx950 = "mi350"')
            for word, lane in value.items():
                if not isinstance(lane, str) or not LANE_NAME.fullmatch(lane) or lane == "cuda":
                    raise ValueError(f"the alias {word} must name an AMD lane (lists go above [aliases])")
        elif key == "skip_rules":
            for place, rule in enumerate(value if isinstance(value, list) else [None], 1):
                _check_skip_rule(place, rule)
        else:
            raise ValueError(f"{key} is not one of: {', '.join((*_LISTS, 'aliases', 'skip_rules'))}")


def _check_skip_rule(place: int, rule: object) -> None:
    if not isinstance(rule, dict) or not isinstance(rule.get("reason"), str) or not isinstance(rule.get("id", ""), str):
        raise ValueError(f"[[skip_rules]] number {place} needs a reason")
    if not rule["reason"].strip():
        raise ValueError(f"the reason of skip rule {place} is blank")
    conditions = rule.keys() - {"id", "reason"}
    if not conditions or not conditions <= set(_CONDITIONS):
        raise ValueError(f"skip rule {place} must have some of {', '.join(_CONDITIONS)}, and nothing else")
    if not all(rule[key] != [] and _is_texts(_listed(rule[key])) for key in conditions):
        raise ValueError(f"each condition of skip rule {place} must be a string or a list of strings")

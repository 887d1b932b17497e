"""What a user's rules file may hold."""

from __future__ import annotations

import re
from typing import Any

import msgspec

from parity.core.errors import ParityError
from parity.core.words import CUDA
from parity.ingest.rules import LANE_NAME, built_in_names, entries_of, parse_own
from parity.ingest.rules.naming import FIELDS, fields_in

_Condition = str | list[str] | None
# " - at `$.owners[0].file`", " - at `$.subset_lanes`"
_PLACE = re.compile(r" - at `\$\.(?P<table>\w+)(?:\[(?P<index>\d+)\])?(?:\.(?P<key>\w+))?.*`$")


class _Entry(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    id: str = ""

    def __post_init__(self) -> None:
        for field in msgspec.structs.fields(self):
            if field.required:
                _need_text(field.name, getattr(self, field.name))


class _Rule(_Entry, kw_only=True):
    """Its conditions are the fields that default to None."""

    message: _Condition = None
    exactly: _Condition = None
    file: _Condition = None
    test_class: _Condition = msgspec.field(default=None, name="class")
    words: _Condition = None

    def __post_init__(self) -> None:
        super().__post_init__()
        fields = [field for field in msgspec.structs.fields(self) if field.default is None]
        conditions = {field.encode_name: getattr(self, field.name) for field in fields}
        given = {key: entries_of(value) for key, value in conditions.items() if value is not None}
        if not given:
            raise ValueError(f"it needs a condition: {', '.join(conditions)}")
        for key, entries in given.items():
            # exactly = "" is how to ask for a skip with no message.
            if not entries or ("" in entries and key != "exactly"):
                raise ValueError(f"its condition `{key}` is blank. Fill it in, or delete it")


class _SkipRule(_Rule, kw_only=True):
    reason: str


class _OwnerRule(_Rule, kw_only=True):
    assignee: str
    reason: _Condition = None


class _Repository(_Entry, kw_only=True):
    repo: str = ""
    job: str
    artifact: str

    def __post_init__(self) -> None:
        super().__post_init__()
        fields = fields_in(self.job)
        if len({*fields} & {*FIELDS}) < len(fields) or ("shard" in fields) != ("total" in fields):
            raise ValueError("its job may hold {family}, {config}, and {shard} with {total}, each once")
        if unknown := [name for name in fields_in(self.artifact) if name not in fields]:
            raise ValueError(f"its artifact holds {{{unknown[0]}}}, which its job does not")


class _RulesFile(msgspec.Struct, forbid_unknown_fields=True):
    special_builds: list[str] = []
    subset_lanes: list[str] = []
    excluded_files: list[str] = []
    excluded_classes: list[str] = []
    templates: list[str] = []
    aliases: dict[str, Any] = {}
    skip_rules: list[_SkipRule] = []
    owners: list[_OwnerRule] = []
    repositories: list[_Repository] = []
    remove: dict[str, list[str]] = {}

    def __post_init__(self) -> None:
        built_in = built_in_names()
        for table, names in self.remove.items():
            if table not in built_in:
                raise ValueError(f"[remove] takes {', '.join(built_in)}, not {table}")
            if unknown := [name for name in names if name not in built_in[table]]:
                raise ValueError(f"[remove] names {unknown[0]!r}, which is not among the built-in {table}")
        for word, lane in self.aliases.items():
            if not isinstance(lane, str) or not LANE_NAME.fullmatch(lane) or lane == CUDA:
                raise ValueError(f"the alias {word} must name an AMD lane (lists go above [aliases])")
        for entry in self.special_builds:  # a blank one is in every job's name
            _need_text("entry in special_builds", entry)


def check_rules(text: str, name: object) -> None:
    try:
        msgspec.convert(parse_own(text), _RulesFile)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ParityError(
            f"cannot use {name}: {_in_words(str(error))}. Nothing was changed. "
            "See the built-in rules with: parity rules show --defaults"
        ) from None


def _need_text(key: str, value: str) -> None:
    if not value.strip():
        raise ValueError(f"its {key} is blank")


def _in_words(error: str) -> str:
    """Returns msgspec's error with its place in words, counting a file's rules from 1."""
    if not (place := _PLACE.search(error)):
        return error
    table = place["table"] if place["index"] is None else f"{place['table']} number {int(place['index']) + 1}"
    return f"{', '.join(filter(None, (table, place['key'])))}: {error[: place.start()]}"

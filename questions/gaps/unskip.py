"""Which skipped tests could be enabled today, and how is each one run?"""

from __future__ import annotations

import shlex
import sqlite3
from fnmatch import fnmatchcase

from parity.core.identity import bare_class, dotted, module_of
from parity.core.words import INDUCTOR
from parity.queries.connection import Row
from parity.questions.answers import Answer, for_lanes
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope.scopes import Scope

_COLUMNS = (
    "sha lane config test_file test_class test_name is_gap passes_on fails_on evidence message skip_reason assignee "
    "issue_url command site site_url"
)


def unskip(db: sqlite3.Connection, scope: Scope, file: str | None = None) -> Answer:
    """Return the skipped tests that are known to pass, in the files that match the glob `file`."""
    found = [test | {"command": _command(test)} for test in for_lanes(db, "unskip_candidates", scope)]
    kept = [test for test in found if not file or is_in_file(test["test_file"], file)]
    text = f"no file like {file} has a candidate, though others have {len(found):,}."
    return Answer.of(db, scope, kept, _COLUMNS.split(), [Notice(NoticeKind.NOTE, text)] if found and not kept else [])


def is_in_file(test_file: str, glob: str) -> bool:
    """Return whether the file matches the glob, which may be spelled as a path."""
    return test_file == glob or fnmatchcase(test_file, dotted(glob))


def environment_of(config: str, test_file: str) -> dict[str, str]:
    """Return the variables with which the config's job runs this file."""
    if config == "slow":
        return {"PYTORCH_TEST_WITH_SLOW": "1"}
    is_compiled = config == INDUCTOR and not test_file.startswith("inductor.")
    return {"PYTORCH_TEST_WITH_INDUCTOR": "1"} if is_compiled else {}


def _command(test: Row) -> str:
    """Return the shell command that runs the test in a PyTorch checkout."""
    module = module_of(test["test_file"])
    path = module.replace(".", "/")
    if module != test["test_file"]:  # a file that runs once for each backend needs what run_test.py sets up
        arguments = ["test/run_test.py", f"--include={path}", "-k", test["test_name"].lstrip("-")]
    else:
        classes = filter(None, bare_class(test["test_class"]).split("."))
        arguments = ["-m", "pytest", "::".join([f"test/{path}.py", *classes, test["test_name"]])]
    environment = {"PYTORCH_TEST_WITH_ROCM": "1"} | environment_of(test["config"], test["test_file"])
    return shlex.join([*(f"{name}={value}" for name, value in environment.items()), "python", *arguments])

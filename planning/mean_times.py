"""How long each test file takes on average, as PyTorch's planner wants to know."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from parity.core.words import plural
from parity.planning import stored_times
from parity.planning.shard_plans import some_of
from parity.questions import notices
from parity.questions.answers import Answer
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits, scopes
from parity.questions.scope.commits import Side

_NEEDS = scopes.Needs(tests=False)  # a pruned commit is refused for its times
_COLUMNS = ("build", "config", "test_file", "seconds")


def mean_times(db: sqlite3.Connection, names: Sequence[str], lanes: Sequence[str]) -> Answer:
    """Return a row for each build, config and file, over these commits or else the last few sound ones.

    The summary has the `commits` that were averaged, and `files` and `classes` as PyTorch's two files hold them.
    """
    named = [scopes.choose(db, _NEEDS, name, lanes) for name in names]
    chosen = named or scopes.recent(db, _NEEDS, lanes, stored_times.DEFAULT_COMMITS)
    sources = list(dict.fromkeys(source for scope in chosen for source in stored_times.counted_sources(db, scope)))
    files, classes = (stored_times.averaged(db, sources, by_class) for by_class in (False, True))
    said = notices.of_sides(db, list(dict.fromkeys(Side(source.sha, source.lane) for source in sources)))
    if files.partial:
        where = some_of(sorted({f"{build} {config}" for build, config, _ in files.partial}))
        text = (
            f"no whole run was given for {plural(len(files.partial), 'file')}, whose times may be too short: {where}."
        )
        said.append(Notice(NoticeKind.WARNING, text))
    found = (
        {"build": build, "config": config, "test_file": file, "seconds": seconds}
        for build, configs in files.times.items()
        for config, times in configs.items()
        for file, seconds in times.items()
    )
    averaged = [commits.commit(db, sha) for sha in dict.fromkeys(source.sha for source in sources)]
    return Answer(found, _COLUMNS, said, summary={"commits": averaged, "files": files.times, "classes": classes.times})

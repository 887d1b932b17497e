"""One lane of one commit as JUnit or CSV, on stdout or in files."""

from __future__ import annotations

import re
import sqlite3
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain, groupby, product, tee
from operator import attrgetter
from pathlib import Path
from typing import TextIO
from xml.sax.saxutils import escape

from parity.core import identity
from parity.core.errors import ParityError
from parity.core.files import replacing_text
from parity.core.words import DEFAULT, ERROR, FAILED, SKIPPED, XFAILED, short
from parity.ingest.parse.records import LOST_EVIDENCE
from parity.queries.connection import Row, columns_of
from parity.queries.staging import bulk
from parity.questions.losses import losses_of, sentences
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.render.csv_columns import LINE_END, Formatted, lines_of
from parity.render.printing import write_csv

_REPORT = "parity-junit.xml"
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# As references, these survive a parser and do nothing to a terminal.
_IN_TEXT = re.compile("[\r\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_IN_ATTRIBUTES = {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"}
_COUNTS = ("tests", "failures", "errors", "skipped")


def write_junit(db: sqlite3.Connection, side: Side, asked: Sequence[str], out: Path | None) -> list[Row]:
    """Writes one report, or in a folder one for each config. Returns what makes those configs incomplete."""
    configs = _configs(db, side, "select config from configs where sha = ? and lane = ? order by config", asked)
    losses = losses_of(db, side, configs)
    if not (out and _is_folder(out)):
        with _opened(out) as file:
            file.writelines(_junit(db, side, configs, sentences(losses)))
        return losses
    lossy = {config for (config,) in db.execute("select config from losses where sha = ? and lane = ?", side)}
    # `import` takes the config from such a name. As 1 shard of 2, the tests that it lacks stay UNKNOWN.
    paths = {config: out / f"test-{config}-1-{2 if config in lossy else 1}_" / _REPORT for config in configs}
    for config, path in paths.items():
        with _opened(path) as file:
            file.writelines(_junit(db, side, [config], sentences(losses_of(db, side, [config]))))
    earlier = {path for config in asked or ["*"] for path in out.glob(f"test-{config}-1-[12]_/{_REPORT}")}
    for stale in earlier - {*paths.values()}:
        stale.unlink()
        with suppress(OSError):
            stale.parent.rmdir()
    return losses


def write_results(db: sqlite3.Connection, side: Side, asked: Sequence[str], out: Path | None) -> list[Row]:
    """Writes the `results` view, whose configs are the jobs' own. Returns what makes them incomplete."""
    configs = _configs(db, side, "select distinct config from reports where sha = ? and lane = ? order by 1", asked)
    columns = columns_of(db, "results")
    blocks, same = tee(block for block in bulk.results_as_stored(db, side.sha, side.lane) if block.config in configs)
    with _opened(out / "results.csv" if out and _is_folder(out) else out) as file:
        write_csv(file, columns, ())
        for block, lines in zip(blocks, lines_of(columns, same), strict=True):
            file.write(LINE_END.join([*block.in_view_order(lines), ""]))
    return [loss for loss in losses_of(db, side) if not asked or loss["job_config"] in asked]


def _configs(db: sqlite3.Connection, side: Side, sql: str, asked: Sequence[str]) -> list[str]:
    if commits.commit(db, side.sha)["pruned"]:
        raise ParityError(f"{short(side.sha)} was pruned, so its results are gone. Ingest it again, or open a backup.")
    if not (stored := [config for (config,) in db.execute(sql, side)]):
        raise ParityError(f"{side} has no results. See why with: parity jobs {short(side.sha)}")
    for config in asked:
        if config not in stored:
            raise ParityError(f"{side} has no config {config}. Give --config one of: {', '.join(stored)}.")
    return [config for config in stored if not asked or config in asked]


def _is_folder(out: Path) -> bool:
    return out.is_dir() if out.exists() else not out.suffix


@contextmanager
def _opened(path: Path | None) -> Iterator[TextIO]:
    """Yields stdout, or a file that appears only once all of it is written."""
    if path is None:
        yield sys.stdout
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_text(path) as file:
        yield file


def _junit(db: sqlite3.Connection, side: Side, configs: Sequence[str], lost: Sequence[str]) -> Iterator[str]:
    """Yields the XML: a suite for each file and config, and a case for each test. `lost` says what evidence is missing."""
    files: dict[str, dict[str, list[bulk.Verdicts]]] = defaultdict(lambda: defaultdict(list))
    for block in bulk.verdicts(db, side.sha, side.lane or ""):
        if block.config in configs:
            files[block.test_file][block.config].append(block)
    suites = {(file, config): _counts(blocks) for file, own in files.items() for config, blocks in own.items()}
    yield '<?xml version="1.0" encoding="utf-8"?>\n'
    yield f"<testsuites{_attributes(name=str(side), **_totals(suites.values(), _COUNTS[:3]))}>\n"
    for file in list(files):
        own = files.pop(file)  # so that only one file's names and messages are held
        seen: dict[str, set[str]] = defaultdict(set)
        for config in sorted(own, key=lambda config: config != DEFAULT):
            yield f"<testsuite{_attributes(name=file, **_totals([suites[file, config]]))}>\n"
            yield f"<properties><property{_attributes(name='config', value=config)}/></properties>\n"
            for test_class, blocks in groupby(own[config], attrgetter("test_class")):
                yield _cases(blocks, seen[test_class])
            yield "</testsuite>\n"
    if lost:
        text = _text("\n".join(lost))
        yield f"<testsuite{_attributes(name=LOST_EVIDENCE, **_totals([]))}>"
        yield f"<system-err>{text}</system-err></testsuite>\n"
    yield "</testsuites>\n"


def _counts(blocks: Sequence[bulk.Verdicts]) -> Row:
    statuses = Counter(chain.from_iterable(block.status for block in blocks))
    counts = statuses.total(), statuses[FAILED], statuses[ERROR], statuses[SKIPPED] + statuses[XFAILED]
    seconds = sum(sum(filter(None, block.seconds)) for block in blocks)
    return {**dict(zip(_COUNTS, counts, strict=True)), "seconds": seconds}


def _totals(suites: Collection[Row], counts: Sequence[str] = _COUNTS) -> dict[str, str]:
    seconds = sum(suite["seconds"] for suite in suites)
    return {key: str(sum(suite[key] for suite in suites)) for key in counts} | {"time": f"{seconds:.3f}"}


def _cases(blocks: Iterable[bulk.Verdicts], seen: set[str]) -> str:
    """Returns one class's cases in order of name, and adds their names to those `seen` under earlier configs."""
    cases: dict[str, str] = {}
    for block in blocks:
        classname, file = _spelling(block.test_file, block.test_class)
        start, in_file = f"<testcase{_attributes(classname=classname)}", _attributes(file=file)
        ends = _ENDS.of(zip(block.status, block.flaky, block.message, block.detail, strict=True))
        for name, time, end in zip(block.test_name, _TIMES.of(block.seconds), ends, strict=True):
            # A reader would take the same name under a second config for a retry, which could hide a failure.
            shown = _text(f"{name} [{block.config}]" if name in seen else name, _IN_ATTRIBUTES)
            cases[name] = f'{start} name="{shown}"{time}{in_file}{end}'
    seen.update(cases)
    return "".join(map(cases.__getitem__, sorted(cases)))


def _end_of_case(verdict: tuple[str, int, str | None, str | None]) -> str:
    status, flaky, message, detail = verdict
    if status in (FAILED, ERROR):
        tag = "failure" if status == FAILED else "error"
        body = f"<{tag}{_attributes(message=message)}>{_text(detail or message or '')}</{tag}>"
    elif status in (SKIPPED, XFAILED):
        body = f"<skipped{_attributes(type='pytest.xfail' if status == XFAILED else None, message=message)}/>"
    elif flaky:
        body = '<flakyFailure type="flaky" message="It failed, then passed."/>'
    else:
        return "/>\n"
    return f">{body}</testcase>\n"


_ENDS = Formatted(_end_of_case, most=500)
_TIMES = Formatted[float | None](lambda seconds: "" if seconds is None else f' time="{seconds:.3f}"', most=100_000)


@lru_cache(maxsize=64)
def _spelling(test_file: str, test_class: str) -> tuple[str, str | None]:
    """Returns the `classname` and `file` that read back as this file and class: pytest's spelling, wherever it does."""
    module, path = identity.module_of(test_file), identity.source_path(test_file)
    classnames = (f"{module}.{test_class}" if test_class else module, test_class)
    for file, classname in product((path, f"test/{path}", None), classnames):
        read_back = identity.file_of(file or "", classname, [test_file]), identity.class_of(classname, test_file)
        if read_back == (test_file, test_class):
            return classname, file
    return classnames[0], path


def _attributes(**values: str | None) -> str:
    return "".join(f' {key}="{_text(value, _IN_ATTRIBUTES)}"' for key, value in values.items() if value is not None)


def _text(text: str, entities: dict[str, str] | None = None) -> str:
    if text.isidentifier():
        return text
    return _IN_TEXT.sub(lambda match: f"&#{ord(match[0])};", escape(_FORBIDDEN.sub("\ufffd", text), entities or {}))

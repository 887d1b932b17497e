"""`parity unskip --pr`."""

from __future__ import annotations

from pathlib import Path
from typing import NoReturn

from parity.commands.options import finish, warehouse
from parity.core import terminal
from parity.core.progress import Bar
from parity.ingest.database import writing
from parity.questions.scope.scopes import SINCE, choose
from parity.render.printing import Format, print_document
from parity.render.proof import COMMENT_BYTES, proof_document


def prove(
    db: Path,
    pr: int,
    source: Path | None,
    sites: list[str],
    lanes: list[str] | None,
    configs: list[str] | None,
    file: str | None,
    format: Format,
) -> NoReturn:
    """Prints what each lane did on the PR, and exits 4 unless every test passed."""
    if source:
        _blame_the_base(db, pr, source)
    answer = warehouse(db).unskip(pr=pr, site=sites, lane=lanes, config=configs, file=file)
    print_document(proof_document(answer, format == Format.MARKDOWN), format, COMMENT_BYTES)
    finish(not answer.complete, tripped=not answer.summary["all_passed"])


def _blame_the_base(db: Path, pr: int, source: Path) -> None:
    from parity.source import blaming, checkout

    with writing(db) as connection:
        base = choose(connection, SINCE, pr=pr).base
        assert base
        with checkout.opened(source, base.sha) as tree, Bar() as bar:
            warnings = blaming.blame(connection, base.sha, tree, bar).warnings
    for warning in warnings:
        terminal.warn(warning)

"""`parity failures`."""

from __future__ import annotations

from functools import partial
from typing import Annotated

import typer

from parity.commands.gaps import EVERY_GAP, TriageFile, with_filters
from parity.commands.options import Configs, Db, FormatOption, Lanes, show, warehouse
from parity.core.files import DEFAULT_DB
from parity.questions.failures.failures import FILTERS
from parity.questions.gaps.filters import Filter
from parity.render.disabling import disabling_document
from parity.render.failures import failures_document
from parity.render.printing import Format


@partial(with_filters, names=FILTERS, where="ticket, class, test or since")
def failures(
    commit: Annotated[
        str | None,
        typer.Argument(metavar="COMMIT", help="Default: the newest on which the lanes have finished, sound or not."),
    ] = None,
    lane: Lanes = None,
    config: Configs = None,
    signature: Annotated[
        str | None, typer.Option("--signature", metavar="ID", help="List this signature's tests. Its start will do.")
    ] = None,
    disable: Annotated[
        bool, typer.Option("--disable", help="Print the issue that skips --signature's tests on ROCm. Posts nothing.")
    ] = False,
    only: Filter = EVERY_GAP,
    format: FormatOption = Format.TABLE,
    triage_file: TriageFile = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Group what is red by cause: since when, whose it is, and on which machine."""
    if disable and signature is None:
        raise typer.BadParameter("give --signature ID too, to say whose tests", param_hint="--disable")
    with_tests = signature is not None or format == Format.JSON
    answer = warehouse(db, triage_file).failures(
        commit, lane=lane, config=config, signature=signature, with_tests=with_tests, **only.given()
    )
    show(disabling_document(answer) if disable else failures_document(answer, signature is not None), format)

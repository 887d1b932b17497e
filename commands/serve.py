"""`parity serve` and `parity demo`."""

from __future__ import annotations

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from parity.commands.diff import diff
from parity.commands.gaps import TriageFile
from parity.commands.options import Db
from parity.core import terminal
from parity.core.files import DEFAULT_DB
from parity.core.progress import Bar


def serve(
    host: Annotated[
        str, typer.Option("--host", metavar="HOST", help="The address to listen on. There is no sign-in.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 picks a free one.")] = 8001,
    edit: Annotated[
        bool, typer.Option("--edit", help="Let the Gaps page set triage. Only for a --host on this machine's loopback.")
    ] = False,
    triage_file: TriageFile = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Browse the database. It is read-only, unless you give --edit."""
    from parity.web import server  # Datasette takes half a second to import

    server.serve(db, host, port, edit, triage_file)


def demo(
    then_serve: Annotated[bool, typer.Option("--serve", help="Then serve it to a browser.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="P", help="The port for --serve.")] = 8001,
    db: Annotated[Path, typer.Option("--db", metavar="PATH", help="The demo's own database.")] = Path("parity-demo.db"),
) -> None:
    """Ingest synthetic commits from a fake GitHub and S3 on this machine, and show a diff. Needs no network."""
    from parity.demo.loading import checkout_of, load_demo

    with Bar() as bar:
        line = load_demo(db, bar)
    print(
        terminal.one_line(
            f"Stored {len(line)} synthetic commits, a PR and two nightlies in {db}. None of this is real PyTorch data."
        )
    )
    print(f"\n$ parity diff {line[-3][:9]} {line[-2][:9]}")
    with suppress(typer.Exit):
        diff(line[-3], line[-2], db=db)
    if then_serve:
        serve(port=port, db=db)
        return
    command, flag = _own_command(), f"--db {shlex.quote(str(db))}"
    print(f"\nBrowse it:\n  {command} serve {flag}\n\nOr ask more:")
    patch = f"unskip --source {shlex.quote(str(checkout_of(db)))} --patch unskip.patch"
    for question in (
        "failures",
        "report",
        "explain latest~7d latest --lane mi350",
        "gaps --by assignee",
        "fixes --lane mi350",
        patch,
    ):
        print(f"  {command} {question} {flag}")


def _own_command() -> str:
    """Returns this program as the user can type it, even from an environment that is not activated."""
    own, found = Path(sys.argv[0]), shutil.which("parity")
    return "parity" if not own.is_file() or (found and own.samefile(found)) else shlex.quote(sys.argv[0])

"""`parity serve`."""

from __future__ import annotations

from typing import Annotated

import typer

from parity.commands.gap_options import TriageFile
from parity.commands.options import Db
from parity.core.files import DEFAULT_DB

app = typer.Typer()


@app.command()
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

"""Put the commands together, and turn what they raise into one line and an exit status."""

from __future__ import annotations

import os
import sqlite3
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from parity.core import terminal
from parity.core.errors import Exit, Misuse, ParityError
from parity.core.words import VERSION

# Each module here, and its commands. Only the one asked for is loaded: building all of them takes longer
# than a diff does.
_MODULES = {
    "ingest": "ingest import",
    "sync": "sync",
    "diff": "diff",
    "report": "report digest reconcile",
    "gaps": "gaps",
    "failures": "failures",
    "explore": "explain history why tests flaky slow commits jobs losses incidents",
    "fixing": "fixes blame unskip",
    "serve": "serve demo",
    "timing": "test-times shards",
    "exporting": "export push",
    "upkeep": "doctor prune backup",
    "triage": "triage",
    "rules": "rules",
}
# The panels of `parity --help`, and their commands, in the order shown.
_PANELS = {
    "Every day": "sync ingest failures report diff explain gaps why fixes unskip triage digest serve",
    "Try it, or bring your own results": "demo import reconcile",
    "Look closer": "tests history flaky slow blame commits jobs losses incidents",
    "Plan shards": "shards test-times",
    "Keep the database": "doctor backup prune rules export push",
}
_HELP = ["-h", "--help"]
_MODULE_OF = {command: module for module, commands in _MODULES.items() for command in commands.split()}
_PANEL_OF = {command: panel for panel, commands in _PANELS.items() for command in commands.split()}


class _PanelledGroup(TyperGroup):
    """The top command, which lists the others as _PANELS does."""

    def list_commands(self, ctx: object) -> list[str]:
        return [name for name in _PANEL_OF if name in self.commands]

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        _refuse_repeats(self, args)
        return super().resolve_command(ctx, args)


def _refuse_repeats(command: Any, args: list[str]) -> None:
    """Raise a usage error for a second name or filter where one is taken, as Typer would keep only the last.

    A path, a number or a format is a setting, which a later one overrides as usual.
    """
    while isinstance(command, TyperGroup) and args and args[0] in command.commands:
        command, args = command.commands[args[0]], args[1:]
    context = typer.Context(command, resilient_parsing=True, help_option_names=_HELP)
    _, _, given = command.make_parser(context).parse_args(list(args))
    for option in given:
        is_filter = option.type.name in ("str", "choice") and option.opts[0] != "--format"
        if is_filter and given.count(option) > 1 and not option.multiple:
            raise typer.BadParameter("it takes one value. Give it once.", param_hint=option.opts[0])


def build_app(command: str = "") -> typer.Typer:
    app = typer.Typer(
        cls=_PanelledGroup,
        help="Which PyTorch tests pass on CUDA but are skipped or missing on ROCm, and what changed. Try: parity demo",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": _HELP},
    )
    app.callback()(_options)
    for name in [command] if command in _MODULE_OF else _MODULE_OF:
        module = import_module(f"parity.commands.{_MODULE_OF[name]}")
        if hasattr(module, "app"):  # a group of commands
            app.add_typer(module.app, name=name, rich_help_panel=_PANEL_OF[name])
        else:
            function = getattr(module, "import_" if name == "import" else name.replace("-", "_"))
            app.command(name, rich_help_panel=_PANEL_OF[name])(function)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"parity {VERSION}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def run() -> None:
    try:
        try:
            build_app("".join(sys.argv[1:2]))(prog_name="parity")
        finally:
            _flush_output()
    except (ParityError, sqlite3.Error, OSError, UnicodeError, OverflowError) as error:
        terminal.error(_explained(error))
        sys.exit(Exit.USAGE if isinstance(error, Misuse) else Exit.UNUSABLE)


def _flush_output() -> None:
    """Now, since at exit Python would report a failure with a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _explained(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "an argument is not valid UTF-8. Type it again."
    if isinstance(error, OverflowError):
        return "a number among the arguments is too large. Give a smaller one."
    if isinstance(error, OSError):
        cause = f"{error.filename or 'the output'}: {error.strerror or error}"
        return f"{cause}. Check the path, its permissions and the free space."
    if isinstance(error, sqlite3.Error):
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return f"the database is damaged ({error}). Restore a backup, or give --db a new path."
        return f"the database failed: {error}. What it held is safe. Check --db, its permissions and the free space."
    return str(error)

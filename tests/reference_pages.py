"""What `make docs` writes: docs/commands.md from the help, docs/views.md from the SQL, schema/new.sql from the migrations."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import typer

from parity.commands.app import build_app
from parity.ingest.database import writing
from parity.ingest.store.repacking import repack
from parity.queries import catalog
from parity.queries.connection import columns_of
from parity.queries.database import migrate

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- The rest of this page is written by `make docs`. -->\n"


def commands(group=None, path="parity"):
    for name, command in (group or typer.main.get_command(build_app())).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def _parameter(parameter):
    choices = "\\|".join(map(str, getattr(parameter.type, "choices", ())))
    if parameter.param_type_name == "argument":
        name = parameter.metavar or parameter.name.upper()
    else:
        value = "" if parameter.is_flag else f" {choices or parameter.metavar or parameter.name.upper()}"
        name = parameter.opts[0] + value
    default = f" Default: `{parameter.default}`." if parameter.default not in (None, False, "") else ""
    return f"| `{name}` | {parameter.help}{default} |\n"


def command_reference():
    for name, command in commands():
        own = [each for each in command.params if not (each.name == "db" and each.envvar) and not each.hidden]
        table = "\n| Argument | Meaning |\n|---|---|\n" + "".join(map(_parameter, own)) if own else ""
        yield f"\n## {name}\n\n{command.help.strip()}\n{table}"


def view_reference():
    with tempfile.TemporaryDirectory() as folder, writing(Path(folder) / "empty.db") as db:
        for view in catalog.views():
            yield f"\n## {view.name}\n\n{view.description}\n\n| Column | Meaning |\n|---|---|\n"
            for column, meaning in view.describe(columns_of(db, view.name)).items():
                yield f"| `{column}` | {meaning} |\n"
    yield "\n## Saved queries\n\nEach is in `queries/saved/`, and is a canned query in Datasette.\n\n"
    yield "| Name | Parameters | Answers |\n|---|---|---|\n"
    for query in catalog.saved_queries():
        yield f"| `{query.name}` | {', '.join(query.parameters)} | {query.description} |\n"


def new_tables():
    yield "-- Today's tables, as the migrations beside this file leave them. `make docs` writes it.\n"
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrate(db, 0)
        repack(db, print)
        made = db.execute("select name, sql from sqlite_master where tbl_name not glob '*sqlite_*' and sql not null")
        for name, sql in made.fetchall():
            yield f"\n{sql};\n"
            if name == "_settings":
                ((setting,),) = db.execute("select name from _settings")
                yield f"insert into _settings values ('{setting}', lower(hex(randomblob(16))));\n"
            elif sql.startswith("CREATE TABLE"):
                row = " || ', ' || ".join(f'quote("{column}")' for column in columns_of(db, name))
                if rows := [f"({values})" for (values,) in db.execute(f"select {row} from {name}")]:
                    yield f"insert into {name} values {', '.join(rows)};\n"


def pages():
    yield DOCS.parent / "queries/schema/new.sql", "".join(new_tables())
    for path, reference in ((DOCS / "commands.md", command_reference), (DOCS / "views.md", view_reference)):
        yield path, path.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "".join(reference())


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")

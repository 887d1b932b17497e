"""What web/undocumented.py takes from Datasette's insides still works, and no other file takes anything."""

import ast
import asyncio
import re
from pathlib import Path

import pytest
from browsing import browsing
from datasette.app import Datasette

from parity import web
from parity.core.errors import ParityError
from parity.web import undocumented
from parity.web.server import application

# From "Internals for plugins", "Plugin hooks" and "Testing plugins" in Datasette's documentation.
IMPORTS = {
    "datasette": {"hookimpl", "Request", "Response", "NotFound", "Forbidden"},
    "datasette.app": {"Datasette"},
    "datasette.database": {"Database"},
    "datasette.plugins": {"pm"},
    "datasette.utils": {"tilde_encode", "tilde_decode"},
}
MEMBERS = {"databases", "get_database", "setting", "urls", "check_visibility", "ensure_permissions", "NotFound"}
FOR_EVER = "with recursive n as (select 1 union all select 1 from n) select count(*) from n"


def test_no_other_file_goes_beyond_the_documentation():
    for path in set(Path(web.__file__).parent.rglob("*.py")) - {Path(undocumented.__file__)}:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("datasette"):
                assert {alias.name for alias in node.names} <= IMPORTS.get(node.module, set()), path
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "datasette":
                assert node.attr in MEMBERS, path


def test_one_database_is_served_under_our_name(demo_db):
    datasette = application(demo_db)
    assert set(datasette.databases) == {"_internal", "parity"}
    assert undocumented.route_of(datasette, "parity") == "parity"
    assert undocumented.route_of(Datasette([str(demo_db)]), demo_db.stem) == demo_db.stem


def test_a_cancelled_query_frees_its_thread(demo_db):
    async def run():
        settings = {"num_sql_threads": 1, "sql_time_limit_ms": 600_000}
        database = undocumented.serving_only(demo_db, "ours", settings).get_database("ours")
        started, loop = asyncio.Event(), asyncio.get_running_loop()

        def endless(db):
            db.set_progress_handler(lambda: not loop.call_soon_threadsafe(started.set), 100_000)
            try:
                db.execute(FOR_EVER)
            finally:
                db.set_progress_handler(None, 0)

        task = asyncio.create_task(database.execute_fn(endless))
        await started.wait()
        task.cancel()
        return (await database.execute("select 7")).single_value()

    assert asyncio.run(run()) == 7


def test_datasettes_pages_have_our_templates_and_links(site):
    page = site.page("/parity/commits")
    assert "parity-header" in page.html
    assert page.link("json").endswith("_stream=on")
    assert "_size" not in page.link("CSV")


def test_a_users_own_canned_query_downloads_whole(demo_db):
    metadata = {"databases": {"parity": {"queries": {"names": "select test_name from tests"}}}}
    with browsing(datasette=Datasette([str(demo_db)], metadata=metadata)) as site:
        assert len(site.get("/parity/names.csv").text.splitlines()) > 1_001


def test_filters_become_sql():
    clauses, parameters = undocumented.where_clauses("gaps", [("lane__in", "a,b"), ("test_file__startswith", "x")])
    assert len(clauses) == 2
    assert sorted(parameters.values()) == ["a", "b", "x%"]
    assert set(re.findall(r":(\w+)", " ".join(clauses))) == set(parameters)


def test_only_a_select_passes():
    undocumented.need_select("with a as (select 1) select * from a")
    with pytest.raises(ParityError, match="must be a SELECT"):
        undocumented.need_select("attach 'other.db' as other")

"""The docs, the package and the demo stay true."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import reference_pages
import typer
from driver import case, junit

from parity import __version__
from parity.commands.app import build_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = dict(reference_pages.commands())


def test_the_reference_pages_are_current():
    for path, text in reference_pages.pages():
        assert path.read_text(encoding="utf-8") == text, "Run: make docs"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help(name):
    assert COMMANDS[name].help
    assert [parameter.name for parameter in COMMANDS[name].params if not parameter.help] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_commands_and_flags_in_a_page_exist(page):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for link, anchor in re.findall(r"\]\(([\w./]*)#([^)]+)\)", text):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / link if link else page).read_text(encoding="utf-8"))
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link
    for line in re.findall(r"(?m)(?:^|`)(parity [a-z][^`#|>&\n\\]*)", text):
        names = [name for name in COMMANDS if f"{line} ".startswith(f"{name} ") or name.startswith(line.strip())]
        assert names, line
        flags = {flag for parameter in COMMANDS[names[0]].params for flag in parameter.opts} | {"--help"}
        assert {word for word in shlex.split(line) if word.startswith("--")} <= flags, line


def test_the_files_that_the_architecture_page_names_exist():
    named = re.findall(r"`([\w/]+\.(?:py|sql|toml))`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert [name for name in named if "NAME" not in name and not {*ROOT.glob(name), *ROOT.glob(f"ingest/{name}")}] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_every_package_and_data_file_is_listed_for_the_wheel():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = [path.parent for top in ROOT.glob("*/__init__.py") for path in top.parent.rglob("__init__.py")]
    packages = {".".join(("parity", *folder.relative_to(ROOT).parts)): folder for folder in folders}
    del packages["parity.benchmarks"]
    assert {"parity", *packages} == set(setuptools["packages"])
    shipped = {
        file
        for name, folder in packages.items()
        for glob in setuptools["package-data"].get(name, ())
        for file in folder.glob(glob)
    }
    data = {file for folder in packages.values() for file in folder.rglob("*.*") if file.suffix not in (".py", ".pyc")}
    assert data <= shipped


def test_a_query_imports_nothing_heavy():
    heavy = "{'datasette', 'requests', 'sqlite_utils', 'rich', 'pyarrow', 'multiprocessing'}"
    code = f"import sys, parity.commands.app as app; app.build_app(); print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-I", "-c", code], text=True) == "[]\n"


def test_each_command_is_loaded_on_its_own():
    alone = [dict(reference_pages.commands(typer.main.get_command(build_app(name.split()[1])))) for name in COMMANDS]
    assert all(name in loaded and len(loaded) < len(COMMANDS) for name, loaded in zip(COMMANDS, alone, strict=True))


def test_version_help_and_completion(parity):
    assert parity.run("--version").stdout == f"parity {__version__}\n"
    listed = parity.run("--help").stdout
    assert all(name.split()[1] in listed for name in COMMANDS)
    daily = listed.partition("Every day")[2].partition("╰")[0]
    assert re.findall(r"(?m)^│ (\w+)", daily)[:4] == ["sync", "ingest", "failures", "report"]
    parity.env |= {"_PARITY_COMPLETE": "complete_bash", "COMP_WORDS": "parity ing", "COMP_CWORD": "1"}
    assert parity.run().stdout.split() == ["ingest"]


@pytest.mark.slow
def test_the_demo_keeps_to_its_own_database_and_its_suggestions_work(parity):
    parity.env["PARITY_DB"] = str(parity.db)
    parity.run("demo")
    out = parity.run("demo").stdout
    assert "synthetic" in out
    assert "regressed (2)" in out
    assert not parity.db.exists()
    suggested = [shlex.split(line)[1:] for line in out.splitlines() if "--db" in line]
    assert suggested[0] == ["serve", "--db", "parity-demo.db"]
    for arguments in suggested[1:]:
        parity.run(*arguments, status=3 if arguments[0] == "failures" else 0)

    parity.run("import", parity.write("r.xml", junit(case("test_a"))), "--sha", "mine", "--lane", "gpu")
    assert "of your own" in parity.run("demo", "--db", parity.db, status=1).stderr


@pytest.mark.parametrize("command", [["prune"], ["triage", "set"]])
def test_the_short_flag_for_help(parity, command):
    with parity.start(*command, "-h") as process:
        assert process.wait() == 0

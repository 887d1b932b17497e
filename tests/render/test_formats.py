"""Tables and text, as a terminal and Markdown get them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from parity.core.identity import node_id
from parity.core.terminal import one_line
from parity.render.document import Document, Message, Table
from parity.render.to_markup import html_of, markdown_of, markdown_text
from parity.render.to_terminal import text_of

ROWS = [
    {"tests": 1_234_567_890_123, "name": "[bold]x[/] :smile: \x1b[2J", "message": "word " * 40},
    {"tests": 5, "name": "テスト", "message": "a\nb"},
]


def _lines(rows, limit=50):
    return text_of(Document("", [Table.of(rows, rows[0], limit)])).splitlines()


@pytest.mark.parametrize("width", [120, 80, 30])
def test_a_terminal_cuts_text_and_says_so_but_never_cuts_a_number_or_a_name(monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    test = {"test_file": "inductor.test_torchinductor", "test_class": "GPUTests", "test_name": "test_" + "a" * 70}
    lines = _lines([row | test | {"message": "語 " * 200} for row in ROWS])
    assert max(map(cell_len, lines)) <= width
    assert any("1,234,567,890,123" in line for line in lines)
    assert "::".join(test.values()) in "".join(lines)
    assert "ends in … is cut" in " ".join(lines)


def test_a_pipe_gets_whole_cells_as_text(monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    _, row, rest = _lines(ROWS, limit=1)
    assert row == f"1,234,567,890,123  [bold]x[/] :smile: \ufffd[2J  {ROWS[0]['message'].strip()}"
    assert "1 more row" in rest


@pytest.mark.parametrize("write", [markdown_of, html_of])
def test_a_page_fits_its_limit_and_counts_what_it_leaves_out(write):
    rows = [[f"<b>test_{number}", Message("boom", "boom\n" + "x" * 900)] for number in range(500)]
    page = write(Document("<script>", [Table(rows, ["test", "message"])]), 6000)
    hidden = int(re.search(r"… and (\d+) more rows", page)[1])
    assert 5500 < len(page.encode()) <= 6000 and page.count("test_") + hidden == 500
    assert "<script>" not in page and "<b>test" not in page


@given(st.text(" \t\r\nab"))
def test_white_space_is_joined_only_where_it_breaks_the_line(text):
    assert one_line(text) == re.sub(r"\s+", lambda run: " " if run[0].strip(" ") else run[0], text)


def test_a_long_run_of_spaces_is_kept():
    """A pattern that is quadratic in this would not end within the run's time limit."""
    name = f"a{' ' * 3_000_000}b"
    assert markdown_text(name) == name


@pytest.mark.parametrize("width", [120, 80])
@pytest.mark.parametrize("command", ["gaps", "fixes", "unskip"])
def test_a_command_fits_the_terminal_and_keeps_its_names(demo, monkeypatch, command, width):
    monkeypatch.setitem(demo.env, "COLUMNS", str(width))
    text = demo.run(command, "--lane", "mi350").stdout
    assert max(map(cell_len, text.splitlines())) <= width
    first = demo.json(command, "--lane", "mi350")[0]
    assert (first["label"] if command == "fixes" else node_id(first)) in text


@pytest.mark.parametrize("width", [120, 80, 40])
def test_a_terminal_shows_a_reason_in_full_and_a_command_on_one_line(monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    command = "parity ingest 76582bb4a --lane mi350 --config default --force"
    reason = f"{'the shard was lost ' * 20}so run: {command}. Then look again."
    lines = _lines([{"lane": "mi350", "status": "UNKNOWN", "why": reason}])
    assert reason in " ".join(line.strip() for line in lines)
    assert any(command in line for line in lines)
    assert all(len(line) <= width for line in lines if command not in line)

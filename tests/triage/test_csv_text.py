"""Sheets and listings are written as the standard library would write them."""

import csv
import io
from itertools import product

from parity.core.files import csv_cell
from parity.render.printing import Format, write_rows


def test_every_kind_of_cell_is_written_as_the_csv_module_writes_it():
    cells = [None, "", " a ", 'a"b', "a,b", "a\nb", "a\rb", "=1,2", "é", 1, 1.0, True, -0.0, 1e-9, Format.CSV]
    rows = [row for length in range(3) for row in product(cells, repeat=length)]
    ours, theirs = io.StringIO(), io.StringIO()
    write_rows(ours, rows)
    csv.writer(theirs).writerows(map(csv_cell, row) for row in rows)
    assert ours.getvalue() == theirs.getvalue()


def test_a_list_is_one_cell_and_no_formula():
    text = io.StringIO()
    write_rows(text, [[["a", 2], ["=a", "b"], []]])
    assert next(csv.reader([text.getvalue()])) == ["a, 2", "'=a, b", ""]

"""The JSON that commands print is the standard library's, indented by two."""

import json
from enum import StrEnum

import pytest

from parity.render.document import Document
from parity.render.printing import Format, print_document

ODD = {"text": 'é\ud800,\n"}', "none": None, "big": 1e22, "yes": True}
NESTED = {None: [], 1: {}, "rows": [ODD, (1, 2), [[ODD]]], "enum": [StrEnum("Kind", "a").a]}


@pytest.mark.parametrize("value", [[], {}, [ODD, ODD], ODD, NESTED])
def test_json_is_written_as_the_standard_library_would(value, capsys):
    print_document(Document("", [], json=value), Format.JSON)
    assert capsys.readouterr().out == json.dumps(value, indent=2) + "\n"


def test_many_rows_that_hold_lists(capsys):
    rows = [
        {"n": n, "lanes": ["a\n", "%s"][: n % 3], "more": {"runs": [{"id": n}]} if n % 2 else {}} for n in range(450)
    ]
    print_document(Document("", json=rows), "json")
    assert capsys.readouterr().out == json.dumps(rows, indent=2) + "\n"

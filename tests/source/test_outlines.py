"""An outline gives the tree that the whole file gives, however the file is laid out."""

import ast

import pytest

from parity.source.python.modules import Module
from parity.source.python.outlines import BLANKED, outline_of


def shape(module: Module) -> tuple[str, list[tuple[int, int | None]]]:
    return ast.dump(module.tree), [
        (each.lineno, each.end_lineno) for each in ast.walk(module.tree) if isinstance(each, ast.stmt)
    ]


@pytest.mark.parametrize(
    ("text", "blanked"),
    [
        ("def a(): ...\nclass B:\n    def c(self):\n        x = 1\n", 1),
        (
            "async def a(\n    x=(1, ':)'),  # (\n    y={1:\n 2},\n) -> int:  # why\n\n    await x\n# aside\n    y\n    # after\n\nz = 1",
            1,
        ),
        ("def a():\n    x = '''\ndef b():\n    y\n'''\n    def c():\n        z\nw = 1\n", 1),
        ("x = '''\\'''\ndef a():\n    y\n'''  # '''\ndef b():\n    x = 1 + \\\n2\n", 1),
        ("if x:\n\tdef a():\n\t\ty\nelse:\n\tdef a():\n\t\tz", 2),
        ("def a():\n    x = [\n1]\n    y\n", 0),
        ("def a():\n    nonlocal x\n", 0),
        ('def a():\n    "\\d"\n', 1),
    ],
)
def test_only_bodies_are_blanked(text, blanked):
    text = f"\n{text}"
    outline = outline_of(text)
    assert outline.count(BLANKED) == blanked
    assert shape(Module("", text, outline=outline)) == shape(Module("", text))


def test_an_outline_that_blanks_a_string_is_refused():
    with pytest.raises(SyntaxError):
        Module("", "x = '''\ndef a():\n    y\n'''", outline=f"x = '''\ndef a():\n    {BLANKED}\n'''")

"""An edit takes out just what it was asked to, however the code is laid out."""

import ast

from hypothesis import given
from hypothesis import strategies as st

from parity.source.patch.editing import Drop, Keep, edited

SPACES = st.sampled_from(["", " ", "\n    ", "  # a comment, with (and or)\n  "])


def after(text, choose):
    tree = ast.parse(text)
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    return edited(text, tree, parents, choose(tree), lambda name: False)


def same(one, other):
    return ast.dump(ast.parse(one)) == ast.dump(ast.parse(other))


@given(
    st.sampled_from(["()", "[]", "{}"]),
    st.lists(st.tuples(st.booleans(), SPACES), min_size=1, max_size=5),
    st.booleans(),
)
def test_items_of_a_list(brackets, items, last_comma):
    commas = ["," if last_comma or len(items) == 1 or n + 1 < len(items) else "" for n in range(len(items))]
    text = "".join(f"é{n}('ü'){commas[n]}{space}" for n, (_, space) in enumerate(items))
    got = after(
        f"x = {brackets[0]}{text}{brackets[1]}\n",
        lambda tree: [Drop(node) for node, (gone, _) in zip(tree.body[0].value.elts, items, strict=True) if gone],
    )
    kept = "".join(f"é{n}('ü')," for n, (gone, _) in enumerate(items) if not gone)
    assert same(got, f"x = {brackets[0]}{kept}{brackets[1]}" if kept or brackets != "{}" else "x = set()")


@given(
    st.lists(st.tuples(st.booleans(), st.booleans(), SPACES), min_size=2, max_size=5).filter(
        lambda terms: not all(each[0] for each in terms)
    )
)
def test_terms_of_a_condition(terms):
    text = " or ".join(
        f"(a{n} and b){space}" if bracketed else f"a{n}{space}" for n, (_, bracketed, space) in enumerate(terms)
    )
    got = after(
        f"x = not ({text})\n",
        lambda tree: [
            Drop(node) for node, term in zip(tree.body[0].value.operand.values, terms, strict=True) if term[0]
        ],
    )
    kept = " or ".join(
        f"(a{n} and b)" if bracketed else f"a{n}" for n, (gone, bracketed, _) in enumerate(terms) if not gone
    )
    assert same(got, f"x = not ({kept})")


@given(st.integers(1, 3), st.booleans(), st.data())
def test_branches_of_an_if(conditions, has_else, data):
    place, branch = data.draw(st.integers(0, conditions - 1)), data.draw(st.booleans())
    clauses = [(f"(\n    c{n}\n)" if data.draw(st.booleans()) else f"c{n}", f"a{n}()") for n in range(conditions)]
    clauses += [(None, "z()")] * has_else

    def written(clauses):
        if not clauses or clauses[0][0] is None:
            return f"def f():\n    {clauses[0][1] if clauses else 'pass'}\n"
        heads = (f"{'elif' if n else 'if'} {test}" if test else "else" for n, (test, _) in enumerate(clauses))
        return "def f():\n" + "".join(
            f"    {head}:  # why\n        {body}\n" for head, (_, body) in zip(heads, clauses, strict=True)
        )

    def chosen(tree):
        node = tree.body[0].body[0]
        for _ in range(place):
            node = node.orelse[0]
        return [Keep(node, branch)]

    rest = [(None, clauses[place][1])] if branch else clauses[place + 1 :]
    assert same(after(written(clauses), chosen), written(clauses[:place] + rest))


def test_a_starred_list_is_spelled_out_and_an_entry_takes_its_issue_along():
    got = after("f(a, *([b, c] if x else []))\n", lambda tree: [Keep(tree.body[0].value.args[1].value, True)])
    assert got == "f(a, b, c)\n"
    text = "x = [\n    # slow\n    a,\n    # see #777\n    b,\n    c,\n]\n"
    assert after(text, lambda tree: map(Drop, tree.body[0].value.elts[:2])) == "x = [\n    # slow\n    c,\n]\n"

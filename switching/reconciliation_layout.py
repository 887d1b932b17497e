"""A reconciliation as a document: the ROCm scripts' figure, each adjustment, our figure, and then the tests."""

from __future__ import annotations

from collections.abc import Iterator

from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.render.document import Block, Cell, Document, Name, Paragraph, Section, Table, Tone, csv_of
from parity.render.wording import heading, node_id
from parity.switching.reconciliation import CAUSES

COLUMNS = ("cause", "config", "test_file", "test_class", "test_name", "theirs", "ours", "gaps", "cuda_total")
_STEP_COLUMNS = ("step", "tests", "gaps", "CUDA tests", "points", "AGREE")
_TEST_COLUMNS = ("config", "theirs", "ours", "gaps", "cuda_total")
_PER_CAUSE = 5  # tests in a terminal


def document_of(answer: Answer) -> Document:
    title = f"{answer.summary['lane']} on {heading(answer.commit or {})}"
    return Document(
        f"Reconciliation: {title}",
        _layout(answer),
        json=answer.summary | {"adjustments": answer},
        csv=csv_of((test | {"cause": step["cause"]} for step in answer for test in step["tests"]), COLUMNS),
        context=[title],
        notices=answer.notices,
    )


def _layout(answer: Answer) -> Iterator[Block]:
    theirs, older, ours = (answer.summary[name] for name in ("theirs", "theirs_by_older_definition", "ours"))
    steps = [_standing("the scripts", theirs), *map(_step, answer), _standing("parity", ours)]
    yield Table(steps, _STEP_COLUMNS, limit=None, figures_from=1)
    if older != theirs:
        yield Paragraph(f"Older scripts, whose gaps needed no pass on CUDA, would print {_agree(older)}.", Tone.QUIET)
    outcome = "Statuses below are lane/CUDA." if answer else "The two agree on every test that counts."
    yield Paragraph(outcome, Tone.QUIET)
    for step in answer:
        tests = [[Name(node_id(test)), *(test[column] for column in _TEST_COLUMNS)] for test in step["tests"]]
        table = Table(tests, ("test", *_TEST_COLUMNS), limit=_PER_CAUSE, noun="test")
        yield Section(f"{step['cause']}: {CAUSES[step['cause']]}", [table])


def _standing(name: str, counts: Row) -> list[Cell]:
    return [name, None, counts["gaps"], counts["cuda_total"], None, _agree(counts)]


def _step(step: Row) -> list[Cell]:
    points = None if step["points"] is None else f"{step['points']:+.4f}"
    return [step["cause"], len(step["tests"]), f"{step['gaps']:+,}", f"{step['cuda_total']:+,}", points, _agree(step)]


def _agree(row: Row) -> str:
    return "n/a" if row["agree_pct"] is None else f"{row['agree_pct']:.2f}%"

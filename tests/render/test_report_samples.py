"""A report that reads only some of its failures shows what one that reads them all does."""

from driver import case, junit

from parity import connect
from parity.render.report import document_of
from parity.render.to_terminal import text_of


def test_a_sample_of_the_failures_gives_the_same_screen(parity):
    def store(lane, cause_of):
        causes = {number: cause_of(number) for number in range(120)}
        cases = (case(f"test_{n:03}", f'<failure message="{why}"/>' if why else "") for n, why in causes.items())
        parity.write(f"{lane}.xml", junit(*cases))
        parity.run("import", f"{lane}.xml", "--sha", "mine", "--lane", lane)

    store("cuda", lambda number: "KeyError: here too" if number < 50 else None)
    store("mi300", lambda number: "OSError: rare" if number > 117 else "KeyError: common")
    store("mi350", lambda number: "ValueError: odd" if number % 2 else None)
    warehouse = connect(parity.db, warn=False)
    whole, sample = warehouse.report("mine"), warehouse.report("mine", top=20)
    assert [len(lane["failures"]) for lane in whole] == [120, 60]
    assert len(sample[0]["failures"]) < 120 and all(row in whole[0]["failures"] for row in sample[0]["failures"])
    screen = text_of(document_of(whole.details))
    assert "160 more tests" in screen and "Listed last: 75 failures" in screen
    assert text_of(document_of(sample.details)) == screen

    brief, full = warehouse.failures("mine", with_tests=False), warehouse.failures("mine")
    assert brief == full and "failures" not in brief.summary and len(full.summary["failures"]) == 180

"""Write files, import them under a label, and compare two such labels."""

from driver import case, junit

FAILURE, ERROR, SKIPPED = (
    '<failure message="1 != 2">trace</failure>',
    '<error message="boom"/>',
    '<skipped message="no"/>',
)
LAYOUT = "test-reports/python-pytest"
TWO_TESTS = junit(case("test_é", FAILURE, time="1234.567", file="test_a.py"), case("test_b", file="test_a.py"))


def load(parity, files, *arguments, label="mine", status=0):
    for name, content in files.items():
        parity.write(f"{label}/{name}", content)
    return parity.run("import", label, "--sha", label, "--lane", "gpu", *arguments, status=status)


def changes(parity, status=3):
    return {
        (row["test_file"], row["test_name"]): row["change"]
        for row in parity.json("diff", "before", "mine", status=status)["changes"]
    }

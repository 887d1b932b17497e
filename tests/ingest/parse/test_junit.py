"""The JUnit reader: examples, and agreement with xmltodict on generated reports."""

import io
from xml.parsers.expat import ExpatError
from xml.sax.saxutils import escape, quoteattr

import pytest
import xmltodict
from driver import case, junit
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.ingest.parse import batches as parity_batches
from parity.ingest.parse import xml_text
from parity.ingest.parse.folding import read_folded
from parity.ingest.parse.junit import NotJUnit, read_suites
from parity.ingest.parse.records import Damaged
from parity.ingest.parse.text import seconds_of


def read(xml, path="report.xml"):
    data = xml.encode() if isinstance(xml, str) else xml
    batches, _ = parity_batches.read_report(io.BytesIO(data), len(data), path.split("/"))
    return [
        (batch.test_file, test_class, name, batch.outcomes[index])
        for batch in batches
        for test_class, name, index in zip(batch.classes, batch.names, batch.outcome_indexes, strict=True)
    ]


@pytest.fixture(params=["whole", "streamed"])
def either_way(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(parity_batches, "_READ_WHOLE", -1)
        monkeypatch.setattr(xml_text, "_CHUNK", 97)


@pytest.mark.parametrize(
    ("body", "attributes", "status", "message"),
    [
        ("<system-out>FAILED</system-out>", {}, "PASSED", None),
        ("<failure/>", {}, "FAILED", None),
        ("<failure message=' '>text</failure>", {}, "FAILED", "text"),
        ("<skipped/><failure>text</failure><failure message='later'/>", {}, "FAILED", "text"),
        ("<failure message='f'/><error message='e'>text</error>", {}, "ERROR", "e"),
        ("<failure message=''><![CDATA[a < b]]></failure>", {}, "FAILED", "a < b"),
        ("<skipped type='pytest.xfail' message=''/>", {}, "XFAILED", None),
        ("<skipped type='XFAIL'/>", {}, "XFAILED", None),
        ("<rerunFailure><error/></rerunFailure>", {}, "PASSED", None),
        ("", {"result": "skipped"}, "SKIPPED", None),
        ("<failure message='m'/>", {"result": "skipped"}, "FAILED", "m"),
        ("", {"status": "notrun"}, "SKIPPED", None),
        ("<failure message='m'/>", {"status": "disabled"}, "SKIPPED", "m"),
        ("<failure message='\x1b[31mred&#27;[0m\x07&#0;'/>", {}, "FAILED", "red"),
    ],
)
def test_one_element(either_way, body, attributes, status, message):
    ((*_, outcome),) = read(junit(case("test_a", body, **attributes)))
    assert outcome[:2] == (status, message)


@pytest.mark.parametrize(
    ("path", "classname", "file", "test_file", "test_class"),
    [
        ("python-pytest/inductor.test_a/r.xml", "test.inductor.test_a.TestIt", "other.py", "inductor.test_a", "TestIt"),
        ("python-pytest/inductor.test_a/r.xml", "test_a", "inductor.py", "inductor.test_a", ""),
        ("python-unittest/test_a/r.xml", "package.TestIt", "", "test_a", "TestIt"),
        (
            "dist-nccl-init-env/distributed.test_s/r.xml",
            "distributed.test_s.TestIt",
            "",
            "distributed.test_s_dist-nccl-init-env",
            "TestIt",
        ),
        ("-init-file/distributed.test_s/r.xml", "TestIt", "", "distributed.test_s_-init-file", "TestIt"),
        ("r.xml", "TestIt", "./test\\nn\\test_a.py", "nn.test_a", "TestIt"),
        ("r.xml", "test.nn.test_a.TestIt.Inner", "/abs/test_a.py", "nn.test_a", "TestIt.Inner"),
        ("r.xml", "tests.test_a", "C:\\test_a.py", "tests.test_a", ""),
        ("r.xml", "TestIt", "", "TestIt", "TestIt"),
        ("r.xml", "", "", "outer.inner", ""),
    ],
)
def test_identity(path, classname, file, test_file, test_class):
    xml = f'<testsuite name="outer"><testsuite name="inner">{case("test_x", "", classname, file=file)}</testsuite></testsuite>'
    assert read(xml, path)[0][:2] == (test_file, test_class)


@pytest.mark.parametrize(
    ("declared", "encoding", "name"),
    [
        *((None, encoding, "é") for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        ("utf-8", "utf-16", "é"),
        ("utf-16", "utf-8", "é"),
        ("us-ascii", "utf-8", "é"),
        ("no-such-encoding", "utf-8", "é"),
        ("hex", "utf-8", "é"),
        ("ISO-8859-1", "latin-1", "é"),
        ("Shift_JIS", "shift_jis", "試験"),
    ],
)
@pytest.mark.parametrize("before", ["", "\r\n"])
def test_encodings(declared, encoding, name, before):
    declaration = f'{before}<?xml version="1.0" encoding="{declared}"?>\r\n' if declared else ""
    assert [row[2] for row in read((declaration + junit(*[case(name)] * 40)).encode(encoding))] == [name] * 40


def test_bytes_that_are_not_text_cost_nothing_else(either_way):
    xml = junit(case("test_é", "<system-out>RAW</system-out>")).encode().replace(b"RAW", b"\x81\x90\xff")
    assert [row[2] for row in read(xml)] == ["test_é"]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0,25", 0.25),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1,234,567", 1234567),
        ("1e-3", 0.001),
        ("2s", 2),
        ("-1", None),
        ("inf", None),
        ("soon", None),
    ],
)
def test_times(text, seconds):
    assert seconds_of(text) == seconds


@pytest.mark.parametrize(
    ("xml", "why"),
    [
        ("", "empty"),
        ("<?xml version='1.0'?>", "cut short"),
        (junit(case("test_a"))[:-3], "cut short"),
        (junit(case("test_a"), "\0" * 512, case("test_b")), "zeros"),
        ('<!DOCTYPE t [<!ENTITY a "b">]><testsuite/>', "entities"),
        ("<testsui", "cut short"),
        ('<testsuite name="a', "cut short"),
        ("<testsuite>" * 101, "100 deep"),
        (f"{case('test_b')}</testsuite></testsuites>\n", "start is missing"),
        ('<skipped message="x"/></testcase></testsuite>'.encode("utf-16"), "start is missing"),
        (f"<testsu1te>{case('test_a')}</testsuite>", "start is missing or garbled"),
    ],
)
def test_damage(either_way, xml, why):
    with pytest.raises(Damaged, match=why):
        read(xml)


def test_a_report_cut_anywhere_at_its_start_is_never_other_xml(either_way):
    xml = junit(case("test_a", "<skipped/>"), case("test_b", "<failure>boom</failure><system-out>hi</system-out>"))
    for cut in range(xml.index("<testcase"), len(xml)):
        with pytest.raises(Damaged):
            read(xml[cut:])


@pytest.mark.parametrize(
    "xml",
    [
        "<report><test name='a'/>&nbsp;",
        '<?xml version="1.0"?><!-- <testsuite> --><report xmlns="ht',
        '<!DOCTYPE report [<!ENTITY a "b">]><report>&a;</report>',
        "<report lang=en>",
        "<report><testsuite></testsuite>",
        "<testng-report><suite>",
    ],
)
def test_other_xml_is_not_damage_even_when_cut_short(either_way, xml):
    with pytest.raises(NotJUnit, match="report"):
        read(xml)


@pytest.mark.parametrize("body", ["<failure message='{}'/>", '<failure message="{}"/>', "<failure>{}</failure>"])
def test_a_long_message_keeps_its_head_and_tail(body):
    ((*_, outcome),) = read(junit(case("test_a", body.format(f"head{'é&amp;' * 600_000}tail"))))
    assert (outcome.message[:4], outcome.message[-4:]) == ("head", "tail")
    assert 65_000 < len(outcome.message.encode()) <= 65_536


TEXT = st.text("ab <>&\"'é😀\t", max_size=5)
CHILD = st.tuples(
    st.sampled_from(["skipped", "failure", "error", "rerun", "system-out"]), st.none() | TEXT, TEXT, st.booleans()
)
CASE = st.tuples(TEXT, TEXT, st.lists(CHILD, max_size=3))
SUITES = st.lists(st.tuples(st.lists(CASE, max_size=6), st.sampled_from([1, 30])), min_size=1, max_size=2)


def written(suites):
    def child(tag, message, text, xfail):
        attributes = ("" if message is None else f" message={quoteattr(message)}") + ' type="pytest.xfail"' * xfail
        return f"<{tag}{attributes}>{escape(text)}</{tag}>"

    def quoted(text):
        return escape(text, {'"': "&quot;"})

    def cases(own):
        for classname, name, children in own:
            body = "".join(child(*each) for each in children)
            yield f'<testcase classname="{quoted(classname)}" name="{quoted(name)}" time="1">{body}</testcase>'

    return f"<testsuites>{''.join(f'<testsuite>{chr(10).join(cases(own * times))}</testsuite>' for own, times in suites)}</testsuites>"


def by_xmltodict(xml):
    for suite in xmltodict.parse(xml, force_list=lambda path, key, value: len(path) > 0 and key[0] != "#")[
        "testsuites"
    ]["testsuite"]:
        for element in (suite or {}).get("testcase", []):
            tag = next((tag for tag in ("error", "failure", "skipped") if tag in element), None)
            child = element[tag][0] if tag else {}
            child = child if isinstance(child, dict) else {"#text": child}
            status = {
                None: "PASSED",
                "error": "ERROR",
                "failure": "FAILED",
                "skipped": "XFAILED" if "@type" in child else "SKIPPED",
            }[tag]
            yield (
                element["@classname"],
                element["@name"],
                status,
                child["@message"] if child.get("@message", "").strip() else child.get("#text"),
                "rerun" in element,
            )


@settings(max_examples=80)
@given(SUITES)
def test_the_reader_agrees_with_xmltodict(suites):
    xml = written(suites)
    ours = [
        (cls, name, *outcome[:2], outcome.failed_first)
        for _, cls, name, outcome in read(xml, "python-pytest/test_x/r.xml")
    ]
    assert ours == list(by_xmltodict(xml))


MUTATIONS = [
    "<",
    ">",
    '"',
    "&",
    "<!--",
    "-->",
    "<![CDATA[",
    "]]>",
    "</testcase>",
    "<a>",
    "</a><a>",
    "</testsuite><testsuite>",
    "<testsuite name='inner'/>",
    "<?pi ",
    "?>",
    "<testcase/>",
    "<testcase name='z'/>",
    "",
]


@settings(max_examples=150)
@given(
    st.lists(CASE, min_size=1, max_size=3),
    st.lists(st.tuples(st.integers(0, 10**6), st.booleans(), st.sampled_from(MUTATIONS)), max_size=3),
)
def test_folding_never_reads_a_garbled_report_otherwise(cases, edits):
    xml = written([(cases, 50)])
    for place, at_a_tag, text in edits:
        place = max(0, xml.find("<", place % len(xml))) if at_a_tag else place % len(xml)
        xml = xml[:place] + text + xml[place + (not text) :]
    try:
        folded = read_folded(xml.encode())
    except (ExpatError, Damaged, NotJUnit):
        return
    assert folded or edits
    assert folded is None or folded == read_suites([xml])

"""A synthetic CI job, step by step: each line that run_test.py prints and each report that its processes write."""

from typing import NamedTuple

from driver import case

NOW = "[2026-07-30 10:02:40.215426]"
BACKENDS = [("test", "env"), ("nccl", "file")]
LIST = "list"
# Every kind of line. The fields are what the line is about, and the rest is its wording.
LINES = {
    "blocklist": "Excluding {file} on ROCm",
    "plan": "Name: tests to run (est. time: 1.0min)",
    "plan of the excluded": "Name: excluded (est. time: 0.0min)",
    "plan of the serial": "  Serial tests ({count}):",
    "plan of the parallel": "  Parallel tests ({count}):",
    "planned": "    {label}",
    "running": "Running {label} ... " + NOW + "[1.0]",
    "backend": "Running distributed tests for the {backend} backend with {method} init_method",
    "executing": "Executing {command} ... " + NOW,
    "successful": "{label} was successful, full logs can be found in artifacts with path {log}",
    LIST: "Running {count} items in this shard:{ids}",
    "count": "Running {count} items in this shard",
    "printing": "PRINTING LOG FILE of {label} ({log})",
    "stored": "Test results will be stored in {path}",
    "session": "============================= test session starts ==============================",
    "collected": "collecting ... collected {count} items",
    "stepcurrent": "stepcurrent: {note}",
    "status": "{node} {status} [0.0100s] [ 50%]",
    "fatal": "{node} Fatal Python error: Segmentation fault",
    "summary": "=================== {counts} in 1.66s ===================",
    "exit code": "Got exit code {code}",
    "retrying": "Retrying single test...",
    "recovered": "Test succeeded in new process, continuing with the rest of the tests",
    "consistent": "FAILED CONSISTENTLY: {id}",
    "kept going": "Test failed consistently, continuing with the rest of the tests due to continue-through-error being set",
    "flaky tests": "The following tests failed and then succeeded when run in a new process{ids}",
    "failed tests": "The following tests failed consistently: {ids}",
    "never started": "No stepcurrent file found. Either pytest didn't get to run (e.g. import error) or file got deleted",
    "subprocess failed": "Test exited with non-zero exitcode {code}. Command to reproduce: {command}",
    "printed": "FINISHED PRINTING LOG FILE of {label} ({log})",
    "finished": "Finished {label} ... " + NOW + "[2.0], took 0.05min",
    "failed": "{label} failed!",
    "error": "##[error]Process completed with exit code {code}.",
}
# What a test does in its first, second and third process. One that `quits` calls exit(0) from C.
FATES = {
    "passes": ["PASSED"],
    "skips": ["SKIPPED"],
    "flakes": ["FAILED", "PASSED"],
    "crashes once": ["crash", "PASSED"],
    "quits": ["quit"],
    "fails": ["FAILED"] * 3,
    "crashes": ["crash"] * 3,
}
ELEMENTS = {
    "PASSED": "",
    "SKIPPED": '<skipped type="pytest.skip" message="Skipped on ROCm"/>',
    "FAILED": '<failure message="AssertionError: 1 != 2"/>',
}
EXIT_CODES = {"FAILED": "1", "crash": "-11 (SIGSEGV)"}


class Line(NamedTuple):
    kind: str
    fields: dict


class Report(NamedTuple):
    path: str
    cases: list[str]


class Unit(NamedTuple):
    """A slice of a file. In a file that is not `serial`, the tests named `test_serial...` have a pass of their own."""

    file: str
    tests: dict[str, str]  # each name's fate
    number: int = 1
    of: int = 1
    serial: bool = False
    subprocess: bool = False
    backends: tuple = ()
    dies_at_import: bool = False

    @property
    def label(self):
        return f"{self.file} {self.number}/{self.of}"

    @property
    def dotted(self):
        return self.file.replace("/", ".")

    @property
    def test_files(self):
        """Its names in the database."""
        return [f"{self.dotted}_{folder_of(*backend)}" for backend in self.backends] or [self.dotted]

    def node(self, name):
        return f"{self.file}.py::TestIt::{name}"

    def id(self, name):
        return f"test/{self.node(name)}"


def folder_of(backend, method):
    return f"{'' if backend == 'test' else f'dist-{backend}'}-init-{method}"


def line(kind, **fields):
    return Line(kind, fields)


class Simulation:
    """One call of run_test.py with --keep-going. `steps` is all that it did, and `planned` counts the first ones, its plan.

    When `tangled`, another file's lines may come between `was successful` and its list.
    """

    def __init__(self, units, dice, blocklist=(), tangled=False):
        self.dice, self.tangled, self.failed = dice, tangled, []
        serial, parallel = ([unit for unit in units if unit.serial == which] for which in (True, False))
        self.steps = [line("blocklist", file=file) for file in blocklist]
        for heading, groups in (("plan", (serial, parallel)), ("plan of the excluded", ([], []))):
            self.steps.append(line(heading))
            for kind, group in zip(("plan of the serial", "plan of the parallel"), groups, strict=True):
                self.steps += [line(kind, count=len(group)), *(line("planned", label=unit.label) for unit in group)]
        self.planned = len(self.steps)
        self.run([self.launch(unit, None) for unit in serial], at_once=1)
        self.run([self.launch(unit, "(serial)") for unit in parallel], at_once=1)
        self.run([self.launch(unit, "(not serial)") for unit in parallel], at_once=3)
        if self.failed:
            self.steps += [*self.failed, line("error", code=1)]

    def run(self, launches, at_once):
        while launches:
            launch = self.dice.choice(launches[:at_once])
            if (steps := next(launch, None)) is None:
                launches.remove(launch)
            else:
                self.steps += steps

    def launch(self, unit, marker):
        """Yield the groups of steps that no other file's steps come between."""
        names = [name for name in unit.tests if not marker or name.startswith("test_serial") == (marker == "(serial)")]
        command = ["/opt/python/bin/python", "-bb", f"{unit.file}.py", *(["-m", marker] if marker else [])]
        command += [f"--shard-id={unit.number}", f"--num-shards={unit.of}", "-v", "-vv"]
        command += ["--subprocess"] if unit.subprocess else []
        command += ["-rfEX", "-p", "no:xdist", "--use-pytest", "-x", "--reruns=2"]
        command += ["--import-slow-tests", "--import-disabled-tests"]
        yield [line("running", label=unit.label)]
        for backend in unit.backends or [None]:
            if backend:
                yield [line("backend", backend=backend[0], method=backend[1])]
            yield [line("executing", command=command)]
            processes = self.one_process_each if unit.subprocess else self.retrying
            steps = list(processes(unit, names, folder_of(*backend) if backend else "python-pytest"))
            yield [step for step in steps if isinstance(step, Report)]
            output = [step for step in steps if isinstance(step, Line)]
            kinds = {each.kind for each in output}
            failed = kinds & {"failed tests", "subprocess failed", "never started"}
            about = {"label": unit.label, "log": f"test/test-reports/{unit.dotted}_{unit.number}.{unit.of}_0a1b_.log"}
            lists = [each for each in output if each.kind == LIST]
            if failed or "flaky tests" in kinds:
                yield [line("printing", **about), *output, line("printed", **about)]
            elif self.tangled:
                yield from ([line("successful", **about)], lists)
            else:
                yield [line("successful", **about), *lists]
            if failed:  # the other backends never start
                break
        yield [line("finished", label=unit.label)]
        if failed:
            self.failed.append(line("failed", label=unit.label))
            yield self.failed[-1:]

    def retrying(self, unit, names, folder):
        if unit.dies_at_import:
            yield from (line("exit code", code=1), line("never started"))
            return
        tries = {name: list(FATES[unit.tests[name]]) for name in names}
        flaky, failed, note = [], [], "Cannot find last run test, not skipping"
        rest, listed = names, True
        while name := (yield from self.process(unit, rest, tries, folder, note, listed)):
            place, listed = names.index(name), False
            for _ in range(2):
                yield line("retrying")
                note = f"skipping {place} already run items. Running only {unit.id(name)}"
                if not (yield from self.process(unit, [name], tries, folder, note, listed)):
                    flaky.append(unit.id(name))
                    yield from (line("exit code", code=0), line("recovered"))
                    break
            else:
                failed.append(unit.id(name))
                yield from (line("consistent", id=unit.id(name)), line("kept going"))
            rest, note = names[place + 1 :], f"skipping {place + 1} already run items."
        yield from (line(kind, ids=ids) for kind, ids in (("flaky tests", flaky), ("failed tests", failed)) if ids)

    def one_process_each(self, unit, names, folder):
        yield listing(unit, names)
        for name in names:
            tries = {name: list(FATES[unit.tests[name]])}
            for _ in range(2):
                if not (yield from self.process(unit, [name], tries, folder, None, listed=True)):
                    break
            else:
                command = f"python {unit.file}.py --use-pytest --pytest-single-test {unit.node(name)}"
                yield line("subprocess failed", code=1, command=command)

    def process(self, unit, names, tries, folder, note, listed):
        """Yield the steps of `pytest -x`. Return the test that it failed on, if any."""
        path = f"test-reports/{folder}/{unit.dotted}/{unit.dotted}-{self.dice.getrandbits(64):016x}.xml"
        yield from (line("stored", path=path), line("session"), line("collected", count=len(unit.tests)))
        if note:
            yield line("stepcurrent", note=note)
        yield listing(unit, names) if listed else line("count", count=len(names))
        ran, status = {}, None
        for name in names:
            status = tries[name].pop(0)
            if status == "quit":
                return None
            if status == "crash":
                yield line("fatal", node=unit.node(name))
                break
            ran[name] = status
            yield line("status", node=unit.node(name), status=status)
            if status == "FAILED":
                break
        if status != "crash":
            yield Report(path, [case(name, ELEMENTS[each], file=f"{unit.file}.py") for name, each in ran.items()])
            counts = [f"{list(ran.values()).count(each)} {each.lower()}" for each in sorted(set(ran.values()))]
            yield line("summary", counts=", ".join(counts) or "no tests ran")
        if status not in EXIT_CODES:
            return None
        if not unit.subprocess:
            yield line("exit code", code=EXIT_CODES[status])
        return name


def listing(unit, names):
    return line(LIST, count=len(names), ids=",".join(f" {unit.id(name)}" for name in names))

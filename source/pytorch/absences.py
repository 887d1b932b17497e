"""The site of a test that did not run: an entry of ROCM_BLOCKLIST, or a guard around its file, class or dtype."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from parity.source.python.dtypes import dtype_name
from parity.source.python.evaluation import ROCM, Evaluator
from parity.source.python.flow import guards_of
from parity.source.python.modules import Library, holds_line, last_name
from parity.source.python.values import PERHAPS, Code, Guard, Item, Value, items_of
from parity.source.pytorch.origins import Origin, Origins
from parity.source.pytorch.parameters import EXACT
from parity.source.pytorch.skips import Kind, Place, decorations_of

RUNNER = "test/run_test.py"
# Some of a MISSED test's causes
NO_LOG = "no_log"
NO_CLASS, NO_TEST, _ELSEWHERE = "class_not_generated", "test_not_generated", "other_config"
SKIPPED_WHOLE = ("class_skipped", "file_skipped")
_ENDING = ("exit", "_exit", "quit", "SystemExit")
_SKIPPING = ("SkipTest", "skip")


class Absences:
    def __init__(self, library: Library, module: str, origins: tuple[Origins, Origins] | None) -> None:
        self._library, self._module, self._origins = library, module, origins
        self._runner = Evaluator(library, ROCM)

    def site(self, test_class: str, test_name: str, cause: str) -> Place | None:
        if cause in (_ELSEWHERE, *SKIPPED_WHOLE):
            return None
        if cause not in (NO_CLASS, NO_TEST) and (place := self._blocklist_entry() or self._file_guard()):
            return place
        return self._test_guard(test_class, test_name, cause) if self._origins else None

    def _blocklist_entry(self) -> Place | None:
        """Returns the entry, or None. run_test.py leaves out each file whose name starts with an entry."""
        if not (module := self._library.module(RUNNER)):
            return None
        self._runner.begin()
        blocklist = self._runner.names.bound("ROCM_BLOCKLIST", self._runner.names.scope_of(module))
        found = {
            text: item.value
            for item in self._runner.present(blocklist)
            if isinstance(item.value, Code)
            and self._module.replace(".", "/").startswith(text := self._runner.text(item.value))
        }
        entry = found[max(found, key=len)] if found else None
        return Place(Kind.ENTRY, entry.scope.module, entry.node) if entry else None

    def _file_guard(self) -> Place | None:
        """Returns a guard such as `if TEST_WITH_ROCM: sys.exit(0)`, or `if not TEST_WITH_ROCM: run_tests()`."""
        if not self._origins:
            return None
        rocm, cuda = (each.evaluator for each in self._origins)
        scope = self._origins[0].definitions.scope
        running = []
        for statement, branches in scope.module.index(scope.node).statements.items():
            if isinstance(statement, ast.Assign):
                continue
            is_raised = isinstance(statement, ast.Raise)
            node = getattr(statement, "exc" if is_raised else "value")
            guards = [guard for guard in guards_of(branches, scope) if not _is_main(guard)]
            if last_name(node) in ("run_tests", "main"):
                running.append(guards)
            elif last_name(node) in (*_SKIPPING, *_ENDING) and rocm.hold(guards) and not cuda.hold(guards):
                if node and last_name(node) in _SKIPPING:
                    return Place(Kind.STATEMENT, scope.module, statement if is_raised else node)
                return _place(next(guard for guard in guards if not cuda.hold([guard])))
        if all(rocm.hold(guards) is False for guards in running):
            return _only(_place(_false(rocm, guards)[0]) for guards in running if cuda.hold(guards) is not False)
        return None

    def _test_guard(self, test_class: str, test_name: str, cause: str) -> Place | None:
        assert self._origins
        rocm = self._origins[0]
        on_rocm, on_cuda = (
            [(origin, guards) for origin in each.of(test_class, test_name) for guards in _dtype_guards(each, origin)]
            for each in self._origins
        )
        if on_rocm:  # it could have been made, so only a guard that is in doubt can have kept it out
            return _only(_doubtful(rocm.evaluator, origin, guards, cause) for origin, guards in on_rocm)
        places = []
        for origin, of_dtype in on_cuda:
            guards = (*origin.owner.guards, *origin.definition.guards, *origin.reading.guards, *of_dtype)
            own_list = origin.reading.entry.keywords.get("dtypesIfROCM") if origin.reading.entry else None
            if false := _false(rocm.evaluator, guards):
                places.append(_place(false[0], origin))
            elif isinstance(own_list, Code):
                places.append(Place(Kind.GUARD, own_list.scope.module, own_list.node))
        return _only(places) if len(places) == len(on_cuda) else None


def _dtype_guards(origins: Origins, origin: Origin) -> Iterator[tuple[Guard, ...]]:
    """Yields the guards of each item of the test's list of dtypes that could be its own. Nothing if the list surely lacks it."""
    evaluator, listed = origins.evaluator, _dtype_list(origins, origin)
    if listed is None or not origin.reading.dtypes:
        yield ()
        return
    items = evaluator.present(listed)
    names = [tuple(dtype_name(evaluator.value(each.value)) for each in _parts(evaluator, item)) for item in items]
    own = [item.guards for item, name in zip(items, names, strict=True) if name == origin.reading.dtypes]
    yield from own
    if not own and (not items_of(evaluator.value(listed)).all_known or any(None in name for name in names)):
        yield (PERHAPS,)


def _parts(evaluator: Evaluator, item: Item) -> list[Item]:
    return evaluator.present(item.value) or [item]


def _dtype_list(origins: Origins, origin: Origin) -> Value:
    device, entry = (origin.owner.device or "").upper(), origin.reading.entry
    names = f"dtypesIf{device}", "dtypes"
    if entry:
        own = ["dtypesIfROCM"] if origins.evaluator.platform is ROCM and device == "CUDA" else []
        parametrizers = origins.parameters.records(origin.definition.function, "ops")
        if any("dtypes" in each.keywords for each in parametrizers):
            return None
        return next((entry.keywords[name] for name in (*own, *names) if name in entry.keywords), None)
    for name in names:
        for record in origins.parameters.records(origin.definition.function, name):
            return record.listed
    return None


def _doubtful(evaluator: Evaluator, origin: Origin, of_dtype: tuple[Guard, ...], cause: str) -> Place | None:
    """Returns a guard such as `if HAS_FP8:` around a class, in a file that ran without it."""
    if cause == NO_CLASS:
        guards = origin.owner.guards
    elif cause == NO_TEST and origin.reading.guessed == EXACT and not origin.reading.entry:
        of_class = {each.node for each in origin.owner.guards if each.node}
        guards = (*origin.definition.guards, *origin.reading.guards, *of_dtype)
        guards = tuple(guard for guard in guards if guard.node not in of_class)
    else:
        return None
    return _only(_place(guard, origin) for guard in guards if not _is_main(guard) and not evaluator.hold([guard]))


def _false(evaluator: Evaluator, guards: Iterable[Guard]) -> list[Guard]:
    return [guard for guard in guards if evaluator.hold([guard]) is False]


def _is_main(guard: Guard) -> bool:
    match guard.test and guard.test.node:
        case ast.Compare(left=ast.Name(id="__name__")):
            return True
    return False


def _place(guard: Guard, origin: Origin | None = None) -> Place | None:
    """Returns the guard as a site. One inside any of the test's decorators is shown as that decorator."""
    if guard.node is None or guard.test is None:
        return None
    module = guard.test.scope.module
    around = [each.place for each in decorations_of(origin.definition.function)] if origin else []
    shown = (each.node for each in around if each.module is module and holds_line([each.node], guard.node.lineno))
    return Place(Kind.GUARD, module, guard.node, next(shown, None))


def _only(places: Iterable[Place | None]) -> Place | None:
    distinct = set(places)
    return distinct.pop() if len(distinct) == 1 else None

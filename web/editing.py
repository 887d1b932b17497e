"""Take the gaps and failures pages' forms, under `parity serve --edit`. They write through the same code as `parity triage`."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Callable, Sequence

from parity.core.errors import ParityError
from parity.core.words import plural
from parity.ingest.database import reading, writing
from parity.questions.scope.scopes import FAILURES
from parity.triage import editing, shown, store
from parity.triage.entries import EVERY_CONFIG, as_typed, counted
from parity.triage.shown import Gap
from parity.web.mounts import Mount
from parity.web.page import Page
from parity.web.pages import failures, gaps, triage_form

Form = Sequence[tuple[str, str]]
Action = Callable[[Mount, dict[str, str], Form], str]

_ONE_AT_A_TIME = threading.Lock()


def once(action: Action, mount: Mount, arguments: dict[str, str], form: Form) -> str:
    """Takes a form, and returns the key of its outcome. A double click sends it twice, and both get the first's outcome."""
    key = hashlib.sha256(json.dumps([arguments, form]).encode()).hexdigest()[:12]
    with _ONE_AT_A_TIME:
        with reading(mount.path) as db:
            is_repeat = triage_form.message_of(mount, db, key)
        if not is_repeat:
            try:
                message = action(mount, arguments, form)
            except OSError as error:  # as a refusal, so that the form comes back
                name = error.filename or mount.triage_path
                raise ParityError(f"{name} cannot be used: {error.strerror}. Put that right, and try again.") from None
            with reading(mount.path) as db:
                triage_form.keep_message(mount, db, key, message)
    return key


def page_of(form: Form) -> str:
    """Returns the name of the page that sent the form."""
    return "failures" if ("page", "failures") in form else "gaps"


def set_values(mount: Mount, arguments: dict[str, str], form: Form) -> str:
    """Returns what was done. As with `triage set --config`, a config in the page's address keeps the edit to that config."""
    values, sent = _values(form), dict(form)
    pinned = {key.removeprefix("pinned_"): value for key, value in form if key.startswith("pinned_")}
    _load_triage_file(mount)
    with reading(mount.path) as db:
        page = Page(mount, page_of(form), db, arguments | pinned)
        if page.name == "failures":
            scope, found = page.choose(FAILURES), list(map(triage_form.subject, failures.matching(page)))
            noun, configs = "signature", [EVERY_CONFIG]
        else:
            scope, found = gaps.matching(page)
            noun, configs = "gap", scope.configs
        if sent.get("apply") != "all":
            chosen = _selected(form, {triage_form.key_of(row): Gap.of(row) for row in found}, noun)
        elif triage_form.fingerprint(found) == sent.get("fingerprint"):
            chosen = set(map(Gap.of, found))
        else:
            raise ParityError(f"other {noun}s match now than when the page was shown. Check them below, and set again.")
        tests = sorted({gap.test for gap in chosen})
        by_config = {configs[0]: tests} if configs else shown.tests_by_config(db, scope.sha, chosen)
    with writing(mount.path) as db, store.merged(db, mount.triage_path) as both:
        shown.need_seen(both.entries, chosen, values, set(sent.get("seen", "").split()))
        changed = editing.set_by_config(db, both.entries, by_config, values)
    return f"{counted(tests)} matched. {plural(changed, 'value')} changed."


def undo(mount: Mount, arguments: dict[str, str], form: Form) -> str:
    """Returns what was done. It takes back only the edit that the page showed, so that an old tab undoes nothing else."""
    if not (edit := dict(form).get("edit", "")).isdecimal() or len(edit) > 18:
        raise ParityError("the form names no edit. Reload the page, and try again.")
    with writing(mount.path) as db, store.merged(db, mount.triage_path) as both:
        undone = editing.undo(db, both.entries, int(edit))
    kept = f" {plural(undone.kept, 'value')} had been edited since, and stayed." if undone.kept else ""
    return f"Undone: {plural(undone.restored, 'value')} restored.{kept}"


def _load_triage_file(mount: Mount) -> None:
    """Loads newer triage, so that a filter such as "no owner" leaves out what a colleague has taken meanwhile."""
    with reading(mount.path) as db:
        is_behind = store.unloaded(db, mount.triage_path)
    if is_behind:
        with writing(mount.path) as db, store.merged(db, mount.triage_path):
            pass


def _values(form: Form) -> dict[str, str]:
    """Returns the values to set, with "" for each to erase. A blank field changes nothing."""
    given = {key: as_typed(key, value) for key, value in form if key in triage_form.FIELDS and value.strip()}
    erased = [value for key, value in form if key == "clear" and value in triage_form.FIELDS]
    if both := [triage_form.FIELDS[field] for field in erased if field in given]:
        raise ParityError(f"{both[0]} is both filled in and to be erased. Choose one.")
    if not given and not erased:
        raise ParityError("every field is blank. Fill in one, or choose one to erase.")
    return given | dict.fromkeys(erased, "")


def _selected(form: Form, matching: dict[str, Gap], noun: str) -> set[Gap]:
    if not (keys := [value for key, value in form if key == "test"]):
        raise ParityError(f"no {noun} is selected. Tick some, or set on all that match.")
    if any(key not in matching for key in keys):
        raise ParityError(f"a selected {noun} no longer matches the filter. Check them below, and set again.")
    return {matching[key] for key in keys}

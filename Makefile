# Each target sets up its virtual environment first.
PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv

.PHONY: demo test test-slow lint docs

demo: $(VENV)/with-test
	@$(VENV)/bin/parity demo

test: $(VENV)/with-test
	$(VENV)/bin/pytest -q -n auto -m "not slow"

# The tests that run PyTorch itself, or take long.
test-slow: $(VENV)/with-ci $(VENV)/with-torch
	$(VENV)/bin/pytest -q -n auto -m slow

lint: $(VENV)/with-ci
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	cd .typing && "$(abspath $(VENV))/bin/lint-imports" ../pyproject.toml --no-cache

# Rewrites the pages that are made from the commands' help and the views' headers.
docs: $(VENV)/with-test
	$(VENV)/bin/python tests/reference_pages.py

$(VENV)/with-%: pyproject.toml
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

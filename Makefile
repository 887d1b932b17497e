# Each target sets up .venv first.
PYTHON ?= $(shell command -v python3.11 || command -v python3)
EXTRAS ?= test

.PHONY: demo test lint docs

demo: .venv/with-$(EXTRAS)
	@.venv/bin/parity demo

test: .venv/with-$(EXTRAS)
	.venv/bin/pytest -q -n auto

lint: .venv/with-ci
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# Rewrites the pages that are made from the commands' help and the views' headers.
docs: .venv/with-$(EXTRAS)
	.venv/bin/python tests/reference_pages.py

.venv/with-%: pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

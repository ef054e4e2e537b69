PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo quick test lint

install: .venv/plain

demo: .venv/plain
	$(BIN)/vpc demo

quick: .venv/dev
	$(BIN)/pytest -m "not slow"

test: .venv/dev
	$(BIN)/pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/plain: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: .venv/plain
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

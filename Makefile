PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench kills clean

run: .venv/.installed
	$(BIN)/python -m asyncingest --home examples/home --output-dir .agent/example --write

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

kills: .venv/.installed-dev
	KILLS=200 $(BIN)/pytest -q tests/engine/test_kills.py

clean:
	rm -rf .venv .agent/example

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q asyncingest
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	$(BIN)/python -m compileall -q asyncingest
	touch $@

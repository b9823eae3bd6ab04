PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint examples dmn-engine

demo: .venv/installed-core
	mkdir -p build
	$(BIN)/rulegen learn examples/penguins.csv --target species -o build/penguins.rules
	$(BIN)/rulegen emit build/penguins.rules --to dsl
	$(BIN)/rulegen emit build/penguins.rules --to sql --dialect duckdb
	$(BIN)/rulegen emit build/penguins.rules --to python -o build/penguins.py
	$(BIN)/rulegen verify build/penguins.rules examples/penguins.csv
	$(BIN)/rulegen evaluate build/penguins.rules examples/penguins.csv

test: .venv/installed-test
	$(BIN)/pytest -q

lint: .venv/installed-lint .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

examples: .venv/installed-core
	$(BIN)/python examples/relearn.py

dmn-engine:
	cd tests/formats/dmn && npm install --no-package-lock --no-audit --no-fund --ignore-scripts

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# The stem names an extra of pyproject.toml.
.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

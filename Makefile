PYTHON ?= python3
BIN := .venv/bin
FOLDERS := models streaming simulators services

.PHONY: install demo test lint

install: .venv/installed

demo: install
	$(BIN)/modewatch demo

test: .venv/installed-test
	$(BIN)/pytest

lint: .venv/installed-dev build/names
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=build/names $(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

# mypy and import-linter look for packages by folder, so show them the installed names.
build/names:
	mkdir -p $@/modewatch
	for folder in $(FOLDERS); do ln -s ../../../$$folder $@/modewatch/; done

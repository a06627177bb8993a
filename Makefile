PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
READY := .venv/.installed
# The peers need older releases than constraints.txt has, so they get an environment of their own.
PEERS ?= .venv/peers

.PHONY: demo test lint bench install

demo: $(READY)
	$(BIN)/plantwatch demo

test: $(READY)
	$(BIN)/python -m pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) $(PEERS)/.installed
	$(BIN)/python -m benchmarks.speed --peers $(PEERS)/$(SCRIPTS)/python
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.interfaces

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

$(PEERS)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/$(SCRIPTS)/python -m pip install --quiet $(shell grep ^torch== constraints.txt) --editable ".[bench]"
	touch $@

PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
READY := .venv/.installed
PYTEST = $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4
# The peers need older releases than constraints.txt has, so they get an environment of their own.
PEERS ?= .venv/peers
LOWEST ?= .venv/lowest

.PHONY: demo test test-long test-fleet test-lowest lint bench install

demo: $(READY)
	$(BIN)/plantwatch demo

test: $(READY)
	$(PYTEST) --dist loadfile

test-long: $(READY)
	$(PYTEST) --dist worksteal -m long

test-fleet: .venv/.fleet
	$(BIN)/python -m pytest -m fleet tests/fleet tests/sources

# The tools are the latest, and each library that plantwatch names is the lowest that it allows.
test-lowest: $(READY)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[opcua,postgres]"
	$(BIN)/uv pip install --quiet --python $(LOWEST) aiosmtpd hypothesis openpyxl playwright pytest pytest-xdist
	$(LOWEST)/$(SCRIPTS)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) $(PEERS)/.installed
	$(BIN)/python -m benchmarks.speed --peers $(PEERS)/$(SCRIPTS)/python
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.app

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

.venv/.fleet: $(READY)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[fleet]"
	touch $@

$(PEERS)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/$(SCRIPTS)/python -m pip install --quiet $(shell grep ^torch== constraints.txt) --editable ".[bench]"
	touch $@

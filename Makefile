PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# With DATASET set, `demo` and `reproduce` run on those photographs instead of rendered heads.
DATASET ?=

.PHONY: demo test test-full lint docs reproduce benchmark

demo: .venv/installed
	$(BIN)/spikeface demo $(if $(DATASET),"$(DATASET)")

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile

test-full: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile -m ""

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/installed-dev
	$(BIN)/sphinx-build -q -E -W --keep-going docs docs/_build

reproduce: .venv/installed
	$(BIN)/python experiments/reproduce.py $(if $(DATASET),"$(DATASET)")

benchmark: .venv/installed-peers
	$(BIN)/python experiments/benchmark.py $(if $(DATASET),"$(DATASET)") $(OPTIONS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@

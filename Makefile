PYTHON ?= python3
BIN = .venv/bin
# Any table can stand in for the shipped one: make demo TABLE=my_results.csv
TABLE ?= examples/6Li.csv

.PHONY: demo test test-all lint docs check-install benchmark rehearse-benchmark

demo: .venv/installed
	$(BIN)/nucjax extrapolate $(TABLE)

MARKS = not slow
test: .venv/installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "$(MARKS)"

# With the slow tests, of long trainings and of the drivers that rerun the papers.
test-all: MARKS =
test-all: test

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/docs

# SOURCE is wheel or git, and VERSIONS highest or lowest. PYTHON is the one to install for.
SOURCE ?= wheel
VERSIONS ?= highest
check-install:
	$(PYTHON) .ci/check_install.py $(SOURCE) $(VERSIONS)

examples/6Li.csv: | .venv/installed
	$(BIN)/nucjax solve 6Li --interaction daejeon16 --hw 10,12.5,15,17.5,20,25 --nmax 10 > $@

# RESULTS=docs/results replaces the manual's timings.
RESULTS ?= build/benchmark
benchmark: .venv/torch
	$(BIN)/python benchmarks/compare.py $(RESULTS)

# What a GPU would run, at toy size.
rehearse-benchmark: .venv/torch
	$(BIN)/python benchmarks/compare.py build/rehearsal abs protocols sample scaling --rehearse

.venv/torch: .venv/installed
	$(BIN)/python -m pip install --quiet --no-compile torch==2.13.0
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

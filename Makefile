PYTHON ?= python3
BIN = .venv/bin
# Any tidy table can stand in for the shipped example: make demo TABLE=my_results.csv
TABLE ?= --example

.PHONY: demo test lint check-install benchmark rehearse-benchmark

demo: .venv/installed
	$(BIN)/nucjax extrapolate $(TABLE)

test: .venv/installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# SOURCE is wheel or git. PYTHON is the one to install for.
SOURCE ?= wheel
check-install:
	$(PYTHON) .ci/check_install.py $(SOURCE)

benchmark: .venv/torch
	$(BIN)/python benchmarks/compare.py docs/results

# What a GPU would run, at toy size.
rehearse-benchmark: .venv/torch
	$(BIN)/python benchmarks/compare.py build/rehearsal protocols abs sample scaling --rehearse

.venv/torch: .venv/installed
	$(BIN)/python -m pip install --quiet torch==2.13.0
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

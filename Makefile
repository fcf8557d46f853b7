PYTHON ?= python3
BIN = .venv/bin
# Any tidy table can stand in for the shipped example: make demo TABLE=my_results.csv
TABLE ?= --example

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/nucjax extrapolate $(TABLE)

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

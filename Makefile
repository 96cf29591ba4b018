PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: setup lint test test-slow test-faults demo

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/pytest

test-slow: setup
	$(BIN)/pytest -m slow

test-faults: setup
	$(BIN)/pytest -m faults

demo: setup
	$(BIN)/python examples/demo_corpus.py demo/corpus
	$(BIN)/w2v run demo/corpus -o demo/run --records live --epochs 10
	$(BIN)/w2v similar demo/run 北京 酒店 经济 --topn 5

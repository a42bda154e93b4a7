# Each target first sets up .venv, which needs only Python 3.11 or newer.
PYTHON ?= python3
# Tests of the workflow and of downstream readers run with EXTRAS=test,workflow,downstream.
EXTRAS ?= test
BIN := .venv/bin

.PHONY: example test lint clean

example: .venv/installed
	$(BIN)/bitseq-vb quant test_data/sample.bam -t test_data/transcripts.fa -o example
	head -n 5 example/quant.sf

test: .venv/installed-$(EXTRAS)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/installed-$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf .venv example

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

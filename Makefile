PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: figures live lab test test-peers notebooks record

figures: .venv/base  ## Every table and figure, from the recorded study
	$(BIN)/calib run --study recorded --out figures
	$(BIN)/python docs/findings.py

live: .venv/local  ## A small study on SmolLM3-3B, into results/live
	$(BIN)/calib run --study live --out results/live

lab: .venv/local
	$(BIN)/jupyter lab notebooks

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --quiet --nbmake tests notebooks

test-peers: .venv/dev  ## The engines against a real vLLM, in an environment of its own
	bash tests/peers.sh

notebooks: .venv/base  ## Refresh the outputs in the committed notebooks
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False notebooks/*.ipynb

record: .venv/local  ## Add what the recorded study lacks to data/recorded
	$(BIN)/calib run --study recorded --out data/recorded

.venv/pyvenv.cfg: .python-version
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("calib needs Python 3.14+: make PYTHON=python3.14")'
	$(PYTHON) -m venv --clear .venv

.venv/base: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) .
	touch $@

.venv/local: .venv/base
	$(INSTALL) '.[local]'
	touch $@

.venv/dev: .venv/local
	$(INSTALL) '.[local,dev]'
	touch $@

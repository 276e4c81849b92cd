PYTHON ?= python3
BIN := .venv/bin

# A thread for each process, or they would only wait on each other.
PYTEST := PJRT_NPROC=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-all check lock reference

demo: .venv/installed  ## Learn pick-and-place from 20 scripted demonstrations
	$(BIN)/secondhand train FetchPickAndPlace-v4 --demos scripted:20 --steps 20000

test: .venv/installed
	$(PYTEST) -m "not slow"

test-all: .venv/installed  ## Also the longest learning runs and papers
	$(PYTEST)

check: .venv/installed  ## Style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/installed  ## After a change to a command or its function
	$(BIN)/python docs/write_reference.py

lock:  ## After a change to the dependencies
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra all --group dev \
		--no-annotate --no-header pyproject.toml --output-file requirements.lock

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=path/to/python")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	$(BIN)/uv pip install --python .venv --no-deps --requirement requirements.lock --editable .
	touch $@

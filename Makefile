ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif

.PHONY: demo test test-oldest lint bench

demo: .venv/installed
	$(BIN)/tenfold demo

test: .venv/installed-test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4

# The tests, on the oldest dependencies that pyproject.toml allows.
test-oldest: .venv/installed-lint
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip install -q --python .venv/oldest --resolution lowest-direct -e . -r pyproject.toml --extra dask --extra rl
	$(BIN)/uv pip install -q --python .venv/oldest -e ".[test]"
	$(BIN)/uv run --no-project --python .venv/oldest pytest -q -n auto --maxprocesses 4

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# CASES="boosting ridge" runs only the cases whose names hold one of those words.
bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.learners $(CASES)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	@echo done > $@

.venv/installed-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e ".[$*]"
	@echo done > $@

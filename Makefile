PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest
NEWEST := .venv-newest
# A path, or versions for uv to find. The newest scikit-learn needs a newer Python than we do.
NEWEST_PYTHON ?= >=3.12
PYTEST := pytest -q -n auto --dist worksteal

.PHONY: demo test test-all test-lowest test-newest lint benchmarks

demo: .venv/.installed
	$(BIN)/heldout demo

test: .venv/.installed-dev
	$(BIN)/$(PYTEST) -m "not slow"

test-all: .venv/.installed-dev $(LOWEST)/.installed
	HELDOUT_OTHER_ENV=$(abspath $(LOWEST)) $(BIN)/$(PYTEST)

# Two versions of numba would overwrite each other's compiled kernels in one cache.
test-lowest: $(LOWEST)/.installed
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/numba $(LOWEST)/bin/$(PYTEST) -m "not slow"

test-newest: $(NEWEST)/.installed
	NUMBA_CACHE_DIR=$(abspath $(NEWEST))/numba $(NEWEST)/bin/$(PYTEST) -m "not slow"

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: | $(BIN)/pip
	$(BIN)/pip install -q -e ".[benchmarks]"
	$(BIN)/python benchmarks/run.py $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ .venv/.installed

# The lowest version of each dependency that pyproject.toml allows, and then current test tools.
$(LOWEST)/.installed: .venv/.installed-dev
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install -q --python $(LOWEST) --resolution lowest-direct -r pyproject.toml --extra dask --extra onnx
	$(BIN)/uv pip install -q --python $(LOWEST) -e ".[test]"
	touch $@

# The check fails if a dependency does not allow the newest scikit-learn.
$(NEWEST)/.installed: .venv/.installed-dev
	$(BIN)/uv venv -q --clear --python "$(NEWEST_PYTHON)" $(NEWEST)
	$(BIN)/uv pip install -q --python $(NEWEST) -e ".[test]"
	$(BIN)/uv pip install -q --python $(NEWEST) --upgrade-package scikit-learn scikit-learn
	$(BIN)/uv pip check -q --python $(NEWEST)
	touch $@

# Every target sets up what it needs. PYTHON is any Python 3.11 or later that has pip.
# The system's comes first: it is built with optimisations, and so is a quarter faster than one that pyenv compiled.
PYTHON ?= $(shell for name in /usr/bin/python3 python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import pip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
# Many tests wait for a browser or a server, so two cores have room for three workers.
WORKERS ?= 3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable
# Idle threads of FAISS and NumPy would otherwise spin on the cores that other workers need.
test: export OMP_WAIT_POLICY = passive
test: export OPENBLAS_NUM_THREADS = 1
# Without cached bytecode, each of the many processes that the tests start compiles its imports again.
unexport PYTHONDONTWRITEBYTECODE
# The same goes for Playwright's driver, which runs on Node.js.
test: export NODE_COMPILE_CACHE = $(CURDIR)/.venv/node-cache

.PHONY: demo test lint live floors schemas constraints browser tools

demo: .venv/demo-installed
	$(BIN)/recallwright browser
	$(BIN)/recallwright run

# Lint starts as soon as it can, and its output follows that of the tests. Either can fail the target.
test:
	@$(MAKE) --no-print-directory tools & tools=$$!; \
	$(MAKE) --no-print-directory .venv/dev-installed || { wait; exit 2; }; \
	$(MAKE) --no-print-directory lint >.venv/lint.log 2>&1 & lint=$$!; \
	$(MAKE) --no-print-directory --jobs 2 browser .venv/compiled && wait $$tools && \
	$(BIN)/pytest -n $(WORKERS) --dist worksteal -rsfE $(ARGS); tests=$$?; \
	wait $$lint; lint=$$?; cat .venv/lint.log; test $$tests = 0 && test $$lint = 0

# One collection compiles the tests and what they import, which every worker would otherwise do at the same moment.
# What it finds wrong is left for the run to report.
.venv/compiled: .venv/dev-installed
	@$(BIN)/pytest --collect-only >$@ 2>&1 || true

lint: .venv/dev-installed
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

live: .venv/dev-installed browser
	$(BIN)/pytest -m live $(ARGS)

# The oldest versions that pyproject.toml allows, in an environment of their own.
floors: .venv/dev-installed browser
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .tools/floors
	$(BIN)/uv pip install --quiet --python .tools/floors --editable ".[dev]" 'pytest==8.4.*' 'playwright==1.52.*' \
		'pytest-playwright==0.7.*' 'pytest-xdist==3.6.*' 'numpy==1.26.*'
	.tools/floors/bin/pytest -p base_url -n 2 tests/plugin tests/askers tests/gate tests/engine \
		--ignore tests/askers/traces $(ARGS)

schemas: .venv/dev-installed
	$(BIN)/python -m recallwright.scaffold.schemas schemas

constraints: .venv/dev-installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--upgrade pyproject.toml --output-file constraints.txt

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later, with pip, is needed. Install it, or pass PYTHON=/path/to/it."; exit 2; }
	$(PYTHON) -m venv --without-pip .venv

# uv installs in seconds what takes pip minutes.
$(BIN)/uv: | $(BIN)/python
	$(PYTHON) -m pip --python $(BIN)/python install --quiet --constraint constraints.txt uv

.venv/%-installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) ".[$*]"
	@touch $@

browser: .venv/dev-installed
	$(BIN)/recallwright browser --headless

# Without these the tests that need them are skipped, loudly. Where CI is set, they fail instead.
tools:
	@test -x .tools/bin/initdb || test -z "$(CONDA)" || $(CONDA) create --yes --quiet --prefix ./.tools \
		--override-channels --channel conda-forge postgresql=18 pgvector=0.8 actionlint=1.7
	@test -d .tools/npm/node_modules/axe-core || ! command -v npm >/dev/null || \
		npm install --silent --prefix .tools/npm --no-save --no-package-lock axe-core@4.14.1

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo serve test test-all lint lock lowest openapi reference peers wheel-check

install: $(INSTALLED)

$(INSTALLED): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $$(grep -o '^uv==[0-9.]*' requirements.lock)
	$(BIN)/uv pip install --quiet --python .venv --no-deps --require-hashes -r requirements.lock
	$(BIN)/uv pip install --quiet --python .venv --no-deps --editable .
	touch $@

demo: install
	$(BIN)/kinwise demo

serve: install
	$(BIN)/kinwise serve

test: install
	$(BIN)/pytest -q -n auto --dist worksteal

test-all: install
	$(BIN)/pytest -q -n auto --dist worksteal --thorough

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs Kinwise outside the checkout, from its wheel and from a git URL, and follows the tutorial with each.
wheel-check: install
	$(BIN)/python .ci/wheel_check.py

# Checks the lower bounds in pyproject.toml, extras included, in a virtualenv of its own. openpyxl writes a workbook.
# Pydantic only warns of an option of `Field` that it is too old to know.
lowest:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install --quiet $$(grep -oE '^(uv|openpyxl)==[0-9.]*' requirements.lock)
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --upgrade \
		--only-binary :all: --all-extras -r pyproject.toml
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest --no-deps --editable .
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/kernels .venv-lowest/bin/python \
		-W 'error:Using extra keyword arguments' .ci/lowest_check.py

# Pins what pyproject.toml asks for, on every platform, and keeps the pins that still fit.
lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header \
		--all-extras --group dev pyproject.toml --output-file requirements.lock
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate \
		--all-extras --constraints requirements.lock pyproject.toml --output-file requirements-runtime.lock
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header \
		benchmarks/peers/requirements.in --output-file benchmarks/peers/requirements.lock

openapi: install
	$(BIN)/python -m kinwise.api.openapi > schemas/openapi.json

# Writes the pages of docs/reference from the code.
reference: install
	$(BIN)/python -m tools.reference

# What the benchmarks compare with. featuretools needs an older pandas, so it lives apart.
peers: .venv-peers/.installed

.venv-peers/.installed: benchmarks/peers/requirements.lock
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --no-deps --require-hashes -r $<
	touch $@

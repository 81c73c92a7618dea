# Needs only Python 3.11 or newer. To choose one: make test PYTHON=python3.13 VENV=/some/folder
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint constraints

demo: $(VENV)/.installed
	$(BIN)/marl train pursuit --algo clover --out $(DEMO)
	@echo "The learning curve is in $(DEMO)/curves.png"

test: lint
	$(BIN)/pytest -n 2 --dist worksteal -ra

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -m slow -ra

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pin what is installed now. A build label such as +cpu is left off, so that every platform finds its own build.
constraints:
	{ echo "# Development versions, written by 'make constraints'. pyproject.toml has the supported ranges."; \
	  $(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//'; } > constraints.txt

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "error: found no Python 3.11 or newer. Name one: make PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/.installed

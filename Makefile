PYTHON ?= python3
BIN := .venv/bin
# Three even on two cores, since the cluster's tests mostly wait. They start early.
WORKERS := 3
# Where Python may not write bytecode, each job would compile torch again. Pip would compile on one
# core, and not objlens itself. Some libraries ship files that are not meant to compile.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests?/' .venv/lib src || true

.PHONY: demo test test-fast pytest lint install lock ship

# `make demo VERBOSE=1` shows every job. Its jobs are small, and finish sooner side by side.
demo: install
	@OBJLENS_VERBOSE=$(VERBOSE) $(BIN)/snakemake --max-threads 1 results/demo/report.html \
		results/demo/measurements.csv results/demo/accuracy.md results/demo/object_dino/corloc.md

test: lint pytest

pytest: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

test-fast: install
	$(MAKE) --jobs 2 lint pytest WORKERS=2 PYTEST_ADDOPTS='-m "not workflow"'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/lint-imports
	$(BIN)/mypy

install: .venv/installed

.venv/installed: pyproject.toml envs/constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "objlens needs Python 3.11 or later: make PYTHON=python3.11" >&2; exit 1; }
	@echo "Installing objlens into .venv, which takes a few minutes." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile \
		--constraint envs/constraints.txt --editable '.[dev]'
	@$(COMPILE)
	@touch $@

# Pins what .venv now holds. Torch chooses its own CUDA libraries, which differ by platform.
lock:
	{ echo "# Written by 'make lock'. Constraints: a package that a platform does not need is not installed."; \
	  $(BIN)/python -m pip list --format freeze --exclude-editable | \
	  grep -viE '^(nvidia-|cuda-|triton=|pip=|setuptools=)'; } > envs/constraints.txt

# For maintainers: records the code as it stands as ours, so that it runs no user's result again.
ship: install
	$(BIN)/python -m objlens.engine.ship

# Each target builds its own virtual environment, from nothing but Python 3.11 or later.
PYTHON ?= python3
# The release of PyTorch that the tests and the shipped weights were run with.
TORCH ?= torch==2.13.0

# Packages are installed without bytecode, so the hundreds of commands that the tests start must be let to cache it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test bench

# Corrects PHOTO, or else a public-domain photo that scikit-image ships, into demo/.
demo: .venv-demo/ready
	.venv-demo/bin/python docs/demo.py $(if $(PHOTO),"$$PHOTO")

# Test files run in their own order. Sorted by number of tests, the few slow ones of training would run last, alone.
test: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	OMP_NUM_THREADS=1 .venv/bin/pytest -n 2 --dist loadfile --no-loadscope-reorder

bench: .venv/ready
	.venv/bin/pip install -q autolevels
	.venv/bin/python -m benchmarks $(ONLY)

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q -e ".[all]" scikit-image
	touch $@

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q --no-compile "$(TORCH)" -e ".[dev]"
	touch $@

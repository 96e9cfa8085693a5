PYTHON ?= python3
BIN := .venv/bin
DATA ?= $(EDGE_DATA)

# Tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint accuracy stub-gpu

run: .venv/.run
	$(BIN)/edge run --config deploy/warehouse.yaml

# Tests that need real recordings skip unless EDGE_DATA names their folder.
# There is one worker more than there are cores, since many tests wait on other processes.
test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n $$(($$(nproc) + 1)) --dist loadfile --no-loadscope-reorder

# The real pycuda on a driver that runs on the CPU. It takes g++ and nvcc; tests skip without it.
stub-gpu: | $(BIN)/pip
	$(BIN)/python -m tests.gpu.stub.build

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

accuracy: .venv/.dev
	$(BIN)/python -m research.accuracy.page "$(DATA)"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@ .venv/.run

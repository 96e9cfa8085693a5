PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest
PARALLEL := --dist loadfile --no-loadscope-reorder
DATA ?= $(EDGE_DATA)

# Tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-fast lint lint-js accuracy stub-gpu

run: .venv/.run
	$(BIN)/edge run --config deploy/warehouse.yaml

# Tests that need real recordings skip unless EDGE_DATA names their folder.
# Many tests wait on other processes, so there are more workers than cores. Those that depend on
# real time follow, one at a time, even if others have failed.
# The console's jobs run at niceness 19. Beside workers of normal priority, which keep every core
# busy, a job would get about 1% of a core, so the workers run at nearly the same niceness.
test: .venv/.dev
	nice -n 15 env $(PYTEST) $(PARALLEL) -n $$(($$(nproc) + 2)) -m 'not realtime'; status=$$?; \
	$(PYTEST) -m realtime $$(grep -rl --include='test_*.py' mark.realtime tests) && exit $$status

# The tests that stay in one process, and need no other program, download or data.
test-fast: .venv/.dev
	$(PYTEST) $(PARALLEL) -n $$(nproc) --fast -rfE

# The real pycuda on a driver that runs on the CPU. It takes g++ and nvcc; tests skip without it.
stub-gpu: | $(BIN)/pip
	$(BIN)/python -m tests.gpu.stub.build

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The scripts that begin with `// @ts-check`. It takes npm.
JS_TOOLS := .ci/javascript
lint-js: $(JS_TOOLS)/node_modules
	$(JS_TOOLS)/node_modules/.bin/biome ci --config-path $(JS_TOOLS) --error-on-warnings \
	  $$(grep -rlx --include='*.js' '// @ts-check' edge)
	$(JS_TOOLS)/node_modules/.bin/tsc --project $(JS_TOOLS)

$(JS_TOOLS)/node_modules: $(JS_TOOLS)/package-lock.json
	npm ci --silent --prefix $(JS_TOOLS)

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

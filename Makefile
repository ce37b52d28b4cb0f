# make benchmark [PRESET=quick|paper|offline] [CONFIG=file.toml] [SCORER=my.py] [OUT=dir] [ARGS=...]
# make figures   [OUT=dir]      redraw a run's figures and report (default: the latest run)
# make test | test-slow | check tests; the long ones; linters and types
# make test-lowest              tests on the lowest versions that pyproject.toml allows
# make docs                     write docs/options.md from the code
# make speed     [ONLY=areas]   the benchmarks

PYTHON ?= python3
VENV ?= .venv
LOWEST_VENV ?= $(VENV)/lowest
BIN := $(VENV)/bin
SAMPLE := ../shared/data/sample.toml
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST = OMP_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile
LOWEST_TESTS := tests/text tests/perturbations tests/analysis/test_statistics.py \
	tests/scoring/methods/test_published_scores.py tests/models/hic tests/harness/compare \
	tests/harness/running tests/harness/storage tests/harness/test_stages.py \
	tests/harness/score/test_score_stage.py::test_a_cluster_gives_the_same_files

# Recipes read these from the environment, so that spaces and quotes in them stay text.
unexport ARGS
export PRESET CONFIG SCORER OUT
RUN = $(BIN)/contactbench run $${SCORER:+--scorer "$$SCORER"} $(ARGS)

.PHONY: benchmark figures test test-slow test-lowest check docs speed

benchmark: $(VENV)/core
ifneq ($(value PRESET)$(value CONFIG),)
	@name=$$(basename "$${CONFIG:-$$PRESET}" .toml); \
	$(RUN) $${PRESET:+--preset "$$PRESET"} $${CONFIG:+--config "$$CONFIG"} \
		--out "$${OUT:-results/$$name}"
else ifneq ($(wildcard $(SAMPLE)),)
	@$(RUN) --config $(SAMPLE) --out "$${OUT:-results/sample}"
else
	@$(RUN) --preset quick --out "$${OUT:-results/quick}"; status=$$?; \
	[ $$status = 3 ] || exit $$status; \
	echo "Running the offline preset instead: a simulated genome and the extrusion model, not Akita." >&2; \
	$(RUN) --preset offline --out "$$(dirname "$${OUT:-results/quick}")/offline"
endif

figures: $(VENV)/core
	@latest=$$(ls -t results/*/scores.tsv 2>/dev/null | head -n 1); \
	[ -n "$$OUT$$latest" ] || { echo "error: results/ has no run; make benchmark, or give OUT=." >&2; exit 1; }; \
	$(BIN)/contactbench analyze "$${OUT:-$$(dirname "$$latest")}" $(ARGS)

test: $(VENV)/dev
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: $(VENV)/dev
	$(PYTEST) -m slow $(ARGS)

# numba's cache is kept apart, since each version of numba overwrites the other's.
test-lowest: BIN := $(LOWEST_VENV)/bin
test-lowest:
	$(PYTHON) -m venv $(LOWEST_VENV)
	$(BIN)/python .ci/lowest_versions.py > $(LOWEST_VENV)/constraints.txt
	$(BIN)/python -m pip install --quiet --constraint $(LOWEST_VENV)/constraints.txt --editable '.[test,cluster]'
	NUMBA_CACHE_DIR=$(abspath $(LOWEST_VENV))/compiled $(PYTEST) -m 'not slow' $(LOWEST_TESTS) $(ARGS)

check: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/core
	$(BIN)/python -m contactbench.harness.cli.reference > docs/options.md

speed: $(VENV)/dev
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "error: Python 3.11 or later is needed; name it with PYTHON=.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/core: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev,tensorflow,cluster]'
	@touch $(VENV)/core $@

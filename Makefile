PYTHON ?= python3
OLDEST_PYTHON ?= PYENV_VERSION=3.12 python3.12
BIN := .venv/bin
CLIPS ?= demo/clips

.PHONY: setup demo test test-oldest lint gpu-check

setup: .venv/.tests .venv/.markers

demo: .venv/.library $(if $(filter demo/clips,$(CLIPS)),demo/clips/.rendered)
	$(BIN)/vigor score "$(CLIPS)" --pictures demo/pictures
	@echo "The heatmaps and error overlays are in demo/pictures."

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadscope

# The quick tests of the library, with the oldest Python and packages that pyproject.toml allows.
test-oldest: .cache/oldest/.installed .venv/.tests
	OMP_NUM_THREADS=1 PYTHONPATH=.:.cache/upstream .cache/oldest/bin/pytest -p no:cacheprovider -m "not slow" \
	  tests/curation tests/preference tests/store/test_store.py tests/training tests/util \
	  tests/geometry/test_downloads.py tests/geometry/test_subjects.py tests/geometry/test_vggt.py \
	  tests/video/test_decoder_threads.py tests/video/test_files.py \
	  -k "not (gsplat or full_size or half_precision or scores_as_the_clean_one) or flv or frames"

gpu-check: setup
	$(BIN)/python benchmarks/gpu_check.py

lint: .venv/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	mkdir -p .cache/typed && ln -sfn ../.. .cache/typed/pack
	MYPYPATH=.cache/typed $(BIN)/mypy -m pack -m pack.add_packages -p pack.nodes -p pack.vigor_core

# The demo needs only the library, which installs in seconds. The tests need torch and ComfyUI.
.venv/.library: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# OpenTimelineIO has no wheel for Python 3.14. Its CMake takes the first Python that it finds, and is quicker unoptimised.
.venv/.markers: .venv/.library
	PATH="$(CURDIR)/$(BIN):/usr/local/bin:/usr/bin:/bin" OTIO_CXX_DEBUG_BUILD=1 $(BIN)/python -m pip install --quiet opentimelineio
	touch $@

.venv/.tests: .venv/.library tests/support/set_up.py
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev,models,lpips,train,splats]"
	$(BIN)/python tests/support/set_up.py
	touch $@

.cache/oldest/.installed: pyproject.toml
	$(OLDEST_PYTHON) -m venv .cache/oldest
	$(PYTHON) tests/support/oldest.py > .cache/oldest/requirements.txt
	.cache/oldest/bin/python -m pip install --quiet --no-compile -r .cache/oldest/requirements.txt hypothesis playwright pytest
	touch $@

demo/clips/.rendered: .venv/.library
	$(BIN)/python -m vigor_core.command.demo demo/clips
	touch $@

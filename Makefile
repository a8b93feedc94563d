# Each target sets up what it needs in $(VENV). docs/development.md describes them.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet

EXTENSIONS := $(wildcard src/fastmr/_*.pyx)
NATIVE := $(EXTENSIONS) $(wildcard src/fastmr/*.pxd) $(shell find src/fastmr/_kernels -type f)

.PHONY: demo test test-hadoop test-simd lint sanitize bench bench-heavy
.DELETE_ON_ERROR:

demo: $(VENV)/.built
	$(BIN)/fastmr aggregate data/canteen_orders.csv --by item --count --sum amount \
		-r 3 -o build/demo --overwrite
	@tail -n +1 build/demo/part-*
	$(BIN)/python examples/numeric_reducer.py

test: $(VENV)/.built $(VENV)/.has-test
	$(BIN)/pytest -n auto $(ARGS)

test-hadoop: $(VENV)/.built $(VENV)/.has-test
	$(BIN)/pytest -m hadoop $(ARGS)

lint: $(VENV)/.built $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd,$(NATIVE))
	$(BIN)/mypy
	$(BIN)/stubtest --mypy-config-file pyproject.toml $(EXTENSIONS:src/fastmr/%.pyx=fastmr.%)
	$(BIN)/lint-imports

# Each form of simd.h and forms.h is built for its own architecture and run under QEMU, whatever the host is.
test-simd: build/simd/sse2 build/simd/neon build/simd/scalar
	qemu-x86_64 -cpu max build/simd/sse2
	$(if $(filter x86_64,$(shell uname -m)),build/simd/sse2)  # QEMU has no AVX-512.
	qemu-aarch64 build/simd/neon
	build/simd/scalar

build/simd/sse2: COMPILE = x86_64-linux-gnu-g++ -static
build/simd/neon: COMPILE = aarch64-linux-gnu-g++ -static
build/simd/scalar: COMPILE = $(CXX) -DFASTMR_SCALAR
build/simd/%: tests/simd/check_masks.cpp src/fastmr/_kernels/simd.h src/fastmr/_kernels/forms.h
	@mkdir -p $(@D)
	$(COMPILE) -std=c++17 -O3 -Wall -Werror -Isrc/fastmr/_kernels $< -o $@

# Python itself is not instrumented, so the runtime is preloaded and leaks are not looked for.
SANITIZED = LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc PYTHONPATH=build/sanitized:tests $(BIN)/python
PROGRAMS ?= --programs 500
sanitize: $(VENV)/.built $(VENV)/.has-test
	FASTMR_SANITIZE=1 $(PIP) --no-deps --upgrade --target build/sanitized .
	$(SANITIZED) tests/formats/fuzz.py $(ARGS)
	$(SANITIZED) tests/compiler/fuzz_compiler.py $(PROGRAMS)

bench-heavy: SELECT = --heavy
bench bench-heavy: %: $(VENV)/.built $(VENV)/.has-%
	@mkdir -p build
	$(BIN)/python -m benchmarks --json build/$@.json $(SELECT) $(ARGS)

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit(\
		"fastmr needs Python 3.11 or later: name one, as in make PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"
	@touch $@

$(VENV)/.built: pyproject.toml setup.py $(NATIVE) | $(VENV)/.created
	@echo "Compiling the kernels, which takes a few minutes."
	$(PIP) --editable .
	@$(BIN)/python -m compileall -q src
	@touch $@

# A dependency group of pyproject.toml.
.PRECIOUS: $(VENV)/.has-%
$(VENV)/.has-%: pyproject.toml | $(VENV)/.created
	$(PIP) --group $*
	@touch $@

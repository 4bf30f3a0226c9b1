# Every target sets up what it needs in a virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
PYTEST := $(BIN)/python -m pytest --numprocesses=logical --dist=worksteal
BUILD := build/host
CHAT_MODEL := build/SmolLM2-135M-Instruct-Q8_0.gguf
CONFORMANCE := tests/onnx/test_conformance.py
# Optimising many kernels that each run once would double the time of the device tests.
POCL_FLAGS ?= -cl-opt-disable
export PATH := $(abspath $(BIN)):$(PATH)
# The checks' own builds share much with this one.
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache)
export CCACHE_BASEDIR ?= $(CURDIR)

CPP := $(shell find cpp -type f)
KERNELS := $(shell find kernels -type f)
CPP_TESTS := $(shell find tests -name '*.h' -o -name '*.cpp')

.PHONY: build demo chat test test-conformance test-networks test-oclgrind test-arm test-x86 test-sanitizers test-install wheel bench lint format docs clean

build: $(VENV)/.dependencies $(VENV)/.built

demo: $(VENV)/.examples build
	$(BIN)/python examples/classify.py $(if $(PHOTO),"$$PHOTO")

chat: $(VENV)/.examples build
	test -e $(CHAT_MODEL) || $(BIN)/python examples/to_gguf.py $(CHAT_MODEL)
	$(BIN)/tilework chat $(CHAT_MODEL) $(ARGS)

test: $(VENV)/.test build
	$(PYTEST) -m 'not (opencl or gles or networks)' $(ARGS)
	POCL_EXTRA_BUILD_FLAGS=$(POCL_FLAGS) \
	  $(PYTEST) -m '(opencl or gles) and not networks' --hypothesis-profile=few --hypothesis-seed=devices $(ARGS)

test-conformance: $(VENV)/.test build
	POCL_EXTRA_BUILD_FLAGS=$(POCL_FLAGS) $(BIN)/python -m pytest -m networks $(CONFORMANCE) $(ARGS)

# In one process, which exports each network once.
test-networks: $(VENV)/.test build
	$(BIN)/python -m pytest -m networks --ignore=$(CONFORMANCE) $(ARGS)

test-oclgrind: $(VENV)/.test build
	$(BIN)/python tools/oclgrind.py $(ARGS)

test-arm: $(VENV)/.test build
	$(BIN)/python tools/emulate.py aarch64 $(ARGS)
	$(BIN)/python tools/estimate_neon.py $(if $(filter aarch64,$(shell uname -m)),$(BUILD),build/aarch64/gcc)

test-x86: $(VENV)/.test build
	$(BIN)/python tools/emulate.py x86_64 $(ARGS)

test-sanitizers: $(VENV)/.test build
	$(BIN)/python tools/sanitize.py address $(ARGS)
	$(BIN)/python tools/sanitize.py thread $(ARGS)

test-install: $(VENV)/.test build
	$(BIN)/python tools/check_install.py $(ARGS)

wheel: $(VENV)/.dependencies $(VENV)/.wheel
	$(BIN)/python tools/build_wheels.py $(ARGS)

bench: $(VENV)/.bench build
	$(BIN)/python -m pytest benchmarks $(ARGS)

lint: $(VENV)/.lint $(VENV)/.examples build
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/stubtest tilework._native --mypy-config-file pyproject.toml --allowlist tools/stub_allowlist.txt
	$(BIN)/lint-imports --no-cache
	for each in third_party/*/; do (cd $$each && sha256sum --check --quiet SHA256SUMS) || exit; done
	$(BIN)/clang-format --dry-run --Werror $(CPP) $(KERNELS) $(CPP_TESTS)
	$(BIN)/python tools/check_symbols.py $(BUILD)
	$(BIN)/python tools/clang_tidy.py $(BUILD)

format: $(VENV)/.lint
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format --quiet
	$(BIN)/clang-format -i $(CPP) $(KERNELS) $(CPP_TESTS)

docs: $(VENV)/.test build
	$(BIN)/python tools/list_operators.py > docs/operators.md

clean:
	rm -rf build $(VENV)

$(VENV)/.tools:
	$(PYTHON) -m venv $(VENV)
	$(PIP) --upgrade pip scikit-build-core pybind11 cmake ninja
	touch $@

$(VENV)/.built: $(VENV)/.tools pyproject.toml CMakeLists.txt $(CPP) $(KERNELS)
	$(PIP) --no-build-isolation --no-deps --editable . \
	  -Cbuild-dir=$(BUILD) -Ccmake.define.TILEWORK_WERROR=$(if $(CI),ON,OFF)
	touch $@

$(VENV)/.dependencies: $(VENV)/.tools pyproject.toml
	$(PIP) --no-build-isolation --only-deps .
	touch $@

$(addprefix $(VENV)/.,examples test bench wheel lint): $(VENV)/.%: $(VENV)/.tools pyproject.toml
	$(PIP) --no-build-isolation --only-deps '.[$*]'
	touch $@

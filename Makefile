# With GCC 16 and CMake 4.4, each target first installs what else is missing (on Debian and Ubuntu) and builds what
# it needs.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_OPTIONS ?=
PYTHON ?= python3
FUZZ_SECONDS ?= 600

PACKAGES = ninja-build ccache libeigen3-dev libhwy-dev libboost-math-dev libboost-context-dev libfmt-dev libcli11-dev \
  nlohmann-json3-dev libcsv-dev libutf8proc-dev libxxhash-dev libminizip-dev zlib1g-dev libopenmpi-dev openmpi-bin \
  libgtest-dev libgmock-dev libbenchmark-dev python3-dev python3-venv
BUILD_TARGET = cmake --build $(BUILD) --parallel $(JOBS) --target
MAKEFLAGS += --no-print-directory

# With ccache, the wheel reuses what the main build has compiled.
export CCACHE_DIR ?= $(abspath $(BUILD))/ccache
export CCACHE_BASEDIR = $(CURDIR)
TOOLS = CMAKE_GENERATOR="$$(command -v ninja >/dev/null && echo Ninja)" \
  CMAKE_CXX_COMPILER_LAUNCHER="$$(command -v ccache)" CMAKE_CUDA_COMPILER_LAUNCHER="$$(command -v ccache)"
INSTALL_WHEEL = $(TOOLS) CMAKE_ARGS="$(CMAKE_OPTIONS)" tools/install_wheel.sh $(BUILD) $(PYTHON)

.PHONY: all demo test test-cpp test-python wheel wheel-from-git sanitize benchmarks bench fuzz gpu-bundle packages configure clean

all: configure
	$(BUILD_TARGET) all

demo: all
	$(BUILD)/bin/manychain demo

test: test-cpp test-python

test-cpp: configure
	$(BUILD_TARGET) all tests
	ctest --test-dir $(BUILD) --parallel $(JOBS) --exclude-regex build --fixture-exclude-setup built --verbose

test-python: wheel
	@tools/install_packages.sh r-cran-posterior
	MANYCHAIN_BUILD=$(BUILD) $(BUILD)/from-sdist/bin/pytest --quiet tests/python

wheel: all
	@$(INSTALL_WHEEL) sdist

wheel-from-git: all
	@$(INSTALL_WHEEL) git

sanitize: packages
	tools/sanitize.sh $(BUILD) address,undefined
	tools/sanitize.sh $(BUILD) thread

benchmarks: configure
	$(BUILD_TARGET) benchmarks

# The peers go into the wheel's environment. BENCH_DATA is a directory of real data sets; without it they are simulated.
# hamon needs Python 3.12 or later: set PYTHON.
bench: wheel benchmarks
	@tools/install_packages.sh time r-cran-mcmcpack r-cran-bayesm r-cran-rjags jags
	$(BUILD)/from-sdist/bin/pip install --quiet jax blackjax numpyro optax thrml pyagrum 'hamon>=0.12' peapods
	$(BUILD)/from-sdist/bin/python bench/all.py --program $(BUILD)/bin/manychain $(if $(BENCH_DATA),--data $(BENCH_DATA))

fuzz: packages
	@tools/install_packages.sh clang-22 libclang-rt-22-dev
	cmake -S tests/fuzz -B $(BUILD)/fuzz --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22 \
	  -DCMAKE_CXX_FLAGS=--gcc-install-dir=$(dir $(realpath $(shell $(CXX) -print-libgcc-file-name)))
	cmake --build $(BUILD)/fuzz --parallel $(JOBS)
	cd $(BUILD)/fuzz && mkdir -p csv uai && printf '%s\n' csv uai | xargs -P $(JOBS) -I {} \
	  setarch --addr-no-randomize ./fuzz-{} -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=5 -verbosity=0 -print_final_stats=1 {}

gpu-bundle: all
	$(BUILD_TARGET) conformance-tests rate-server
	bench/gpu_bundle.sh $(BUILD) gpu-bundle

packages:
	@tools/install_packages.sh $(PACKAGES)

configure: packages
	@$(TOOLS) cmake -S . -B $(BUILD) --log-level=WARNING -DCMAKE_UNITY_BUILD=ON $(CMAKE_OPTIONS)

clean:
	rm -rf $(BUILD) gpu-bundle

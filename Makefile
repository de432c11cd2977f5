# A thin front to the CMake presets. Tools that are missing get installed in .venv.
#
#   make                 the library, the drop-in BLAS and the command
#   make run             multiplies on the best device present, verified and timed
#   make pdgemm          runs ScaLAPACK on the drop-in BLAS, on four MPI ranks
#   make test            the C unit tests and the pytest suites
#   make test-extended   the long tests
#   make stress          random products on every kernel; STRESS_FLAGS="--count 1000 --seed 7"
#   make test-threads    the tests of the CPU's threads, under ThreadSanitizer
#   make test-sanitized  what `make test` runs, under the address and UB sanitizers
#   make test-races      the same, under ThreadSanitizer
#   make fuzz            libFuzzer on each parser, for FUZZ_SECONDS each
#   make test-arm        the CPU kernels' unit tests, cross-compiled and run under qemu-user
#   make test-wheel      builds a wheel from the last commit, and uses it outside the checkout
#   make lint            formatting, static checks and include layering
#   make fit             refits the cost model to the H100 in this machine
#   make nvcc            installs the CUDA compiler in .venv, for machines with no toolkit

PRESET ?= default
BRIM_BUILD_DIR ?= build
JOBS ?= $(shell nproc)
PYTEST_FLAGS ?=
CTEST_FLAGS ?=
FIT_FLAGS ?=
STRESS_FLAGS ?=
FUZZ_SECONDS ?= 30

export BRIM_BUILD_DIR
# A prefix for commands. The shell expands it, so it sees what an earlier recipe installed.
TOOLS = PATH="$(CURDIR)/.venv/bin:$$PATH:$(CURDIR)/.venv/cuda/bin"
BUILD = $(TOOLS) cmake --build "$(BRIM_BUILD_DIR)" --parallel $(JOBS)
CTEST = $(TOOLS) ctest --test-dir "$(BRIM_BUILD_DIR)" --parallel $(JOBS) --output-on-failure $(CTEST_FLAGS)
PYTEST = $(TOOLS) python3 -m pytest --numprocesses $(JOBS) --maxprocesses 8 --dist worksteal $(PYTEST_FLAGS)
PROVIDE = $(TOOLS) python3 scripts/provide.py

.PHONY: all configure run pdgemm build-tests test test-extended stress test-threads test-arm test-wheel lint fit nvcc clean
.PHONY: configure-sanitized test-sanitized test-races fuzz
.NOTPARALLEL:

all: configure
	$(BUILD) --target brim brim_blas brim_command brim_python

configure:
	@$(PROVIDE) build
	$(TOOLS) cmake --preset $(PRESET) -B "$(BRIM_BUILD_DIR)"

run: all
	"$(BRIM_BUILD_DIR)/brim" bench

pdgemm: all
	examples/pdgemm.sh

build-tests: configure
	@$(PROVIDE) test
	$(BUILD)

test: build-tests
	$(CTEST) --label-exclude extended
	$(PYTEST)

test-extended: build-tests
	$(CTEST) --label-regex extended
	$(PYTEST) -m extended

stress: build-tests
	$(TOOLS) PYTHONPATH=python:tests python3 -m stress $(STRESS_FLAGS)

test-threads: override BRIM_BUILD_DIR := $(BRIM_BUILD_DIR)/tsan
test-threads:
	@$(PROVIDE) build
	$(TOOLS) cmake --preset tsan -B "$(BRIM_BUILD_DIR)"
	$(BUILD) --target test_cpu_pool test_cpu_neighbour test_cpu_executor test_plan_cache \
	  test_tools test_tuning
	$(CTEST) --no-tests=error --tests-regex '^test_(cpu_(pool|neighbour|executor)|plan_cache|tools|tuning)$$'

# Python needs the sanitizers' runtime preloaded, so the programs that it starts must share that one.
# It stands in for dlopen, which then sees a program's RPATH but not its RUNPATH.
ASAN_FOLDER = $(shell clang-14 -print-runtime-dir)
ASAN_RUNTIME = $(ASAN_FOLDER)/libclang_rt.asan-$(shell uname -m).so
SANITIZED_PYTEST = OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 $(PYTEST) --capture=sys \
  -m "not extended and not plain_build"

test-sanitized fuzz: override BRIM_BUILD_DIR := $(BRIM_BUILD_DIR)/asan
configure-sanitized:
	@test -f "$(ASAN_RUNTIME)" || { \
	  echo "the sanitizers are missing: apt-get install clang-14 libclang-rt-14-dev llvm-14" >&2; exit 1; }
	@$(PROVIDE) build
	$(TOOLS) cmake --preset asan -B "$(BRIM_BUILD_DIR)" -DBRIM_FUZZ_SECONDS=$(FUZZ_SECONDS) \
	  -DCMAKE_EXE_LINKER_FLAGS="-shared-libasan -Wl,-rpath,$(ASAN_FOLDER),--disable-new-dtags"

# A report aborts, as some tests expect an exit status of 1. Python's own leaks are not looked for.
test-sanitized: export ASAN_OPTIONS = abort_on_error=1:allocator_may_return_null=1:verify_asan_link_order=0
test-sanitized: export UBSAN_OPTIONS = abort_on_error=1:print_stacktrace=1
test-sanitized: export LSAN_OPTIONS = suppressions=$(CURDIR)/tests/leaks.supp:print_suppressions=0
test-sanitized: configure-sanitized
	@$(PROVIDE) test
	$(BUILD)
	$(CTEST) --label-exclude extended
	LD_PRELOAD="$(ASAN_RUNTIME)" LSAN_OPTIONS="$$LSAN_OPTIONS:detect_leaks=0" $(SANITIZED_PYTEST)

# The sanitizer cannot see how OpenMP's threads, or NumPy's and PyTorch's, wait for one another.
test-races: override BRIM_BUILD_DIR := $(BRIM_BUILD_DIR)/races
test-races: export TSAN_OPTIONS = suppressions=$(CURDIR)/tests/races.supp \
  halt_on_error=1:abort_on_error=1:allocator_may_return_null=1:die_after_fork=0:atexit_sleep_ms=0
test-races:
	@$(PROVIDE) build
	@$(PROVIDE) test
	$(TOOLS) cmake --preset tsan -B "$(BRIM_BUILD_DIR)" -DBRIM_CUDA=ON \
	  -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags
	$(BUILD)
	$(CTEST) --label-exclude extended --exclude-regex openmp
	LD_PRELOAD="$$($(CC) -print-file-name=libtsan.so)" $(SANITIZED_PYTEST) \
	  --deselect tests/pytorch/test_examples.py::test_a_tensor_parallel_layer

fuzz: configure-sanitized
	$(BUILD) --target fuzzers
	$(CTEST) --no-tests=error --build-config fuzz --label-regex fuzz

test-arm: override BRIM_BUILD_DIR := $(BRIM_BUILD_DIR)/arm
test-arm:
	@for tool in aarch64-linux-gnu-gcc qemu-aarch64; do command -v $$tool >/dev/null || { \
	  echo "$$tool is missing: apt-get install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user" >&2; \
	  exit 1; }; done
	@$(PROVIDE) build
	$(TOOLS) cmake --preset arm -B "$(BRIM_BUILD_DIR)" -DBRIM_HOOKS=OFF
	$(BUILD) --target test_cpu_machine test_cpu_gemm test_hooks
	BRIM_CPU_ISA=auto $(CTEST) --no-tests=error --tests-regex '^test_(hooks|cpu_(machine|gemm\..*))$$'

test-wheel:
	$(TOOLS) tests/packages/wheel.sh "git+file://$(CURDIR)"

lint: configure
	@$(PROVIDE) lint
	$(TOOLS) scripts/lint.sh "$(BRIM_BUILD_DIR)" $(JOBS)

fit: all
	@$(PROVIDE) test
	$(BUILD) --target brim_fit
	$(TOOLS) PYTHONPATH=python:scripts python3 -m fit $(FIT_FLAGS)
	$(BUILD) --target brim brim_command

nvcc:
	@$(PROVIDE) nvcc

clean:
	rm -rf build

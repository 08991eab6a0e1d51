# Shortcuts over the CMake presets. Each installs the system packages that it lacks.

IMAGE ?= examples/chelsea.png
# More compilers than cores would only use more memory.
JOBS ?= $(shell nproc)
export IMAGE
# Builds in folders at the same depth then share their objects, even with a copy of the checkout.
export CCACHE_BASEDIR := $(CURDIR)
# CMake and pip would call one compiler by two names, which ccache tells apart.
export CXX

.PHONY: all demo test test-clang wheel test-python test-sanitize test-threads soak test-large fuzz test-oclgrind test-rusticl test-emulated test-arm test-install lint docs format bench bench-kernels bench-arm clean
.NOTPARALLEL:

# $(call build,PRESET,FOLDER,TARGETS)
build = cmake --preset $(1) --log-level=WARNING >/dev/null && cmake --build $(2) -j $(JOBS) --target $(3)
# Other CPUs' kernels would be a third of the build.
has_flag = $(shell grep -m1 -ow $(1) /proc/cpuinfo)
this_cpu_alone = -DFOVEAL_ONLY_BASE=$(if $(call has_flag,avx512vl),avx512,$(if $(call has_flag,avx2),avx2,sse4))
run_tests = ctest --test-dir $(1) -j $(JOBS) --timeout 600 --output-on-failure --no-tests=error

all:
	@tools/packages.sh build
	@$(call build,release,build,foveal_cli foveal_demo)

demo:
	@tools/packages.sh build demo
	@$(call build,release $(this_cpu_alone),build,foveal_cli foveal_demo)
	@tools/demo.sh "$$IMAGE"

test:
	@tools/packages.sh build test
	@$(call build,dev,build,all)
	@$(call run_tests,build)

# CLANG=clang++-19 chooses another.
test-clang:
	@tools/packages.sh build test clang
	@$(call build,clang -DCMAKE_CXX_COMPILER=$(or $(CLANG),clang++),build-clang,all)
	@$(call run_tests,build-clang)

test-python:
	@tools/python-env.sh build/venv test
	build/venv/bin/pytest -q

# With its own record of thread-local storage, LeakSanitizer crashes now and then on a driver's threads.
# Its table of suppressions would mix with the command's messages, which the tests read.
# The kernels have one source, so it checks those of AVX2 and of AMX's model. ISAS=all adds the other sets',
# which `make test` holds against guard pages, and the slowest tests.
ifneq ($(ISAS),all)
sanitized_base = -DFOVEAL_ONLY_BASE=avx2
sanitized_isa = FOVEAL_ISA=avx2
unsanitized_tests = -E '/avx2_vnni$$|WideAndDeepLayers/(amx|opencl)|Quantize.AFolderOfPictures'
endif
test-sanitize:
	@tools/packages.sh build test
	@$(call build,sanitize $(sanitized_base),build/sanitize,all)
	@ASAN_OPTIONS=intercept_tls_get_addr=0 LSAN_OPTIONS=print_suppressions=0:suppressions=$(CURDIR)/tests/leaks.supp $(sanitized_isa) \
		$(call run_tests,build/sanitize) $(unsanitized_tests)

test-threads:
	@tools/packages.sh build test
	@$(call build,threads $(this_cpu_alone),build/threads,all)
	@$(call run_tests,build/threads) -R 'Concurrency|ThreadPool|Uneven|Walk|ModelTest'

# Sixteen callers and changing shapes, for ten minutes.
soak:
	@tools/packages.sh build test
	@$(call build,dev,build,foveal_tests)
	build/tests/foveal_tests --gtest_also_run_disabled_tests --gtest_filter='Concurrency.DISABLED_*'

# Tensors of over 2^31 elements, in about 18 GB.
test-large:
	@tools/packages.sh build test
	@$(call build,dev,build,foveal_tests)
	build/tests/foveal_tests --gtest_also_run_disabled_tests --gtest_filter='Huge.*'

# SECONDS is for each target. TARGETS="onnx tflite" picks some.
fuzz:
	@tools/packages.sh build fuzz
	@tools/python-env.sh build/venv test
	@$(call build,fuzz,build/fuzz,foveal_fuzz)
	@tools/fuzz.sh $(or $(SECONDS),600) $(TARGETS)

test-oclgrind:
	@tools/packages.sh build test oclgrind
	@$(call build,dev,build,foveal_tests)
	@tools/oclgrind.sh

test-rusticl:
	@tools/packages.sh build test rusticl
	@$(call build,dev,build,foveal_cli foveal_tests)
	@tools/rusticl.sh

.PHONY: cross-build
cross-build:
	@tools/packages.sh build test emulation
	@tools/arm64-packages.sh build/arm64-packages
	@$(call build,aarch64,build/aarch64,all)

test-emulated: cross-build
	@$(call build,dev,build,foveal_tests)
	@tools/arm-tests.sh quick
	@tools/old-cpus.sh

test-arm: cross-build all
	@tools/arm-tests.sh all

wheel:
	@tools/packages.sh build
	@JOBS=$(JOBS) tools/wheel.sh

test-install:
	@tools/packages.sh build test python install
	@tests/install/run.sh

docs:
	@tools/packages.sh docs
	@mkdir -p build/docs && doxygen docs/Doxyfile

lint: docs
	@tools/packages.sh build test lint
	@tools/python-env.sh build/venv lint
	@tools/lint.sh

format:
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' '*.hpp' '*.cl' | xargs clang-format -i
	build/venv/bin/ruff format

# SUITE=networks runs one alone: docs/performance.md names them. THREADS="1 16" chooses the thread counts.
bench:
	@tools/python-env.sh build/bench-venv bench --upgrade
	cd benchmarks && ../build/bench-venv/bin/python -m peers $(if $(SUITE),--suite $(SUITE)) $(if $(THREADS),--threads $(THREADS))

bench-kernels:
	@tools/packages.sh build test
	@$(call build,dev,build,foveal_benchmarks)
	build/benchmarks/foveal_benchmarks

bench-arm: cross-build
	@tools/packages.sh arm-models
	@cd benchmarks && python3 -m arm ../build/aarch64

clean:
	rm -rf build build-clang build-wheel dist

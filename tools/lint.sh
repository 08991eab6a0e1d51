#!/usr/bin/env bash
# clang-format, clang-tidy, ruff and mypy. `make lint` first makes the environment that they need.
set -euo pipefail

git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' '*.hpp' '*.cl' | xargs clang-format --dry-run --Werror

tools/lint-kernels.sh

bin=$PWD/build/venv/bin
"$bin/ruff" format --check --quiet
"$bin/ruff" check --quiet
# The installed package, since it has the generated functions and the extension's stub.
(cd build && "$bin/mypy" --config-file ../pyproject.toml --package foveal)
"$bin/mypy" benchmarks/peers benchmarks/arm examples python/write_functions.py

cmake --preset lint --log-level=WARNING -DFOVEAL_PYTHON=ON -DPython_EXECUTABLE="$bin/python" >/dev/null
# Kernels are checked once, for the first instruction set. Generated and nanobind's files are not ours.
"$bin/python" - <<'SCRIPT'
import json, pathlib
database = pathlib.Path("build/lint/compile_commands.json")
commands = {entry["file"]: entry for entry in reversed(json.loads(database.read_text()))}
database.with_name("ours").mkdir(exist_ok=True)
ours = [entry for file, entry in commands.items() if "/nanobind/src/" not in file and not file.endswith("_families.cpp")]
(database.with_name("ours") / database.name).write_text(json.dumps(ours))
SCRIPT
run-clang-tidy -p build/lint/ours -quiet -j "$(nproc)" >build/lint/tidy.log 2>&1 || {
  grep -v -E '^clang-tidy|warnings? generated' build/lint/tidy.log
  exit 1
}
clang-tidy --quiet tests/install/*.cpp tests/fuzz/libfuzzer/*.cpp src/opencl/disabled.cpp -- -std=c++20 -Iinclude -Isrc -Itests
clang-tidy --quiet tests/install/c/*.c -- -std=c99 -Iinclude
echo "The linters found nothing."

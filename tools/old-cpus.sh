#!/usr/bin/env bash
# Checks that no newer x86 instruction can reach an older CPU.
set -euo pipefail
[[ $(uname -m) == x86_64 ]] || exit 0

# The linker may serve every caller from any copy of a weak function, so kernels must define none.
shared=$(find build/src/CMakeFiles/foveal_kernels_*.dir -name '*.o' -exec nm --defined-only --demangle {} + | grep ' W ' | grep -v '::compiled<' || true)
[[ -z $shared ]] || { echo "Kernel files define shared functions:"$'\n'"$shared"; exit 1; }

for cpu in Nehalem:sse4 Haswell:avx2; do
  qemu-x86_64 -cpu "${cpu%:*}" build/tests/foveal_tests --gtest_brief=1 \
    --gtest_filter="*Known*/${cpu#*:}:*.Every*/${cpu#*:}:Device.*:Onnx.*" 2> >(grep -v "TCG doesn't support" >&2)
done

#!/usr/bin/env bash
# Compiles each OpenCL program as strict OpenCL C 1.2, since PoCL accepts more than other drivers do.
set -euo pipefail
cd "$(dirname "$0")/../src/opencl/kernels"

settings=(-DGROUP_SIZE=256 -DWORD_SIZE=4 -DTILE_ROWS=128 -DTILE_COLUMNS=128 -DITEM_ROWS=8 -DITEM_COLUMNS=8 -DSLICES=1
  -DTAPS=2 -DRANK=2)
check() {
  clang -x cl -cl-std=CL1.2 -target spir64 -fsyntax-only -Wall -Wpedantic -Werror -Wno-unused-function \
    -Wno-missing-braces "${settings[@]}" -include common.cl "$@"
}

# That of the tensor cores is for NVIDIA's compiler alone.
for program in $(grep -l '^KERNEL' ./*.cl | grep -v matrix_units); do
  check "$program" -DELEMENT_SIZE=4 -DCHUNK=4
  check "$program" -DELEMENT_SIZE=4 -DCHUNK=4 -DLONG_INDEX
done
for program in convert elementwise reduce; do
  check $program.cl -DINTEGERS
  check $program.cl -DDOUBLES
done
for program in contraction depthwise partial_sums; do check $program.cl -DBYTES -DELEMENT_SIZE=1 -DCHUNK=16; done

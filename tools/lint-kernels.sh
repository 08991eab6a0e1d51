#!/usr/bin/env bash
# Compiles each OpenCL program as strict OpenCL C 1.2, since PoCL accepts more than other drivers do.
set -euo pipefail
cd "$(dirname "$0")/../src/opencl/kernels"

settings=(-DGROUP_SIZE=256 -DWORD_SIZE=4 -DTILE_ROWS=128 -DTILE_COLUMNS=128 -DITEM_ROWS=8 -DITEM_COLUMNS=8 -DSLICES=1
  -DTAPS=2 -DRANK=2 -DSTEP=1 -DTOTAL=int)
check() {
  clang -x cl -cl-std=CL1.2 -target spir64 -fsyntax-only -Wall -Wpedantic -Werror -Wno-unused-function \
    -Wno-missing-braces "${settings[@]}" "$@" -include common.cl
}

for program in $(grep -l '^KERNEL' ./*.cl | grep -v matrix_); do
  check "$program" -DELEMENT_SIZE=4 -DCHUNK=4
  check "$program" -DELEMENT_SIZE=4 -DCHUNK=4 -DLONG_INDEX
done
for program in convert elementwise reduce; do
  check $program.cl -DINTEGERS
  check $program.cl -DDOUBLES
done
for program in contraction direct depthwise partial_sums; do check $program.cl -DBYTES -DELEMENT_SIZE=1 -DCHUNK=16; done
# The instructions of the tensor cores need NVIDIA's target, for which Clang declares less unless it reads the whole header.
nvidia='-DNVIDIA -target nvptx64-nvidia-nvcl -Dasm=__asm__ -cl-no-stdinc -include opencl-c.h'
for target in -DMATRIX_UNIT_MODEL "$nvidia"; do
  # shellcheck disable=SC2086  # The flags are meant to split.
  {
    check matrix_units.cl $target -DBYTES -DELEMENT_SIZE=1 -DCHUNK=16
    check matrix_units.cl $target -DONLY_TYPE=BF16 -DELEMENT_SIZE=2 -DCHUNK=8
    check matrix_attention.cl $target -DONLY_TYPE=F16 -DSTEPS=2
  }
done

#!/usr/bin/env bash
# Runs small cases of every OpenCL kernel in Oclgrind, which reports races and accesses out of bounds.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Foveal opens the loader itself, so Oclgrind has to come as a driver.
echo /usr/lib/oclgrind/liboclgrind-rt-icd.so >"$work/oclgrind.icd"
export OCL_ICD_VENDORS=$work OCLGRIND_DATA_RACES=1 OCLGRIND_NUM_THREADS=1 FOVEAL_CACHE_DIR=$work FOVEAL_FEW_CASES=1
# Enough for fused attention.
export OCLGRIND_LOCAL_MEM_SIZE=49152
build/foveal devices | grep -q Oclgrind

# These have only large cases, of kernels that others run too.
large='*AnotherScale*:*ExtremeValues*:*AnyFormat*:*Khronos*:*DirectOne*:*Winograd*:*BoxRounds*:*Widens*:*LargeEnough*:*LongEdges*:*EveryHalf*'
large+=':*Deconvolution*:ByteProductTest.Convolution*'
GTEST_TOTAL_SHARDS=$(nproc)
export GTEST_TOTAL_SHARDS
seq 0 $((GTEST_TOTAL_SHARDS - 1)) | xargs -P0 -I{} env GTEST_SHARD_INDEX={} OCLGRIND_LOG="$work/{}.log" \
  build/tests/foveal_tests --gtest_brief=1 --gtest_filter="*/opencl-$large"
! grep --no-filename --max-count=100 . "$work"/*.log

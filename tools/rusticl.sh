#!/usr/bin/env bash
# Runs OpenCL tests on Mesa's rusticl, whose compiler is that of Linux's drivers for Mali and Adreno.
#
#   tools/rusticl.sh [GTEST_FILTER]
set -euo pipefail

# Unpacked and not installed, since Mesa would otherwise take PoCL's place in the other tests.
folder=$PWD/build/rusticl
if [[ ! -e $folder/rusticl.icd ]]; then
  mkdir -p "$folder"
  (cd "$folder" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download mesa-opencl-icd && dpkg --extract ./*.deb .)
  echo "$folder"/usr/lib/*/libRusticlOpenCL.so.1 >"$folder/rusticl.icd"
fi

export OCL_ICD_VENDORS=$folder RUSTICL_ENABLE=llvmpipe FOVEAL_CACHE_DIR=$folder/cache FOVEAL_FEW_CASES=1
build/foveal devices | grep -q llvmpipe

# It has no f64, and groups of 32 work items at most, which some other tests need.
quick='OpenClEngine.MultipliesB*/direct:OpenCl.Elementwise*'
for test in ConvolutionTest.KnownValues SoftmaxTest.KnownValues MovementTest.KnownValues SelectionTest.NonZero \
  DetectionTest.DecodesCentreAndSize VisionFiltersTest.KnownBorders; do
  quick+=:$test/opencl
done
build/tests/foveal_tests --gtest_brief=1 --gtest_filter="${1:-$quick}"

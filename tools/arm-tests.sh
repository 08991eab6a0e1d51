#!/usr/bin/env bash
# Runs the cross-built tests as several Arm cores, and holds their models' results against this machine's.
#
#   tools/arm-tests.sh quick|all
set -euo pipefail
arm=$PWD/build/aarch64
data=${FOVEAL_TEST_DATA:-../shared/data}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Each core, and the instruction sets that are new with it.
cores=("cortex-a53 neon" "neoverse-n1 neon_dot" "max,sve-default-vector-length=32 neon_i8mm"
  "max,sve-default-vector-length=32 neon_bf16"
  "max,sve-default-vector-length=32 sve" "max,sve-default-vector-length=64 sve")
declare -A quick=([neon]='.' [neon_dot]='/neon_dot$|^HalfProduct' [neon_i8mm]='/neon_i8mm$'
  [neon_bf16]='Precision.*/neon_bf16$|^NarrowMaps' [sve]='^Elementwise.*/sve$')

# run_models FOLDER COMMAND...
run_models() {
  local folder=$1
  shift
  for model in coral/mobilenet_v1_0.25_128_quant mlperf_tiny/{pretrainedResnet_quant,vww_96_int8}; do
    "$@" run "$data/$model.tflite" "$work/picture.png" -o "$folder/${model##*/}" >/dev/null
  done
  "$@" vision examples/chelsea.png gray gaussian_blur canny -o "$folder/edges.png" >/dev/null
}

if [[ -d $data || -n ${FOVEAL_NO_SKIPS:-} ]]; then
  cp examples/chelsea.png "$work/picture.png"
  run_models "$work/here" build/foveal
fi

previous=
for entry in "${cores[@]}"; do
  read -r QEMU_CPU isa <<<"$entry"
  export QEMU_CPU
  echo "== $isa on $QEMU_CPU"
  FOVEAL_ISA=$isa "$arm/emulate" "$arm/foveal" devices | grep -q ", $isa,"
  if [[ $1 == quick || $QEMU_CPU != "$previous" ]]; then
    # The list of tests depends on the core.
    rm -f "$arm"/tests/*_tests.cmake
    ctest --test-dir "$arm" -j "$(nproc)" --output-on-failure --no-tests=error -R "$([[ $1 == all ]] && echo . || echo "${quick[$isa]}")" >"$work/log" ||
      { cat "$work/log"; exit 1; }
    grep 'tests passed' "$work/log"
  fi
  previous=$QEMU_CPU
  [[ -d $work/here ]] || continue
  FOVEAL_ISA=$isa run_models "$work/there" "$arm/emulate" "$arm/foveal"
  diff -r "$work/here" "$work/there"
  FOVEAL_ISA=$isa "$arm/emulate" "$arm/foveal" verify "$data/mlperf_tiny/pretrainedResnet.tflite" >/dev/null 2>&1
done

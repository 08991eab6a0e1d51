#!/usr/bin/env bash
# Fuzzes each target for so many seconds. Inputs that fail go to build/fuzz/failed.
#
#   tools/fuzz.sh SECONDS [TARGET...]
set -euo pipefail
seconds=$1
shift
(($# > 0)) || set -- onnx tflite options npy safetensors picture webp bmp tiff settings cache
mkdir -p build/fuzz/failed
[[ -d build/fuzz/corpus ]] ||
  PYTHONPATH=benchmarks build/venv/bin/python python/tests/fuzz_seeds.py build/fuzz/corpus

# With little memory, most inputs that would be slow are refused.
export FOVEAL_MEMORY_LIMIT_MB=8
printf '%s\n' "$@" | xargs -P "$(nproc)" -I{} sh -c "
  FOVEAL_FUZZ={} build/fuzz/tests/fuzz/foveal_fuzz build/fuzz/corpus/{} -max_total_time=$seconds -max_len=6000 \
    -timeout=30 -artifact_prefix=build/fuzz/failed/{}- >build/fuzz/{}.log 2>&1
  status=\$?
  echo {}: \$(tail -1 build/fuzz/{}.log)
  exit \$status"

#!/usr/bin/env bash
# Makes a virtual environment with one dependency group of pyproject.toml, and Foveal as it is now.
#
#   tools/python-env.sh FOLDER GROUP [--upgrade]
set -euo pipefail

folder=$1
group=$2
shift 2
tools/packages.sh build python
[[ -x $folder/bin/uv ]] || { python3 -m venv "$folder" && "$folder/bin/pip" install --quiet uv; }
install=("$folder/bin/uv" pip install --quiet --python "$folder/bin/python")
"${install[@]}" --group "$group" --group build "$@"
# A build folder that stays makes the next build quick. Beside build/, it shares that one's objects.
CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) \
  "$folder/bin/pip" install --quiet --no-build-isolation --config-settings=build-dir=build-wheel .

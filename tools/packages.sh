#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages of the named groups that are missing.
#
#   tools/packages.sh build test ...
set -euo pipefail

declare -A groups=(
  [build]="g++ cmake ninja-build ccache libhwy-dev libprotozero-dev libflatbuffers-dev libeigen3-dev
           libfmt-dev nlohmann-json3-dev libcli11-dev libjpeg-dev libpng-dev libexif-dev opencl-clhpp-headers
           libwebp-dev libtiff-dev libstb-dev libfreetype-dev fonts-dejavu-core"
  [demo]="curl ca-certificates"
  [test]="libgtest-dev libbenchmark-dev pocl-opencl-icd ocl-icd-libopencl1"
  [clang]="clang"
  [fuzz]="clang libclang-rt-dev llvm"
  [oclgrind]="oclgrind"
  [rusticl]="libclc-15 libclang-cpp15 libllvmspirvlib15 libdrm-amdgpu1 libdrm-nouveau2 libdrm-radeon1 libelf1 libsensors5"
  [arm-models]="llvm-19 python3"
  [python]="python3-dev python3-venv git patchelf"
  [install]="pkg-config dpkg-dev file"
  [lint]="clang clang-format clang-tidy git"
  [docs]="doxygen"
  [emulation]="g++-aarch64-linux-gnu qemu-user"
)

packages=()
for group in "$@"; do
  # shellcheck disable=SC2206  # The lists are meant to split.
  packages+=(${groups[$group]})
done

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu. Going on, assuming equivalents of: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  dpkg-query -W -f='${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

echo "Installing missing system packages: ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
# One unreachable source must not stop an install that the others can serve.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2

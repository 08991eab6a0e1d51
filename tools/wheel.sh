#!/usr/bin/env bash
# Builds manylinux wheels in dist/: one for Python 3.11, and one on the stable ABI for 3.12 and later.
# The compiler, glibc's interface and the libraries that the wheels carry are conda-forge's.
set -euo pipefail

glibc=2.28
work=$PWD/build/manylinux

if [[ $(uname -m) != x86_64 ]]; then
  echo "Portable wheels are built only on x86-64. For this machine, run: pip wheel --no-deps ." >&2
  exit 1
fi
if ! command -v micromamba >/dev/null; then
  echo "This needs micromamba on the PATH. It is a single program, and Mamba's manual says how to get it:" >&2
  echo "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
  exit 1
fi

# environment NAME PACKAGE...: is made again when its list changes.
environment() {
  local folder=$work/$1
  shift
  [[ -e $folder/complete && $(<"$folder/complete") == "$*" ]] && return
  rm -rf "$folder"
  micromamba create --quiet --yes --root-prefix "$work/mamba" --prefix "$folder" --override-channels --channel conda-forge "$@"
  echo "$*" >"$folder/complete"
}

# The GCC that the kernels are tuned with.
environment tools gxx_impl_linux-64=12 sysroot_linux-64=$glibc 'cmake>=3.26' ninja patchelf python=3.12 pip auditwheel
environment python3.11 python=3.11 pip
# Later builds of Lerc, which libtiff needs, ask more of libstdc++ than manylinux has.
environment libraries libjpeg-turbo libpng libwebp-base libtiff lerc=4.0.0=h27087fc_0 libexif freetype zlib \
  fmt=9.1 cli11=2.3 nlohmann_json=3.11
export PATH=$work/tools/bin:$PATH

# Libraries that are only headers come from the system, as in every other build. Its glibc's must stay out of sight.
ln -sf /usr/include/{CL,eigen3,flatbuffers,hwy,protozero,stb} "$work/libraries/include"

rm -rf "$work"/{licences,unchecked}
mkdir "$work/licences"
python tools/conda_licences.py "$work/libraries" "$work/licences"

export CXX=x86_64-conda-linux-gnu-g++ CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD
export CMAKE_PREFIX_PATH=$work/libraries CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(nproc)}
# The libstdc++ of manylinux is older than C++20, so the module has its own. fmt, which throws, must use that one too.
export CXXFLAGS=-DFMT_HEADER_ONLY LDFLAGS='-static-libstdc++ -Wl,--as-needed'

# The second build finds the library's objects in ccache.
for python in "$work"/{tools,python3.11}/bin/python; do
  "$python" -m pip install --quiet --root-user-action=ignore --group build
  "$python" -m pip wheel --no-deps --no-build-isolation --wheel-dir "$work/unchecked" . \
    -C "build-dir=$work/{wheel_tag}" -C wheel.py-api=cp312 -C "cmake.define.FOVEAL_LICENCES=$work/licences"
done
auditwheel repair --plat "manylinux_${glibc/./_}_x86_64" --only-plat --wheel-dir dist "$work"/unchecked/*.whl

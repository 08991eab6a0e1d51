#!/usr/bin/env bash
# Installs Foveal in every documented way, and uses it from outside the checkout.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
export CMAKE_BUILD_PARALLEL_LEVEL CMAKE_GENERATOR=Ninja CMAKE_CXX_COMPILER_LAUNCHER=ccache
# Each build folder lies directly in its source folder, so that ccache has its objects from build/.
export CCACHE_BASEDIR=$work TMPDIR=$work

# A repository of the files as they are now, committed or not.
mkdir "$work/source"
git ls-files -co --exclude-standard -z | tar --null --files-from=- --ignore-failed-read -c | tar -x -C "$work/source"
cd "$work/source"
git init --quiet --initial-branch=main
git add --all
git -c user.name=test -c user.email=test@example.invalid commit --quiet --message=snapshot
cp -r tests/install "$work/consumer"
cd "$work"

step() { printf '== %s\n' "$*"; }
quietly() { "$@" >log 2>&1 || { cat log; return 1; }; }

# build_consumer FOLDER CMAKE_OPTION...
build_consumer() {
  quietly cmake -S consumer -B "$@"
  quietly cmake --build "$1"
  "$1/consumer"
}

for shared in OFF ON; do
  step "cmake --install, find_package and pkg-config, with FOVEAL_SHARED=$shared"
  quietly cmake -S source -B source/build -DFOVEAL_SHARED=$shared -DCMAKE_INSTALL_LIBDIR=lib
  quietly cmake --build source/build
  quietly cmake --install source/build --prefix "$work/moved"
  prefix=$work/shared-$shared
  mv moved "$prefix"
  quietly "$prefix/bin/foveal" devices
  build_consumer "found-$shared" -DCMAKE_PREFIX_PATH="$prefix"
  # shellcheck disable=SC2046  # The flags are meant to split.
  g++ -std=c++20 consumer/consumer.cpp -o by-flags $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs foveal-io)
  LD_LIBRARY_PATH=$prefix/lib ./by-flags

  quietly cmake -S consumer/c -B "found-c-$shared" -DCMAKE_PREFIX_PATH="$prefix"
  quietly cmake --build "found-c-$shared"
  "found-c-$shared/consumer"
  # shellcheck disable=SC2046
  gcc -std=c99 consumer/c/consumer.c -o by-flags $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs foveal)
  LD_LIBRARY_PATH=$prefix/lib ./by-flags
done

step "The C API through ctypes, by the library's soname"
soname=$(objdump -p "$prefix/lib/libfoveal.so" | awk '$1 == "SONAME" { print $2 }')
[[ $soname == libfoveal.so.[0-9]* ]] || { echo "The soname $soname has no version"; exit 1; }
LD_LIBRARY_PATH=$prefix/lib python3 source/tests/c/through_ctypes.py "$soname" "$prefix/include/foveal/foveal.h"

step "The shared libraries export only what the headers declare"
nm --dynamic --defined-only --demangle "$prefix"/lib/libfoveal{,_io}.so | grep ' [A-Za-z] ' | cut -d' ' -f3- |
  sed -E 's/^(typeinfo name|typeinfo|vtable) for //; s/^foveal::(io::|vision::)?//; s/[^A-Za-z0-9_].*//' | sort -u >exported
while read -r name; do
  grep -rqE "FOVEAL_API.*\b$name\b" "$prefix/include" || grep -q " $name(" "$prefix/include/foveal/foveal.h" ||
    { echo "$name is exported"; exit 1; }
done <exported

step "The .deb"
quietly cpack --config source/build/CPackConfig.cmake
dpkg --extract foveal_*.deb unpacked
quietly unpacked/usr/bin/foveal devices
dpkg --field foveal_*.deb Depends | grep -q libfmt

step "FetchContent"
fetching=(-DFOVEAL_REPOSITORY="file://$work/source" -DFETCHCONTENT_SOURCE_DIR_FOVEAL="$work/source" -DCMAKE_BUILD_TYPE=Release)
if [[ ${FETCH:-} == all ]]; then
  build_consumer source/fetched "${fetching[@]}"
else
  # In a subproject ccache misses every batch, so the library's build takes minutes. The examples link the same targets.
  quietly cmake -S consumer -B source/fetched "${fetching[@]}"
  quietly cmake --build source/fetched --target CMakeFiles/consumer.dir/consumer.cpp.o
fi

check='import foveal as fv; assert fv.softmax([0, 0]).tolist() == [0.5, 0.5]
page = fv.vision.draw_text(fv.fill((20, 20), 0, "uint8"), "F", (2, 16), 255)
assert all(fv.decode_image(fv.encode_image(page, kind)).any() for kind in fv.image_formats())'
# With the commit named, pip keeps the wheel that it builds, which the second step installs.
url=git+file://$work/source@$(git -C source rev-parse HEAD)
step "pip install git+file://"
python3 -m venv from-git
quietly from-git/bin/pip install --cache-dir pip-cache --config-settings=build-dir=build "$url"
from-git/bin/python -c "$check"
quietly from-git/bin/foveal devices

step "A wheel in a clean environment"
python3 -m venv from-wheel
quietly from-wheel/bin/pip install "$(find pip-cache -name 'foveal-*.whl')"
outside=$(ldd from-wheel/lib/*/site-packages/foveal/_core.*.so | grep -v -E 'site-packages/foveal/libs|vdso|ld-linux|lib(c|m|pthread|dl|rt|gcc_s|stdc\+\+)\.so' || true)
[[ -z $outside ]] || { echo "The wheel needs libraries that it does not carry:"$'\n'"$outside"; exit 1; }
# Whatever is imported later must still get the system's libraries.
for library in from-wheel/lib/*/site-packages/foveal/libs/*.so*; do
  [[ $(patchelf --print-soname "$library") == *-foveal-* ]] || { echo "$library has a name that others use"; exit 1; }
done
[[ $(find from-wheel/lib/*/site-packages/{foveal,_foveal_command} from-wheel/bin/foveal -type f -size +8M | wc -l) == 1 ]] ||
  { echo "The wheel should hold the library once"; exit 1; }
from-wheel/bin/foveal vision - canny -o - <source/examples/chelsea.png 2>/dev/null | file - | grep -q PNG
# An empty file hides the OpenCL loader.
mkdir no-opencl && touch no-opencl/libOpenCL.so.1
LD_LIBRARY_PATH=$work/no-opencl from-wheel/bin/python -c "$check; assert [name for name, _ in fv.list_devices()] == ['cpu', 'reference']"
echo "Every installation works."
